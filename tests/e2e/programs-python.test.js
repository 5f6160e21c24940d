// Finding Python, its environments and uv.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import { test } from 'node:test';

import {
  assertExit,
  CONDA,
  condaTool,
  fixture,
  needsConda,
  needsTools,
  SYSTEM_PATH,
  tool,
  World,
} from './lib/index.js';
import { assertRunsAlone, copyInto, REPORT_PY } from './lib/programs.js';
import { buildWheel, serveIndex } from './lib/wheels.js';

const NEEDS_UV = { skip: needsConda('uv', 'python3') || needsTools('python3') };
const NO_DOWNLOADS = ['--env', 'UV_PYTHON_DOWNLOADS=never'];

/** A world with uv where its installer puts it, and a package `report` on an index of its own. */
async function worldWithUv(t) {
  const world = new World(t);
  for (const name of ['uv', 'uvx']) await copyInto(world, condaTool(name), `~/.local/bin/${name}`);
  world.env.PATH = `${world.path('~/.local/bin')}:${SYSTEM_PATH}`;
  world.env.UV_PYTHON_DOWNLOADS = 'never';
  world.env.UV_DEFAULT_INDEX = await serveIndex(
    world,
    await buildWheel(world, 'report', REPORT_PY),
  );
  return world;
}

async function uv(world, ...args) {
  return assertExit(await world.runBare(['uv', ...args]));
}

/** The system's Python, copied to a prefix of its own. Gives its version. */
async function installPython(world, prefixFor) {
  const ask = 'import os, platform; print(platform.python_version(), os.path.dirname(os.__file__))';
  const answer = assertExit(await world.runBare([tool('python3'), '-c', ask])).stdout;
  const [version, library] = answer.trim().split(' ');
  const name = library.split('/').at(-1);
  const prefix = world.path(prefixFor(version));
  await copyInto(world, tool('python3'), `${prefix}/bin/${name}`);
  for (const alias of ['python', 'python3']) world.symlink(`${prefix}/bin/${alias}`, name);
  for (const entry of fs.readdirSync(library)) {
    world.symlink(`${prefix}/lib/${name}/${entry}`, `${library}/${entry}`);
  }
  return { prefix, version };
}

const managed = (version) =>
  `~/.local/share/uv/python/cpython-${version}-linux-${os.machine()}-gnu`;

test(
  'a server on the Python SDK runs from a conda environment',
  { skip: needsConda('python3', 'mcp') },
  async (t) => {
    const world = new World(t);
    const file = { path: world.write('~/secret', 'text') };
    const server = [condaTool('python3'), fixture('sdk_server.py')];
    const control = await world.connectBare(server);
    assert.equal((await control.call('read_file', file)).text, 'text');
    const confined = await world.connect(['--startup-timeout', '2m'], server);
    assert.equal((await confined.call('add', { a: 2, b: 3 })).text, '5');
    assert.equal((await confined.call('read_file', file)).isError, true);
  },
);

test(
  'a venv runs, linked or copied, with an editable project',
  { skip: needsConda('python3') },
  async (t) => {
    const world = new World(t);
    world.write('~/project/src/report.py', REPORT_PY);
    const secret = world.write('~/project/pyproject.toml');
    for (const kind of ['--symlinks', '--copies']) {
      const venv = world.path(`~/envs/${kind.slice(2)}`);
      assertExit(
        await world.runBare([`${CONDA}/bin/python3`, '-m', 'venv', '--without-pip', kind, venv]),
      );
      const [python] = fs.readdirSync(`${venv}/lib`);
      world.write(`${venv}/lib/${python}/site-packages/report.pth`, world.path('~/project/src'));
      await assertRunsAlone(world, [`${venv}/bin/python`, '-m', 'report'], { secret });
    }
  },
);

test(
  "pyenv's shim is replaced by its Python, also in a shebang",
  { skip: needsTools('python3') },
  async (t) => {
    const world = new World(t);
    const { prefix, version } = await installPython(world, (each) => `~/.pyenv/versions/${each}`);
    const shim = world.script('~/.pyenv/shims/python3', 'exit 1');
    world.write('~/.pyenv/version', `${version}\n`);
    const env = { PATH: `${world.path('~/.pyenv/shims')}:${SYSTEM_PATH}` };
    const code = 'import sys; print(sys.prefix)';
    for (const command of [
      ['python3', '-c', code],
      [world.write('~/by-name', `#!/usr/bin/env python3\n${code}`, 0o755)],
      [world.write('~/by-path', `#!${shim}\n${code}`, 0o755)],
    ]) {
      assert.equal(assertExit(await world.run([], command, { env })).stdout.trim(), prefix);
    }
  },
);

test(
  'a script without a project gets the sources beside it',
  { skip: needsTools('python3') },
  async (t) => {
    const world = new World(t);
    world.write('~/scripts/report.py', REPORT_PY);
    world.write('~/scripts/server.py', 'import report\nreport.main()\n');
    const options = { secret: '~/scripts/passwords.txt', cwd: world.path('~/scripts') };
    await assertRunsAlone(world, [tool('python3'), 'server.py'], options);
  },
);

test('uvx installs and runs a package on a managed Python', NEEDS_UV, async (t) => {
  const world = await worldWithUv(t);
  await installPython(world, managed);
  const flags = [...NO_DOWNLOADS, '--env', 'UV_DEFAULT_INDEX'];
  const command = ['uvx', '--managed-python', 'report'];
  await assertRunsAlone(world, command, { flags, secret: '~/.local/bin/other' });
});

test('a tool that uv installed runs, also from a path with a space', NEEDS_UV, async (t) => {
  const world = await worldWithUv(t);
  world.env.UV_TOOL_DIR = world.path('~/my tools');
  await uv(world, 'tool', 'install', '--python', condaTool('python3'), 'report');
  await assertRunsAlone(world, ['report'], { secret: '~/my tools/other' });
});

test('uv runs a project, writable or not, with or without its venv', NEEDS_UV, async (t) => {
  const world = await worldWithUv(t);
  await installPython(world, managed);
  const project = world.path('~/project');
  const manifest = '[project]\nname = "server"\nversion = "1"\ndependencies = ["report"]\n';
  world.write('~/project/pyproject.toml', manifest);
  world.write('~/project/server.py', 'import report\nreport.main()\n');
  const command = ['uv', '--directory', project, 'run', 'server.py'];
  const flags = [...NO_DOWNLOADS, '--env', 'UV_DEFAULT_INDEX'];

  await uv(world, 'lock', '--managed-python', '--directory', project);
  assert.equal(world.exists('~/project/.venv'), false);
  await assertRunsAlone(world, command, { flags }); // Its control makes the venv.
  await assertRunsAlone(world, command, { flags: ['--net', 'none'] });
  await assertRunsAlone(world, command, { flags: [...flags, '--write', project] });
  await assertRunsAlone(world, [`${project}/.venv/bin/report`], { flags: ['--write', project] });
});

test(
  'a .pth file that a server wrote shows it nothing new',
  { skip: needsTools('python3') },
  async (t) => {
    const world = new World(t);
    const venv = world.path('~/project/.venv');
    assertExit(await world.runBare([tool('python3'), '-m', 'venv', '--without-pip', venv]));
    const pth = `${venv}/lib/${fs.readdirSync(`${venv}/lib`)[0]}/site-packages/other.pth`;
    const secret = world.write('~/other/pyproject.toml');
    const command = [`${venv}/bin/python`, '-c', REPORT_PY, secret];

    world.write(pth, world.path('~/other'));
    assert.equal(assertExit(await world.run([], command)).stdout, 'seen\n');
    assertExit(await world.run(['--write', world.path('~/project')], ['touch', pth]));
    const result = assertExit(await world.run([], command));
    assert.equal(result.stdout, 'hidden\n');
    assert.ok(result.stderr.includes(`--read ${world.path('~/other')}`), result.stderr);
  },
);

test('uvx works under a grant of the home, and writes nothing to it', NEEDS_UV, async (t) => {
  const world = await worldWithUv(t);
  const data = world.mkdir('~/.local/share');
  const flags = [...NO_DOWNLOADS, '--env', 'UV_DEFAULT_INDEX', '--read', world.home];
  const command = ['uvx', 'report', world.write('~/notes')];
  for (const how of [[], ['--as-typed']]) {
    assert.equal(assertExit(await world.run([...flags, ...how], command)).stdout, 'seen\n');
  }
  assert.deepEqual(fs.readdirSync(data), []);

  // Now as for someone who has used uv before.
  await installPython(world, managed);
  await uv(world, 'tool', 'install', '--managed-python', 'report');
  const token = world.write('~/.local/share/uv/credentials/credentials.toml');
  assertExit(await world.run(flags, ['cat', token]), 1);
  assert.equal(assertExit(await world.run([...flags, '--as-typed'], command)).stdout, 'seen\n');
});
