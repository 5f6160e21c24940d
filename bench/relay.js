// What the relay adds to a message: a ping's round trip, and the rate of large lines.
import { once } from 'node:events';

import { compare, interleave, inWorld, median, officialServer, timed } from './lib/index.js';

// A CPU cap would be what is measured.
const FLAGS = ['--cpus', 'unlimited'];
const PINGS_A_ROUND = 500;
const LINE_BYTES = 20e6;

/** The same command bare, behind the plainest relay there is, and confined. */
function startVariants(world, command) {
  const commands = {
    bare: command,
    'cat on both sides': ['sh', '-c', 'cat | "$@" | cat', 'sh', ...command],
    mcpcage: world.caged(FLAGS, command),
  };
  return Object.entries(commands).map(([name, argv]) => [
    name,
    world.spawnBare(argv, { collect: false }),
  ]);
}

async function measure(variants, action, options) {
  const actions = variants.map(([name, child]) => [name, () => action(child)]);
  return interleave(Object.fromEntries(actions), options);
}

async function roundTrip(world) {
  let id = 0;
  const pings = async (child) => {
    const times = [];
    for (let count = 0; count < PINGS_A_ROUND; count++) {
      const start = performance.now();
      child.send({ id: ++id, method: 'ping' });
      const [reply] = await once(child.process.stdout, 'data');
      times.push(1000 * (performance.now() - start));
      if (!JSON.parse(reply).result) throw new Error(`no result: ${reply}`);
    }
    return median(times);
  };
  const variants = startVariants(world, officialServer('memory'));
  const samples = await measure(variants, pings, { rounds: 21, warmUps: 4 });
  compare('ping, round trip', samples, { unit: 'µs' });
  for (const [, child] of variants) child.closeInput();
}

async function largeLines(world) {
  const row = { name: 'a file', size: 12345, tags: [true, null] };
  const payloads = {
    'one string': 'x'.repeat(LINE_BYTES),
    'small objects': Array(Math.round(LINE_BYTES / (JSON.stringify(row).length + 1))).fill(row),
  };
  const variants = startVariants(world, ['cat']);
  for (const [shape, data] of Object.entries(payloads)) {
    const message = { jsonrpc: '2.0', method: 'notifications/message', params: { data } };
    const line = Buffer.from(`${JSON.stringify(message)}\n`);
    const echo = (child) =>
      new Promise((resolve) => {
        child.process.stdout.on('data', function untilNewline(piece) {
          if (piece.at(-1) !== line.at(-1)) return;
          child.process.stdout.off('data', untilNewline);
          resolve();
        });
        child.write(line);
      });
    const rate = async (child) => line.length / 1000 / (await timed(() => echo(child)));
    const samples = await measure(variants, rate, { rounds: 11 });
    compare(`A 20 MB line of ${shape}, there and back`, samples, { unit: 'MB/s' });
  }
  for (const [, child] of variants) child.closeInput();
}

await inWorld(roundTrip);
await inWorld(largeLines);
