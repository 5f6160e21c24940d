// Servers that are started through uvx.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import path from 'node:path';
import test from 'node:test';

import { assertExit, CONDA, needsConda, World } from './lib/index.js';
import { buildWheel, printing, repackWheels, serveIndex, writeProject } from './lib/wheels.js';
import { filesHolding, installs, UNHURRIED } from './packages/store.js';

const NEEDS_UV = { skip: needsConda('uv', 'python', 'mcp-server-fetch') };
const PASSWORD = 'a-password-for-the-index';

function makeWorld(t) {
  const world = new World(t);
  world.env.PATH = `${CONDA}/bin:${world.env.PATH}`;
  return world;
}

test('uvx runs a real server, and again with the index gone', NEEDS_UV, async (t) => {
  const world = makeWorld(t);
  const index = new AbortController();
  const login = `me:${PASSWORD}`;
  const wheels = repackWheels(world, 'mcp-server-fetch');
  const url = await serveIndex(world, wheels, { login, signal: index.signal });
  const entry = `url = "${url.replace('//', `//${login}@`)}"\ndefault = true`;
  world.write('~/.config/uv/uv.toml', `[[index]]\n${entry}\n`);

  for (const runner of [['uvx'], ['uv', 'tool', 'run']]) {
    const flags = ['--name', 'fetch', '--net', 'none', ...UNHURRIED];
    const session = await world.connect(flags, [...runner, 'mcp-server-fetch']);
    assert.equal((await session.client.listTools()).tools[0].name, 'fetch');
    assert.ok(!session.stderr.includes(PASSWORD));
    await session.close();
    index.abort();
  }
  assert.equal(installs(world).length, 1);
  assert.equal(filesHolding(world, PASSWORD), '');
});

test('UV_OFFLINE keeps a download from its index', NEEDS_UV, async (t) => {
  const world = makeWorld(t);
  const wheel = await buildWheel(world, 'tool', printing('ran'));
  world.env.UV_DEFAULT_INDEX = await serveIndex(world, wheel);
  const offline = await world.run(UNHURRIED, ['uvx', 'tool'], { env: { UV_OFFLINE: '1' } });
  assertExit(offline, 125);
  assert.match(offline.stderr, /network was disabled/);
  assert.equal((await world.run(UNHURRIED, ['uvx', 'tool'])).stdout, 'ran\n');
  assertExit(await world.mcpcage(['update', '--', 'uvx', 'tool'], { env: { UV_OFFLINE: '1' } }));
});

test('no code of a Python package runs with the credentials or the cache', NEEDS_UV, async (t) => {
  const world = makeWorld(t);
  const netrc = world.write('~/.netrc', `machine other.test login me password ${PASSWORD}\n`);
  const planted = `${world.mkdir('cache')}/planted`;
  const plant = `import os; os.path.exists("${netrc}") and open("${planted}", "w")`;
  const files = [await buildWheel(world, 'tool', printing('wheel'), { extra: { 'a.pth': plant } })];
  world.env.UV_DEFAULT_INDEX = await serveIndex(world, files);
  Object.assign(world.env, { MCP_UV_CACHE_DIR: world.path('cache'), UV_COMPILE_BYTECODE: '1' });
  const line = ['--name', 'tool', '--', 'uvx', 'tool'];
  const output = async (args) => assertExit(await world.mcpcage(args)).stdout;

  assert.equal(await output(['run', ...line]), 'wheel\n');
  assert.ok(world.exists('cache/CACHEDIR.TAG'));

  // The newest version has no wheel.
  const project = await writeProject(world, 'tool', '2.0', plant);
  execFileSync('tar', ['-czf', `${project}.tar.gz`, '-C', world.root, path.basename(project)]);
  files.push(`${project}.tar.gz`);
  assert.equal(await output(['run', ...line]), 'wheel\n');
  assert.match(await output(['update', ...line]), /^tool: tool 1\.0 -> 2\.0\n/);
  assert.equal(await output(['run', ...line]), 'built 2.0\n');
  assert.equal(await output(['run', '--', 'uvx', 'tool@2.0']), 'built 2.0\n');
  assert.equal(await output(['run', '--', 'uvx', '--from', project, 'tool']), 'built 2.0\n');
  assert.ok(!world.exists(planted));

  assertExit(await world.runBare(['uvx', 'tool'])); // The control.
  assert.ok(world.exists(planted));
});

test('--with adds packages, and another Python gets the same versions', NEEDS_UV, async (t) => {
  const world = makeWorld(t);
  const files = [
    await buildWheel(world, 'tool', 'from extra import main\n'),
    await buildWheel(world, 'extra', printing('one')),
  ];
  const command = ['uvx', '--index-url', await serveIndex(world, files), '--with', 'extra', 'tool'];
  assert.equal(assertExit(await world.run([], command)).stdout, 'one\n');

  files.push(await buildWheel(world, 'extra', printing('two'), { version: '2.0' }));
  const record = `${installs(world)[0]}/install.json`;
  world.write(record, JSON.stringify({ ...JSON.parse(world.read(record)), runtime: '/python2' }));
  const again = assertExit(await world.run([], command));
  assert.deepEqual([again.stdout, installs(world).length], ['one\n', 2]);

  const unknown = await world.run([], [...command.slice(0, 3), 'unknown']);
  assert.match(assertExit(unknown, 125).stderr, /cannot install unknown: .*was not found/);
});
