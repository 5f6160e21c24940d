// Python packages for tests to install, and an index on loopback that serves them.
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';

import { assertExit } from './child.js';
import { tool } from './paths.js';
import { listen } from './standins.js';

/** Builds a wheel with the module `name`, whose `main` is also the command `name`. */
export async function buildWheel(world, name, source) {
  const info = `${name}-1.0.dist-info`;
  const files = {
    [`${name}.py`]: source,
    [`${info}/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: 1.0\n`,
    [`${info}/WHEEL`]: 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    [`${info}/entry_points.txt`]: `[console_scripts]\n${name} = ${name}:main\n`,
    [`${info}/RECORD`]: '',
  };
  files[`${info}/RECORD`] = Object.keys(files)
    .map((file) => `${file},,\n`)
    .join('');
  for (const [file, text] of Object.entries(files)) world.write(`wheel-${name}/${file}`, text);

  const wheel = world.path(`${name}-1.0-py3-none-any.whl`);
  const zip = [tool('python3'), '-m', 'zipfile', '-c', wheel, `${name}.py`, info];
  assertExit(await world.runBare(zip, { cwd: world.path(`wheel-${name}`) }));
  return wheel;
}

/** Serves one wheel until the test ends. Gives the index's URL. */
export async function serveIndex(world, wheel) {
  const file = path.basename(wheel);
  const server = http.createServer((request, reply) => {
    if (request.url === `/${file}`) return reply.end(fs.readFileSync(wheel));
    reply.setHeader('content-type', 'text/html');
    return reply.end(`<a href="/${file}">${file}</a>`);
  });
  return `http://127.0.0.1:${await listen(world, server)}/simple`;
}
