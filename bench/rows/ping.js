// The round trip of the smallest request, to a real server.
import {
  CAT,
  commandLines,
  interleave,
  MAIN,
  mapValues,
  median,
  officialServer,
  ratios,
  timed,
  withServers,
} from '../lib/index.js';

const PINGS_A_TURN = 100;
const TURNS = 10;
// Node takes this many turns to compile its hot code.
const WARM_UPS = 15;

async function pings(server) {
  const times = [];
  while (times.length < PINGS_A_TURN) times.push(1000 * (await timed(() => server.ask('ping'))));
  return median(times);
}

async function takeTurns(servers) {
  const variants = mapValues(servers, (server) => () => pings(server));
  return mapValues(await interleave(variants, { rounds: TURNS, warmUps: WARM_UPS }), median);
}

export default async function ping({ world, results, rounds }) {
  const lines = commandLines(world, [...MAIN, CAT], officialServer('memory'), {
    flags: ['--cpus', 'unlimited'],
  });
  const found = [];
  while (found.length < rounds(21)) found.push(await withServers(world, lines, takeTurns));
  const times = mapValues(lines, (_, name) => found.map((round) => round[name]));

  results.figure('ping', '`ping`, round trip', 'µs', times);
  results.target(`\`ping\`, against ${CAT}`, ratios(times.mcpcage, times[CAT]), '×', { atMost: 1 });
}
