// A benchmark is a script bench/NAME.js, which `scripts/bench NAME` runs:
//
//   await inWorld(async (world) => {
//     const samples = await interleave({ bare: ..., mcpcage: ... }, { rounds: 20 });
//     const medians = compare('Something', samples, { unit: 'ms' });
//     target('at most twice as slow', medians.mcpcage <= 2 * medians.bare);
//   });
import { World } from '../../tests/e2e/lib/index.js';

export * from '../../tests/e2e/lib/index.js';
export * from './measure.js';
export * from './report.js';

/** Runs `body` with a made-up home and store, as a test has them. */
export async function inWorld(body) {
  const world = new World();
  try {
    return await body(world);
  } finally {
    await world.dispose();
  }
}
