// The kinds of fault. Each has points 1 to `count(trial)`, and `strike(trial, point)` runs the
// scenario with that one and gives the result. `cause` is what mcpcage must say if it matters.
import assert from 'node:assert/strict';
import fs from 'node:fs';

import { assertExit, fixture, needsThorough } from '../lib/index.js';

const PAGE = 4096;
const NO_SPACE =
  /((No space left on device|ENOSPC)[^]*mcpcage: |disk is nearly full).*(free|make room)/;

async function chances(trial, options) {
  trial.reset();
  const { stderr } = assertExit(await trial.run(options));
  return Math.max(...[...stderr.matchAll(/^chances: (\d+)/gm)].map((match) => Number(match[1])));
}

/** The lowest point, to a power of two, from which the fault no longer shows. */
async function enough(trial, strike) {
  for (let point = 4; point < 1024; point *= 2) {
    trial.reset();
    const { code, stderr } = await strike(trial, point);
    if (code === 0 && !/Too many open files|No space left/.test(stderr)) return point;
  }
  return assert.fail('the scenario never has enough');
}

/** Runs the scenario while `fill(folder, statfs)` takes up the disk. */
async function crowded(trial, fill) {
  const folder = `${trial.disk}/filler`;
  fs.mkdirSync(folder);
  fill(folder, fs.statfsSync(folder));
  const result = await trial.run();
  fs.rmSync(folder, { recursive: true });
  return result;
}

const untilEnough = (fault) => ({ ...fault, count: (trial) => enough(trial, fault.strike) });
const killedAt = (point) => ({ via: [fixture('killer'), String(point)] });
const failingAt = (point) => ({
  via: ['env', `LD_PRELOAD=${fixture('failing_malloc.so')}`, `FAILING_ALLOCATION=${point}`],
});

export const FAULTS = {
  'SIGKILL before a write': {
    count: (trial) => chances(trial, killedAt(0)),
    strike: (trial, point) => trial.run(killedAt(point)),
  },
  'a failed allocation': {
    cause: /out of memory|Cannot allocate memory/,
    count: (trial) => chances(trial, failingAt(0)),
    strike: (trial, point) => trial.run(failingAt(point)),
  },
  // With only the three standard ones, the loader cannot open the C library.
  'few descriptors': untilEnough({
    cause: /Too many open files[^]*ulimit -n/,
    strike: (trial, point) => trial.run({ via: ['prlimit', `--nofile=${point + 3}`] }),
  }),
  'few free blocks': untilEnough({
    cause: NO_SPACE,
    strike: (trial, point) =>
      crowded(trial, (folder, { bavail }) => {
        fs.writeFileSync(`${folder}/blocks`, Buffer.alloc(PAGE * (bavail - point + 1)));
      }),
  }),
  'few free inodes': untilEnough({
    cause: NO_SPACE,
    strike: (trial, point) =>
      crowded(trial, (folder, { ffree }) => {
        for (let left = ffree; left >= point; left--) fs.mkdirSync(`${folder}/${left}`);
      }),
  }),
  'a read-only disk': {
    cause: /(Read-only file system|read-only)[^]*mcpcage: .*writable/,
    count: () => 1,
    async strike(trial) {
      const remount = async (mode) => {
        const mount = ['mount', '-o', `remount,bind,${mode}`, trial.world.path('disk')];
        assertExit(await trial.world.runBare([...trial.via, ...mount]));
      };
      await remount('ro');
      return trial.run().finally(() => remount('rw'));
    },
  },
};

/** Every point with --thorough, and else a few, evenly spread. */
function pointsOf(count, most) {
  const taken = Math.min(count, Number(process.env.MCPCAGE_FAULT_POINTS ?? most));
  return Array.from({ length: taken }, (_, at) => Math.ceil(((at + 0.5) * count) / taken));
}

/** What a run said that the scenario does not usually say. */
function news(trial, { stderr = '' } = {}) {
  return stderr
    .split('\n')
    .filter((line) => !trial.usual.stderr.includes(line) && !line.startsWith('chances'))
    .join('\n');
}

/** Strikes at each point, and fails with all that went wrong. */
export async function sweep(t, trial, { count, strike, cause }) {
  const total = await count(trial);
  assert.ok(total > 0, 'the fault has no point to strike at');
  const points = pointsOf(total, needsThorough() ? 2 : (trial.scenario.mostPoints ?? Infinity));
  const problems = new Map();
  let felt = 0;

  for (const point of points) {
    let result;
    try {
      trial.reset();
      result = await strike(trial, point);
      felt += result.code !== 0;
      await trial.recover(await trial.judge(result, cause));
    } catch (error) {
      const problem = `${error.message.slice(0, 600)}\n${news(trial, result)}`;
      problems.set(problem, [...(problems.get(problem) ?? []), point]);
    }
  }
  await trial.checkHost();
  t.diagnostic(`${points.length} of ${total} points; ${felt} stopped the command`);
  const report = [...problems].map(([problem, where]) => `at ${where.join(' ')}: ${problem}`);
  assert.ok(report.length === 0, report.join('\n'));
}
