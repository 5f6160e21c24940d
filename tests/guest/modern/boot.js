// A recent kernel with room for container engines.
import { after, before, describe, test } from 'node:test';

import { Guest } from '../guest.js';

/** Runs each suite in turn on one boot. A suite is a function that declares tests for a guest. */
export function onModernKernel(suites, { skip = false } = {}) {
  const guest = new Guest();

  if (!skip) before(() => guest.start({ kernel: '6.12', memory: 2048 }));
  after(() => guest.stop());
  for (const [name, suite] of Object.entries(suites)) {
    if (skip) test(name, { skip });
    else describe(name, () => suite(guest));
  }
}
