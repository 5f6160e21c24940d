// The memory of the processes that a sandbox keeps around one server.
import {
  BENCH_SERVER,
  commandLines,
  interleave,
  MAIN,
  mapValues,
  pssOf,
  Server,
  sleep,
} from '../lib/index.js';

export default async function memory({ world, results, rounds }) {
  const weigh = (line) => async () => {
    const server = await Server.start(world, line);
    await sleep(100);
    const megabytes = pssOf(server.sandboxProcesses());
    await server.stop();
    return megabytes;
  };
  const lines = commandLines(world, MAIN, [BENCH_SERVER]);
  const pss = await interleave(mapValues(lines, weigh), {
    rounds: rounds(7),
    warmUps: 0,
    fewer: { srt: rounds(3) },
  });

  results.figure('memory', "The sandbox's own memory (PSS)", 'MB', pss);
  results.target('Own memory', pss.mcpcage, 'MB', { atMost: 3 });
}
