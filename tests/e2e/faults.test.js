// Each kind of fault, at each point of each command that writes. docs/testing.md has the method.
import test from 'node:test';

import { SCENARIOS } from './faults/scenarios.js';
import { FAULTS, sweep } from './faults/sweeps.js';
import { Trial } from './faults/trial.js';
import { needsFirstPass, needsPrivateMounts, needsThorough, needsTools } from './lib/index.js';

const skip = needsFirstPass() || needsTools('prlimit', 'nsenter') || needsPrivateMounts();

for (const scenario of Object.keys(SCENARIOS)) {
  const isSlow = scenario === 'a first install' && (needsThorough() || needsTools('npm'));
  test(scenario, { skip: skip || isSlow }, async (t) => {
    const trial = await Trial.prepare(t, scenario, { tmpfs: 'size=4m,nr_inodes=400' });
    for (const [kind, fault] of Object.entries(FAULTS)) {
      await t.test(`${scenario}: ${kind}`, (inner) => sweep(inner, trial, fault));
    }
  });
}
