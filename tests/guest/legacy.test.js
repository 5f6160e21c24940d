// An older host: cgroup v1 as systemd mounts it, with cpu and cpuacct together, and with swap.
import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';

import { holdsEveryLimit, holdsSwap } from '../e2e/limits/scenarios.js';
import { Site } from '../e2e/limits/site.js';
import { Guest } from './guest.js';

const guest = new Guest();
before(() => guest.start({ kernelFlags: 'systemd.unified_cgroup_hierarchy=0' }));
after(() => guest.stop());

describe('root, under cgroup v1', () => {
  holdsEveryLimit(guest.place('root'), 'cgroup-v1');
  holdsSwap(guest.place('root'));
});

test("a user's systemd has no controllers here, so the watchdog is chosen", async (t) => {
  const means = await new Site(t, guest.place('user')).means();
  for (const limit of ['cpus', 'memory', 'swap', 'pids']) assert.equal(means[limit], 'watchdog');
});
