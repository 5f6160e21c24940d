// A benchmark is a script bench/NAME.js, which `scripts/bench NAME` runs:
//
//   await inWorld(async (world) => {
//     const samples = await interleave({ bare: ..., mcpcage: ... }, { rounds: 20 });
//     const medians = compare('Something', samples, { unit: 'ms' });
//     target('at most twice as slow', medians.mcpcage <= 2 * medians.bare);
//   });
import { fixture, World } from '../../tests/e2e/lib/index.js';
import { mapValues, outputOf } from './measure.js';

export * from '../../tests/e2e/lib/index.js';
export * from './contenders.js';
export * from './measure.js';
export * from './report.js';
export * from './results.js';
export * from './server.js';

/** Runs `body` with a made-up home and store, as a test has them. */
export async function inWorld(body) {
  const world = new World();
  try {
    return await body(world);
  } finally {
    await world.dispose();
  }
}

/** The flags that lift the caps on rates, for where a cap would be what is measured. */
export const LIFTED = ['--cpus', 'unlimited', '--io-read', 'unlimited', '--io-write', 'unlimited'];

/**
 * Variants for `interleave` that time each of {name: command line}: to its exit, or to its reply to
 * `request`. Node takes milliseconds to start a process, which would flatter ratios. So C holds the clock.
 */
export function stopwatches(world, lines, request) {
  const stopwatch = [fixture('stopwatch'), ...(request ? ['--ask', JSON.stringify(request)] : [])];
  const options = { env: world.env, cwd: world.root };
  return mapValues(lines, (line) => () => Number(outputOf([...stopwatch, ...line], options)));
}
