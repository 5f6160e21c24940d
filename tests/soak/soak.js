// What scripts/soak runs. Each part works in a world of its own, in steps, and is sampled after each.
import { parseArgs } from 'node:util';

import { IS_ROOT, World } from '../e2e/lib/index.js';
import { leftovers, storeGauges } from './gauges.js';
import { http, relay } from './messages.js';
import { runs, sessions } from './starts.js';
import { judge, STEPS } from './trend.js';

// A part is {amount, unit, begin}. begin(world, name) gives {work(count), sample(), end()}.
const PARTS = { runs, sessions, relay, http };
const WITH_GATEWAY = ['sessions', 'http'];

function readArguments() {
  try {
    const options = { percent: { type: 'string', default: '100' } };
    const { values, positionals } = parseArgs({ options, allowPositionals: true });
    const unknown = positionals.find((name) => !Object.hasOwn(PARTS, name));
    if (unknown) throw new Error(`there is no part '${unknown}'`);
    if (!(values.percent > 0)) throw new Error('--percent takes a number above 0');
    return {
      share: values.percent / 100,
      names: positionals[0] ? positionals : Object.keys(PARTS),
    };
  } catch (error) {
    console.error(`soak: ${error.message}; see scripts/soak --help`);
    return process.exit(2);
  }
}

async function soak(world, { amount, unit, begin }, share) {
  const name = `soak${process.pid}`;
  const began = performance.now();
  const part = await begin(world, name);
  const samples = [];
  let done = 0;

  for (let step = 1; step <= STEPS; step++) {
    done += await part.work(Math.ceil((amount * share * step) / STEPS) - done);
    samples.push({ ...(await part.sample()), ...storeGauges(world) });
  }
  await part.end();

  const seconds = Math.round((performance.now() - began) / 1000);
  console.log(`${done.toLocaleString('en')} ${unit} in ${seconds} s\n`);
  const problems = [...judge(samples), ...(await leftovers(world, name))];
  console.log(`\n${problems.join('\n') || 'Nothing grew, and nothing was left behind.'}`);
  return problems.length === 0;
}

const { share, names } = readArguments();
for (const name of names) {
  console.log(`\n## ${name}\n`);
  if (!IS_ROOT && WITH_GATEWAY.includes(name)) {
    console.log("Skipped: only root can count a gateway's descriptors and mappings.");
    continue;
  }
  const world = new World();
  try {
    if (!(await soak(world, PARTS[name], share))) process.exitCode = 1;
  } finally {
    await world.dispose();
  }
}
