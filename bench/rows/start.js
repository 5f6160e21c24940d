// The smallest program, from its spawn to its exit.
import {
  commandLines,
  FIREJAIL_BACKEND,
  interleave,
  LANDLOCK_BACKEND,
  MAIN,
  ratios,
  stopwatches,
} from '../lib/index.js';

export default async function start({ world, results, rounds }) {
  const lines = commandLines(world, [...MAIN, FIREJAIL_BACKEND, LANDLOCK_BACKEND], ['/bin/true']);
  const ms = await interleave(stopwatches(world, lines), {
    rounds: rounds(60),
    warmUps: 2,
    fewer: { srt: rounds(10) },
  });

  results.figure('start', 'Start of `/bin/true`', 'ms', ms);
  results.target('Start, against bubblewrap', ratios(ms.mcpcage, ms.bubblewrap), '×', {
    atMost: 1.5,
  });
  results.target('Start, faster than firejail', ratios(ms.firejail, ms.mcpcage), '×', {
    atLeast: 4,
  });
}
