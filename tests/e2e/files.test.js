// Grants, and the server's own home and workspace.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import net from 'node:net';
import { test } from 'node:test';

import {
  assertExit,
  backend,
  denied,
  isAlive,
  listen,
  processTree,
  testOnce,
  waitFor,
  World,
} from './lib/index.js';

const shell = (script) => ['sh', '-c', script];

test('only what is granted can be read', async (t) => {
  const world = new World(t);
  const secret = world.write('~/secret', 'hidden');
  const note = world.write('~/notes/a', 'shown');
  const flags = ['--read', world.path('~/notes')];

  assert.equal(await world.probeBare(['read', secret]), 'ok hidden');
  assert.equal(await world.probe(flags, ['read', secret]), denied('ENOENT'));
  assert.equal(await world.probe(flags, ['read', note]), 'ok shown');
  assert.equal(
    await world.probe(flags, ['read', `${world.path('~/notes')}/../secret`]),
    denied('ENOENT'),
  );
});

test('only a write grant can be written', async (t) => {
  const world = new World(t);
  const file = world.write('data/a', 'old');

  assert.equal(
    await world.probe(['--read', world.path('data')], ['write', file, 'x']),
    denied('EROFS'),
  );
  assert.equal(world.read(file), 'old');
  assert.equal(await world.probe(['--write', world.path('data')], ['write', file, 'new']), 'ok');
  assert.equal(world.read(file), 'new');
});

test('a read grant inside a write grant stays read-only, and the reverse', async (t) => {
  const world = new World(t);
  const inner = world.write('outer/a/inner/file', 'old');
  const outer = world.write('outer/file', 'old');
  const flags = (first, second) => [first, 'outer', second, 'outer/a/inner'];

  assert.equal(
    await world.probe(flags('--write', '--read'), ['write', inner, 'x']),
    denied('EROFS'),
  );
  assert.equal(await world.probe(flags('--write', '--read'), ['write', outer, 'x']), 'ok');
  assert.equal(await world.probe(flags('--read', '--write'), ['write', inner, 'x']), 'ok');
  assert.equal(
    await world.probe(flags('--read', '--write'), ['write', outer, 'y']),
    denied('EROFS'),
  );
});

test('a grant does not cover a look-alike', async (t) => {
  const world = new World(t);
  const other = world.write('data/uploads/a', 'other');
  const flags = ['--read', world.mkdir('data/up')];

  assert.equal(await world.probeBare(['read', other]), 'ok other');
  assert.equal(await world.probe(flags, ['read', other]), denied('ENOENT'));
});

test('a grant of one file shows that file alone', async (t) => {
  const world = new World(t);
  const file = world.write('~/.config/tool/settings', 'mine');
  world.write('~/.config/tool/token', 'secret');

  const result = await world.run(
    ['--read', file],
    shell('ls ~/.config/tool; cat ~/.config/tool/*'),
  );
  assert.equal(assertExit(result).stdout, 'settings\nmine');
});

testOnce('a missing grant, and one with .., are refused and nothing runs', async (t) => {
  const world = new World(t);
  world.mkdir('data');
  for (const [grant, cause] of [
    [world.path('absent'), /absent does not exist\n.*create it first/],
    [`${world.root}/data/../data`, /\.\./],
    ['/proc/self', /kernel's interface/],
    ['/dev/null', /kernel's interface/],
  ]) {
    const result = assertExit(await world.run(['--read', grant], ['echo', 'ran']), 125);
    assert.match(result.stderr, cause);
    assert.equal(result.stdout, '');
  }
});

test('odd names work, and arguments arrive verbatim', async (t) => {
  const world = new World(t);
  const folder = world.mkdir('~/My Drive (ü), a..b!/-x:y\\z\nnext');
  const args = ['', '${HOME}', '~', ' a  b ', '--', '*', ''];

  assert.equal(await world.probe(['--write', folder], ['write', `${folder}/f`, 'x']), 'ok');
  assert.equal(world.read(`${folder}/f`), 'x');

  const result = assertExit(await world.run([], ['printf', '[%s]', ...args]));
  assert.equal(result.stdout, args.map((arg) => `[${arg}]`).join(''));
});

testOnce('a grant can appear at another path, and be hidden by that path', async (t) => {
  const world = new World(t);
  const source = world.write('repos/a', 'code');
  world.write('repos/private', 'secret');
  const config = world.write(
    'config.json',
    JSON.stringify({
      version: 1,
      defaults: { filesystem: { read: [{ source: 'repos', target: '/repos' }] } },
    }),
  );
  const flags = ['--config', config];

  assert.equal(await world.probe(flags, ['read', '/repos/a']), 'ok code');
  assert.equal(await world.probe(flags, ['read', source]), denied('ENOENT'));
  assert.equal(await world.probe(flags, ['read', '/repos/private']), 'ok secret');
  for (const spelling of ['/repos/private', world.path('repos/private')]) {
    const hiding = [...flags, '--hide', spelling];
    assert.equal(await world.probe(hiding, ['read', '/repos/private']), 'EACCES');
  }
});

testOnce('a target that would need a placeholder in a grant is refused', async (t) => {
  const world = new World(t);
  const project = world.mkdir('project');
  const read = [{ source: world.mkdir('data'), target: `${project}/data` }];
  const defaults = { filesystem: { write: [project], read } };
  const config = world.write('config.json', JSON.stringify({ version: 1, defaults }));

  const result = assertExit(await world.run(['--config', config], ['true']), 125);
  assert.match(result.stderr, /project\/data does not exist/);
  assert.deepEqual(fs.readdirSync(project), []);
});

test('home and workspace are kept between runs, for that server alone', async (t) => {
  const world = new World(t);
  const look = shell('cat ~/kept kept');

  assertExit(await world.run(['--name', 'a'], shell('echo 1 > ~/kept; echo 2 > kept')));
  assert.equal((await world.run(['--name', 'a'], look)).stdout, '1\n2\n');
  assert.equal(assertExit(await world.run(['--name', 'b'], look), 1).stdout, '');
  assert.deepEqual(fs.readdirSync(world.home), []);
  for (const folder of ['', '/home', '/workspace']) {
    assert.equal(fs.statSync(world.serverFolder('a') + folder).mode & 0o777, 0o700);
  }
});

testOnce('--workspace puts a folder of the user at /workspace', async (t) => {
  const world = new World(t);

  assertExit(await world.run(['--workspace', world.mkdir('work')], shell('pwd > where')));
  assert.equal(world.read('work/where'), '/workspace\n');
});

test("the server starts in the caller's folder only if that is granted", async (t) => {
  const world = new World(t);
  const cwd = world.mkdir('project/src');
  const where = async (flags) => assertExit(await world.run(flags, ['pwd'], { cwd })).stdout.trim();

  const own = await where([]);
  assert.equal(own, backend.hasOwnTree ? '/workspace' : `${world.serverFolder()}/workspace`);
  assert.equal(await where(['--read', '..']), cwd);
  assert.equal(await where(['--cwd', '/tmp']), '/tmp');
  assert.match(assertExit(await world.run(['--cwd', cwd], ['pwd']), 125).stderr, /add --read/);
});

test('with all of home granted to read, the server still has a home to write', async (t) => {
  const world = new World(t);
  world.write('~/notes/a', 'note\n');
  world.write('~/.npm/_logs/old');
  world.write('~/.ssh/key', 'secret');
  const env = { MCP_PACKAGE_STORE_DIR: undefined };
  const script = `cat ~/notes/a; mkdir -p ~/.npm/x && touch ~/new && echo wrote
    touch ~/notes/b; cat ~/.ssh/key; cat ${world.home}/.ssh/key ~/.local/share/mcpcage/servers/*/log.jsonl; true`;

  for (const grant of [world.home, world.root, '/']) {
    const result = assertExit(await world.run(['--read', grant], shell(script), { env }));
    assert.equal(result.stdout, 'note\nwrote\n');
  }
  assert.ok(!world.exists('~/new') && !world.exists('~/notes/b') && !world.exists('~/.npm/x'));
});

testOnce("a grant of /etc keeps the sandbox's own accounts, and hides the passwords", async (t) => {
  const world = new World(t);

  const result = await world.run(
    ['--read', '/etc'],
    shell('id -un; test -d /etc/skel && cat /etc/shadow'),
  );
  assert.equal(result.stdout, 'tester\n');
});

test("mount points leave the server's home once its last copy has ended", async (t) => {
  const world = new World(t);
  const file = world.write('~/a/b/file', 'text');
  const flags = ['--name', 'twin', '--read', file];
  const first = world.spawn(flags, shell(`echo up; read line; cat ${file}`));

  assert.equal(await first.readLine(), 'up');
  assertExit(await world.run(flags, ['true']));
  first.closeInput('\n');
  assert.equal(assertExit(await first.wait()).stdout, 'up\ntext');
  assert.deepEqual(fs.readdirSync(`${world.serverFolder()}/home`), []);
});

test("a killed run's mount points are swept by the next start", async (t) => {
  const world = new World(t);
  const flags = ['--name', 'killed', '--read', world.mkdir('~/a/b')];
  const child = world.spawn(flags, shell('echo up; sleep 60'));

  await child.readLine();
  const tree = processTree(child.pid);
  child.kill();
  // The steward holds the folder's lock, and may outlive the supervisor by a moment.
  await waitFor('its processes to end', () => !tree.some(isAlive));
  assert.deepEqual(fs.readdirSync(`${world.serverFolder()}/home`), ['a']);
  assert.equal((await world.run(['--name', 'killed'], shell('ls -A ~'))).stdout, '');
});

test('a socket of the host needs --socket', async (t) => {
  const world = new World(t);
  const socket = await listen(world, net.createServer(), `${world.mkdir('run')}/s`);
  const act = ['connect-unix', socket];

  assert.equal(await world.probeBare(act), 'ok');
  assert.equal(await world.probe([], act), denied('ENOENT'));
  assert.equal(await world.probe(['--socket', socket], act), 'ok');
  assert.equal(await world.probe(['--read', 'run', '--socket', socket], act), 'ok');

  const { notes } = await world.explain(['--read', 'run'], ['true']);
  const isOpen = notes.some((note) => note.includes('unix sockets inside granted folders'));
  assert.equal(await world.probe(['--read', 'run'], act), isOpen ? 'ok' : 'EACCES');
});
