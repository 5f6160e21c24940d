// The steps that install a user's own project, run by the real npm and pip in a folder of the test.
// The guest builds whole images, of packages; it is too slow to build these too.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';

import { exportText, innerEntry } from '../e2e/export/exporting.js';
import { assertExit, CONDA, needsConda, SYSTEM_PATH, World } from '../e2e/lib/index.js';
import { buildWheel, serveIndex } from '../e2e/lib/wheels.js';

/** Replays the build stage for the project in `tool`, and starts the server. Gives its output. */
async function installAndStart(world, entry, env) {
  const text = await exportText(world, 'dockerfile', { a: entry });
  const stage = /^WORKDIR (.*)\n([^]*?)^FROM/m.exec(text.replaceAll('\\\n', ''));
  const cwd = world.mkdir('stage');
  for (const step of stage[2].trim().split('\n')) {
    if (step.startsWith('COPY')) {
      fs.cpSync(world.path('tool'), `${cwd}/project`, { recursive: true });
    } else {
      const list = /^RUN (?:--\S+\s+)*(\[.*)/.exec(step)?.[1];
      const command = list ? JSON.parse(list) : ['sh', '-c', step.slice('RUN '.length)];
      assertExit(await world.runBare(command, { cwd, env }));
    }
  }

  fs.rmSync(world.path('tool'), { recursive: true });
  world.symlink('tool', `${cwd}/project`);
  const inner = innerEntry('dockerfile', text);
  const command = [inner.command.replace(stage[1], cwd), ...inner.args];
  return assertExit(await world.runBare(command, { env })).stdout;
}

test('a Node project gets its dependencies, and loses its keys and its data', async (t) => {
  const world = new World(t);
  const scripts = { postinstall: 'echo "module.exports = \'built\'" >index.js' };
  world.write('package/package.json', JSON.stringify({ name: 'part', version: '1.0.0', scripts }));
  world.write('tool/package.json', JSON.stringify({ dependencies: { part: 'file:part.tgz' } }));
  assertExit(await world.runBare(['tar', '-czf', 'tool/part.tgz', 'package']));
  world.write('tool/dist/main.js', "console.log(require('part'), process.argv[2]);");
  const left = ['.env', 'dist/.env.local', '.npmrc', '.git/config', 'keys', 'my data/a'];
  left.push('prod.env', '.mcp.json', '.cursor/mcp.json', 'deploy/.kube/config', '.pgpass');
  for (const name of [...left, 'node_modules/stale/a']) world.write(`tool/${name}`);

  const entry = {
    command: 'node',
    args: [world.path('tool/dist/main.js'), 'word'],
    envFile: world.path('tool/keys'),
    install: { network: 'none' }, // So that the download runs under its guard.
    filesystem: { write: [world.path('tool/my data')] },
  };
  assert.equal(await installAndStart(world, entry, { npm_config_offline: 'true' }), 'built word\n');
  for (const name of [...left, 'node_modules/stale'])
    assert.ok(!world.exists(`stage/project/${name}`), name);
});

test('a dependency from git runs nothing in a download that must run no code', async (t) => {
  for (const network of ['none', undefined]) {
    const world = new World(t);
    const scripts = { prepare: `touch ${world.path('ran')}` };
    world.write('part/package.json', JSON.stringify({ name: 'part', version: '1.0.0', scripts }));
    const commit = 'git init -q; git add .; git -c user.name=a -c user.email=a@a.test commit -qm a';
    assertExit(await world.runBare(['sh', '-ec', commit], { cwd: world.path('part') }));
    const dependencies = { part: `git+file://${world.path('part')}` };
    world.write('tool/package.json', JSON.stringify({ dependencies }));
    const args = [world.write('tool/main.js', "console.log(require('part/package.json').name)")];
    const entry = { command: 'node', args, ...(network && { install: { network } }) };

    const built = installAndStart(world, entry, { npm_config_offline: 'true' });
    if (network) await assert.rejects(built, /cannot be built in this step/);
    else assert.equal(await built, 'part\n');
    assert.ok(!network || !world.exists('ran'));
  }
});

for (const [file, needs] of [
  ['requirements.txt', 'part==1.0\n'],
  ['pyproject.toml', '[project]\ndependencies = ["part>=1"]\n'],
]) {
  test(`a Python project gets what its ${file} names`, { skip: needsConda('pip') }, async (t) => {
    const world = new World(t);
    const index = await serveIndex(world, await buildWheel(world, 'part', 'WORD = "found"'));
    world.write(`tool/${file}`, needs);
    world.write('tool/main.py', 'import part\nprint(part.WORD)');

    const entry = { command: 'uv', args: ['--directory', world.path('tool'), 'run', 'main.py'] };
    const env = { PATH: `${path.join(CONDA, 'bin')}:${SYSTEM_PATH}`, PIP_INDEX_URL: index };
    assert.equal(await installAndStart(world, entry, env), 'found\n');
  });
}
