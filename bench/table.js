// mcpcage beside no sandbox and other sandboxes, with a verdict on each target. Each file in rows/
// measures one thing. scripts/bench describes the arguments.
import fs from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';

import { chart } from './lib/chart.js';
import { BUILD, inWorld, MISSING, Results, ROOT } from './lib/index.js';
import { markdown, rewriteBlock } from './lib/markdown.js';

const ROWS = [
  ...['start', 'reply', 'memory', 'work', 'ping', 'relay', 'idle'],
  ...['servers', 'grants', 'rules'],
];

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    machine: { type: 'string', default: 'An unnamed machine' },
    json: { type: 'string', default: path.join(BUILD, 'bench.json') },
    from: { type: 'string' },
    quick: { type: 'boolean', default: false },
    docs: { type: 'boolean', default: false },
  },
});

async function measure(rows, isQuick) {
  const results = new Results();
  const rounds = (usual) => (isQuick ? Math.ceil(usual / 6) : usual);
  const done = [];
  for (const name of rows) {
    const { default: row } = await import(`./rows/${name}.js`);
    const start = performance.now();
    try {
      await inWorld((world) => row({ world, results, rounds, isQuick }));
      done.push(name);
    } catch (error) {
      // The other rows' minutes are not lost with it.
      console.error(`error: the row ${name} failed: ${error.stack}`);
      process.exitCode = 1;
    }
    console.error(`==> ${name} [${Math.round((performance.now() - start) / 1000)}s]`);
  }
  const isWhole = !isQuick && ROWS.every((name) => done.includes(name));
  return { machine: options.machine, isWhole, missing: MISSING, ...results };
}

let report;
if (options.from) {
  report = JSON.parse(fs.readFileSync(options.from, 'utf8'));
} else {
  report = await measure(positionals.length > 0 ? positionals : ROWS, options.quick);
  fs.writeFileSync(options.json, `${JSON.stringify(report)}\n`);
  console.error(`==> every sample is in ${options.json}`);
}
console.log(markdown(report));
if (report.targets.some(({ verdict }) => verdict === 'missed')) process.exitCode = 1;

if (options.docs && !report.isWhole) {
  console.error('error: the docs take only a whole run: use scripts/bench --docs table');
  process.exitCode = 1;
} else if (options.docs) {
  rewriteBlock(path.join(ROOT, 'docs/benchmarks.md'), markdown(report));
  fs.writeFileSync(path.join(ROOT, 'docs/benchmarks.svg'), chart(report));
  console.error('==> rewrote docs/benchmarks.md and docs/benchmarks.svg');
}
