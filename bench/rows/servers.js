// Ten servers and a hundred: the time to start them one after another, and their sandboxes' memory.
import os from 'node:os';

import {
  BENCH_SERVER,
  commandLines,
  interleave,
  MAIN,
  mapValues,
  pick,
  pssOf,
  ratios,
  Server,
  timed,
} from '../lib/index.js';

const SRT_NEEDS_BYTES = 8e9;

async function startHundred(world, name) {
  const servers = [];
  const startUpTo = async (count) => {
    const lines = Array.from({ length: count - servers.length }, (_, index) => {
      const flags = ['--name', `server-${servers.length + index}`];
      return commandLines(world, [name], [BENCH_SERVER], { flags })[name];
    });
    const ms = await timed(async () => {
      for (const line of lines) servers.push(await Server.start(world, line));
    });
    return [ms, pssOf(servers.flatMap((server) => server.sandboxProcesses()))];
  };
  const [tenMs, tenPss] = await startUpTo(10);
  const [restMs, hundredPss] = await startUpTo(100);
  await Promise.all(servers.map((server) => server.stop()));
  return { tenMs, hundredMs: tenMs + restMs, tenPss, hundredPss };
}

export default async function manyServers({ world, results, rounds, isQuick }) {
  const names = MAIN.filter(
    (name) => name !== 'srt' || (!isQuick && os.freemem() > SRT_NEEDS_BYTES),
  );
  const present = commandLines(world, names, [BENCH_SERVER]);
  await startHundred(world, 'mcpcage'); // Makes their folders in the store.
  const found = await interleave(
    mapValues(present, (_, name) => () => startHundred(world, name)),
    { rounds: rounds(12), warmUps: 0, fewer: { srt: 1, firejail: 1 } },
  );
  const growth = (large, small) =>
    mapValues(pick(found, large), (list, name) => ratios(list, pick(found, small)[name]));
  const each = mapValues(pick(found, 'hundredPss'), (list) => list.map((total) => total / 100));
  const [time, memory] = [growth('hundredMs', 'tenMs'), growth('hundredPss', 'tenPss')];

  results.figure('memory-of-100', 'Own memory with 100 servers, each', 'MB', each);
  results.figure('servers', 'Time to start 100 servers, against 10', '×', time);
  results.target('Own memory with 100 servers, each', each.mcpcage, 'MB', { atMost: 1.5 });
  results.target('Ten times the servers: time', time.mcpcage, '×', { atMost: 10 });
  results.target('Ten times the servers: memory', memory.mcpcage, '×', { atMost: 10 });
}
