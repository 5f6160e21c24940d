// The CPU time of a sandbox's own processes beside a server that does nothing.
import {
  BENCH_SERVER,
  commandLines,
  cpuTimeOf,
  MAIN,
  mapValues,
  sleep,
  WATCHDOG,
  withServers,
} from '../lib/index.js';

// The watchdog needs the first to reach its slowest pace, and has a chore once in the second.
const SETTLE_MS = 2000;
const WINDOW_MS = 3000;

async function watch(servers, windows) {
  await sleep(SETTLE_MS);
  const processes = mapValues(servers, (server) => server.sandboxProcesses());
  const percent = mapValues(servers, () => []);
  for (let window = 0; window < windows; window++) {
    const start = performance.now();
    const before = mapValues(processes, cpuTimeOf);
    await sleep(WINDOW_MS);
    const elapsedNs = 1e6 * (performance.now() - start);
    for (const [name, pids] of Object.entries(processes)) {
      percent[name].push((100 * (cpuTimeOf(pids) - before[name])) / elapsedNs);
    }
  }
  return percent;
}

export default async function idle({ world, results, rounds }) {
  const lines = commandLines(world, [...MAIN, WATCHDOG], [BENCH_SERVER]);
  const percent = await withServers(world, lines, (servers) => watch(servers, rounds(6)));

  results.figure('idle', 'Idle CPU, of one core', '%', percent);
  results.target('Idle CPU', percent.mcpcage, '%', { atMost: 0.1 });
  results.target('The same, with the watchdog alone', percent[WATCHDOG], '%', { atMost: 0.1 });
}
