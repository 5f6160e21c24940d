// Python packages for tests to install, and an index on loopback that serves them.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';

import { assertExit } from './child.js';
import { condaTool, fixture, tool } from './paths.js';
import { listen } from './standins.js';

/** Builds a wheel with the module `name`, whose `main` is also the command `name`. */
export async function buildWheel(world, name, source, { version = '1.0', extra = {} } = {}) {
  const info = `${name}-${version}.dist-info`;
  const folder = world.path(`wheel-${name}-${version}`);
  const files = {
    ...extra,
    [`${name}.py`]: source,
    [`${info}/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: ${version}\n`,
    [`${info}/WHEEL`]: 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    [`${info}/entry_points.txt`]: `[console_scripts]\n${name} = ${name}:main\n`,
    [`${info}/RECORD`]: '',
  };
  files[`${info}/RECORD`] = Object.keys(files)
    .map((file) => `${file},,\n`)
    .join('');
  for (const [file, text] of Object.entries(files)) world.write(`${folder}/${file}`, text);

  const wheel = world.path(`${name}-${version}-py3-none-any.whl`);
  const zip = [tool('python3'), '-m', 'zipfile', '-c', wheel, ...fs.readdirSync(folder)];
  assertExit(await world.runBare(zip, { cwd: folder }));
  return wheel;
}

/** Makes wheels of a package in the conda-forge environment, and of all that it depends on. */
export function repackWheels(world, name) {
  const folder = world.mkdir('real-wheels');
  execFileSync(condaTool('python'), [fixture('repack_wheels.py'), folder, name]);
  return fs.readdirSync(folder).map((file) => path.join(folder, file));
}

/**
 * Serves `files`, a path or a list that may grow, until the test ends or `signal` aborts. With
 * `login`, as USER:PASSWORD, it serves only those who show that. Gives the index's URL.
 */
export async function serveIndex(world, files, { login, signal } = {}) {
  const server = http.createServer((request, reply) => {
    if (login && request.headers.authorization !== `Basic ${btoa(login)}`) {
      return reply.writeHead(401).end();
    }
    const all = [files].flat();
    const wanted = path.basename(request.url);
    const file = all.find((each) => path.basename(each) === wanted);
    if (file) return reply.end(fs.readFileSync(file));

    const links = all
      .map((each) => path.basename(each))
      .filter((name) => name.split('-')[0].replaceAll('_', '-') === wanted)
      .map((name) => `<a href="/${name}">${name}</a>`);
    return reply
      .writeHead(links.length ? 200 : 404, { 'content-type': 'text/html' })
      .end(`${links}`);
  });
  signal?.addEventListener('abort', () => server.close().closeAllConnections());
  return `http://127.0.0.1:${await listen(world, server)}/simple`;
}

export const printing = (text) => `def main():\n    print("${text}")\n`;

/** A source tree whose build back end runs `code`, and then hands over a wheel that is ready. */
export async function writeProject(world, name, version, code) {
  const wheel = await buildWheel(world, name, printing(`built ${version}`), { version });
  const folder = world.mkdir(`${name}-${version}`);
  const system = 'requires = []\nbuild-backend = "backend"\nbackend-path = ["."]';
  world.write(`${folder}/pyproject.toml`, `[build-system]\n${system}\n`);
  execFileSync('cp', [wheel, folder]);
  world.write(
    `${folder}/backend.py`,
    `import os, shutil\n${code}\ndef build_wheel(folder, *rest, **more):
    return os.path.basename(shutil.copy("${path.basename(wheel)}", folder))\n`,
  );
  return folder;
}
