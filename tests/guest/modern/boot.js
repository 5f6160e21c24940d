// A recent kernel with room for container engines.
import { after, before, describe } from 'node:test';

import { Guest } from '../guest.js';

/** Runs each suite in turn on one boot. A suite is a function that declares tests for a guest. */
export function onModernKernel(suites) {
  const guest = new Guest();

  before(() => guest.start({ kernel: '6.12', memory: 2048 }));
  after(() => guest.stop());
  for (const [name, suite] of Object.entries(suites)) describe(name, () => suite(guest));
}
