// CPU-bound and disk-bound work, timed by the server itself.
//
// A machine's speed drifts by far more than 1%, so the contenders take turns in short slices, and each
// slice is compared with its neighbour. Each round has new processes, so no lucky layout of memory lasts.
import fs from 'node:fs';

import {
  BARE,
  BENCH_SERVER,
  commandLines,
  interleave,
  LIFTED,
  MAIN,
  mapValues,
  median,
  percentMore,
  ratios,
  WATCHDOG,
  withServers,
} from '../lib/index.js';

const KINDS = [
  // Long enough to hold one of the watchdog's looks, which a median would otherwise leave out.
  { method: 'compute', title: 'CPU-bound work', params: { steps: 15e6 }, slices: 12, seconds: 2 },
  { method: 'disk', title: 'Disk-bound work', slices: 1000, seconds: 3.5 },
];

/** For each kind, {contender: [ms]}. The slices go mostly to those that have a target. */
async function timeKinds(servers) {
  const times = [];
  for (const { method, params, slices, seconds } of KINDS) {
    const slice = (server) => async () => (await server.ask(method, params)).ms;
    const fewer = { bubblewrap: slices / 4, firejail: slices / 4, srt: slices / 4 };
    times.push(await interleave(mapValues(servers, slice), { rounds: slices, fewer, seconds }));
  }
  return times;
}

export default async function work({ world, results, rounds }) {
  const folder = world.mkdir('disk');
  const file = `${folder}/data`;
  fs.writeFileSync(file, Buffer.alloc(2 ** 20), { flush: true });
  const lines = commandLines(world, [...MAIN, WATCHDOG], [BENCH_SERVER, '0', file], {
    write: [folder],
    flags: LIFTED,
  });
  const found = [];
  while (found.length < rounds(15)) found.push(await withServers(world, lines, timeKinds));

  for (const [index, { method, title }] of KINDS.entries()) {
    const eachRound = (reduce) => found.map((round) => median(reduce(round[index])));
    const times = mapValues(lines, (_, name) => eachRound((ms) => ms[name]));
    const slower = (name) => percentMore(eachRound((ms) => ratios(ms[name], ms[BARE])));
    results.figure(method, `${title}, a slice`, 'ms', times);
    results.target(`${title}, slower by`, slower('mcpcage'), '%', { atMost: 1 });
    results.target('The same, with the watchdog alone', slower(WATCHDOG), '%', { atMost: 1 });
  }
}
