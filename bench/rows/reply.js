// From the spawn to the reply to `initialize`.
import { INITIALIZE } from '../lib/first-reply.js';
import {
  BARE,
  BENCH_SERVER,
  commandLines,
  FIREJAIL_BACKEND,
  interleave,
  LANDLOCK_BACKEND,
  MAIN,
  officialServer,
  percentMore,
  ratios,
  stopwatches,
} from '../lib/index.js';

export default async function reply({ world, results, rounds }) {
  const time = (names, command, needs, options) => {
    const lines = commandLines(world, names, command, needs);
    return interleave(stopwatches(world, lines, INITIALIZE), options);
  };

  const ms = await time(
    [...MAIN, FIREJAIL_BACKEND, LANDLOCK_BACKEND],
    [BENCH_SERVER, '100'],
    {},
    { rounds: rounds(25), fewer: { srt: rounds(7) } },
  );
  const later = (name) => percentMore(ratios(ms[name], ms[BARE]));
  results.figure('reply', 'First reply of a server that starts in 100 ms', 'ms', ms);
  results.target('First reply, later by', later('mcpcage'), '%', { atMost: 12 });
  results.target('The same, with the firejail back end', later(FIREJAIL_BACKEND), '%', {
    atMost: 50,
  });

  const notes = world.mkdir('~/notes');
  const real = await time(
    MAIN,
    [...officialServer('filesystem'), notes],
    { write: [notes] },
    { rounds: rounds(7), fewer: { srt: rounds(3) } },
  );
  results.figure('real-reply', 'First reply of server-filesystem', 'ms', real);
}
