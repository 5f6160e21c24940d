// CPU-bound and disk-bound work, timed by the server itself.
//
// A machine's speed drifts by far more than 1%, so the contenders take turns in slices of
// milliseconds. A round adds its slices up, which keeps rare interruptions in the figure. Each round
// has new processes, so that no lucky layout of memory lasts.
import fs from 'node:fs';

import {
  BARE,
  BENCH_SERVER,
  commandLines,
  interleave,
  LIFTED,
  MAIN,
  mapValues,
  percentMore,
  ratios,
  WATCHDOG,
  withServers,
} from '../lib/index.js';

const KINDS = [
  { method: 'compute', title: 'CPU-bound work', params: { steps: 1e6 }, slices: 40 },
  { method: 'disk', title: 'Disk-bound work', slices: 60 },
];

const mean = (numbers) => numbers.reduce((sum, each) => sum + each) / numbers.length;

async function timeKinds(servers) {
  const means = [];
  for (const { method, params, slices } of KINDS) {
    const slice = (server) => async () => 1000 * (await server.ask(method, params)).ms;
    means.push(mapValues(await interleave(mapValues(servers, slice), { rounds: slices }), mean));
  }
  return means;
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
  while (found.length < rounds(40)) found.push(await withServers(world, lines, timeKinds));

  for (const [index, { method, title }] of KINDS.entries()) {
    const times = mapValues(lines, (_, name) => found.map((round) => round[index][name]));
    const slower = (name) => percentMore(ratios(times[name], times[BARE]));
    results.figure(method, `${title}, a slice`, 'µs', times);
    results.target(`${title}, slower by`, slower('mcpcage'), '%', { atMost: 1 });
    results.target('The same, with the watchdog alone', slower(WATCHDOG), '%', { atMost: 1 });
  }
}
