// The start of the smallest program, as its write grants grow by ten.
import { commandLines, MAIN, BARE, stopwatches } from '../lib/index.js';
import { byTens } from '../lib/scaling.js';

export default async function grants({ world, results, rounds }) {
  const names = MAIN.filter((name) => name !== BARE);
  const variantsFor = (count) => {
    const write = Array.from({ length: count }, (_, index) => world.mkdir(`grants/${index}`));
    return stopwatches(world, commandLines(world, names, ['/bin/true'], { write }));
  };
  await byTens(results, 'Start', 'grants', [3, 30, 300], variantsFor, {
    rounds: rounds(6),
    fewer: { srt: 1, firejail: 2 },
  });
}
