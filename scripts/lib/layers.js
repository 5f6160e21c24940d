// Usage: layers.js FILE...
// Checks that each file below src includes only from its own layer and from lower ones.
import fs from 'node:fs';

// Lowest first. Layers in one row do not use each other.
const ROWS = [
  ['base'],
  ['policy'],
  ['plan'],
  ['backend', 'limits', 'mcp', 'net', 'store'],
  ['supervisor'],
  ['packages'],
  ['clients', 'doctor', 'export', 'gateway', 'learn'],
  ['cli'],
];
const MAY_USE = new Map(
  ROWS.flatMap((row, height) => row.map((layer) => [layer, ROWS.slice(0, height).flat()])),
);
MAY_USE.set('init', ['base']); // It is a static program of its own.

function problemsIn(file) {
  const layer = file.split('/')[1];
  if (!MAY_USE.has(layer)) return [`${file}: add the layer '${layer}' to scripts/lib/layers.js`];

  const allowed = [layer, ...MAY_USE.get(layer)];
  const lines = fs.readFileSync(file, 'utf8').split('\n');
  return lines.flatMap((line, index) => {
    const used = /^\s*#\s*include "([^/"]+)\//.exec(line)?.[1];
    return used && !allowed.includes(used)
      ? [`${file}:${index + 1}: ${layer} may not include from ${used}`]
      : [];
  });
}

const problems = process.argv.slice(2).flatMap(problemsIn);
for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
