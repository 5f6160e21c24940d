// The start, and a connection, as the host rules grow by ten. Of the others only srt has such rules.
import { once } from 'node:events';
import net from 'node:net';

import { BENCH_SERVER, commandLines, median, Server, stopwatches } from '../lib/index.js';
import { byTens } from '../lib/scaling.js';

const COUNTS = [100, 1000, 10_000];
const CONNECTIONS = 50;

const hostNames = (count) => Array.from({ length: count }, (_, index) => `host-${index}.test`);

async function timeConnections(server, port) {
  const times = [];
  while (times.length < CONNECTIONS) times.push((await server.ask('connect', { port })).ms);
  return median(times);
}

export default async function rules({ world, results, rounds }) {
  const starts = (count) => {
    const needs = { hosts: hostNames(count) };
    return stopwatches(world, commandLines(world, ['srt', 'mcpcage'], ['/bin/true'], needs));
  };
  await byTens(results, 'Start', 'host rules', COUNTS, starts, {
    rounds: rounds(7),
    fewer: { srt: 1 },
  });

  const listener = net.createServer((peer) => peer.end('x')).listen(0, '127.0.0.1');
  world.defer(() => listener.close());
  await once(listener, 'listening');
  const { port } = listener.address();
  const connections = async (count) => {
    const hosts = [...hostNames(count - 1), `localhost:${port}`];
    const { mcpcage } = commandLines(world, ['mcpcage'], [BENCH_SERVER], { hosts });
    const server = await Server.start(world, mcpcage);
    world.defer(() => server.stop());
    return { mcpcage: () => timeConnections(server, port) };
  };
  await byTens(results, 'A connection', 'host rules', COUNTS, connections, { rounds: rounds(9) });
}
