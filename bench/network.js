// What the egress filter costs, beside no sandbox and beside srt, on a network of its own.
import path from 'node:path';

import { allow, needsTestNetwork, TestNetwork, WEB } from '../tests/e2e/network/testnet.js';
import {
  assertExit,
  commandLines,
  compare,
  figure,
  interleave,
  needsTools,
  ROOT,
  skipped,
  table,
  target,
  tool,
} from './lib/index.js';

const PEER = [tool('python3'), path.join(ROOT, 'bench/network_peer.py')];
const CONNECTIONS = 1000;

/** {name: a function that runs the peer's act there, and gives its figure}. */
function variants(world, ...act) {
  const command = [...PEER, ...act.map(String)];
  const { srt } = commandLines(world, ['srt'], command, { hosts: ['allowed.test'] });
  // srt has no limits, and the default half core would measure the limit instead of the filter.
  const flags = [...allow('allowed.test:9000'), '--cpus', 'unlimited'];
  const run = (argv) => async () =>
    Number(assertExit(await world.runBare(argv, { timeoutMs: 300_000 })).stdout);
  return {
    bare: run(command),
    mcpcage: run(world.caged(flags, command)),
    srt: run(srt),
  };
}

async function measure(world) {
  const sample = (rounds, ...act) => interleave(variants(world, ...act), { rounds });

  const rates = compare('Download of 512 MiB', await sample(7, 'download', 512), {
    unit: 'MB/s',
    baseline: 'srt',
  });
  target("at least 5 times srt's rate", rates.mcpcage >= 5 * rates.srt);

  for (const [title, act] of [
    ['Connect, request and reply', 'by_address'],
    ['The same, with a look-up each time', 'by_name'],
  ]) {
    const times = compare(title, await sample(7, act, 100), { unit: 'ms' });
    const added = times.mcpcage - times.bare;
    target(`under 0.5 ms added (${figure(added)} ms)`, added < 0.5);
  }

  const held = await interleave(variants(world, 'hold', CONNECTIONS), { rounds: 1, warmUps: 0 });
  table(
    [`${CONNECTIONS} connections at once`, 'Answering'],
    Object.entries(held).map(([name, [count]]) => [name, count]),
  );
  target(`all ${CONNECTIONS} are open at once`, held.mcpcage[0] === CONNECTIONS);
}

const reason = needsTestNetwork() || needsTools('python3', 'rg', 'socat');
if (reason) {
  skipped('the network benchmark', reason);
} else {
  const network = await new TestNetwork().start();
  const world = network.world();
  try {
    // From the hosts file, so that the name server's speed plays no part.
    network.setHosts(`${WEB} allowed.test`);
    await world.spawnBare([...PEER, 'serve'], { isFar: true }).readLine();
    await measure(world);
  } finally {
    await world.dispose();
    await network.dispose();
  }
}
