// Servers that are started through npx or pnpm dlx: installs, pins and the store.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';

import {
  assertExit,
  condaTool,
  needsConda,
  needsTools,
  needsUnshare,
  waitFor,
  World,
} from './lib/index.js';
import { Registry } from './packages/registry.js';
import { filesHolding, installs, jsonOf, UNHURRIED } from './packages/store.js';

const NEEDS_NPM = { skip: needsTools('npm') };
const FILESYSTEM = '@modelcontextprotocol/server-filesystem';
const MEMORY = '@modelcontextprotocol/server-memory';
const HELLO = ['npx', '-y', 'hello'];
const NAMED = ['--name', 'hello', ...UNHURRIED];

async function prepare(t, options) {
  const world = new World(t);
  const registry = await Registry.start(world, options);
  registry.publish('hello');
  return { world, registry };
}

async function readNote(session, note) {
  assert.equal((await session.call('read_text_file', { path: note })).text, 'text');
}

// Left alone, this server saves into its own package.
async function keepGraph(session, _, isFirst) {
  const entities = [{ name: 'remembered', entityType: 'test', observations: [] }];
  if (isFirst) await session.call('create_entities', { entities });
  assert.match((await session.call('read_graph', {})).text, /remembered/);
}

for (const [tool, first, again, server, use, skip] of [
  ['npm', ['npx', '-y'], ['npm', 'exec', '--'], FILESYSTEM, readNote, needsTools('npm')],
  ['pnpm', [condaTool('pnpm'), 'dlx'], [condaTool('pnpx')], MEMORY, keepGraph, needsConda('pnpm')],
]) {
  test(`${tool} runs a real server, and again with the registry gone`, { skip }, async (t) => {
    const token = 'a-token-for-the-registry';
    const { world, registry } = await prepare(t, { token });
    const note = world.write('~/notes/today', 'text');
    const flags = ['--name', 'real', '--net', 'none', '--read', path.dirname(note)];
    registry.publishReal(server);

    for (const runner of [first, again]) {
      const command = [...runner, server, path.dirname(note)];
      const session = await world.connect([...flags, ...UNHURRIED], command);
      await use(session, note, runner === first);
      assert.equal(/downloading .*installed /s.test(session.stderr), runner === first);
      await session.close();
      registry.close();
    }
    assert.equal(filesHolding(world, token), '');
    assert.equal(filesHolding(world, registry.url), '');
    assert.deepEqual(fs.readdirSync(world.path('store/servers')), ['real']);
  });
}

test('a version stays pinned until update, and pruning spares its users', NEEDS_NPM, async (t) => {
  const { world, registry } = await prepare(t);
  const main = `console.log(require('./package.json').version); process.stdin.resume()`;
  const version = async () => assertExit(await world.run(NAMED, HELLO)).stdout.trim();
  const prune = () => jsonOf(world, ['store', 'prune', '--json']);
  registry.publish('hello', { main });

  assert.match((await world.explain(NAMED, HELLO)).package.summary, /not installed yet/);
  assert.ok(!world.exists('store'));
  const installed = await jsonOf(world, ['install', '--json', ...NAMED, '--', ...HELLO]);
  assert.deepEqual([installed.version, installed.changed], ['1.0.0', true]);

  registry.publish('hello', { main, version: '2.0.0' });
  const old = world.spawn(NAMED, HELLO);
  assert.equal(await old.readLine(), '1.0.0');
  const update = assertExit(await world.mcpcage(['update', ...NAMED, '--', ...HELLO]));
  assert.match(update.stdout, /^hello: hello 1\.0\.0 -> 2\.0\.0\n/);
  assert.equal(await version(), '2.0.0');
  assert.match(
    assertExit(await world.mcpcage(['update', 'hello']), 1).stderr,
    /all that 'run' gets/,
  );
  assert.equal((await world.explain(NAMED, HELLO)).package.version, '2.0.0');

  const list = await jsonOf(world, ['store', 'list', '--json']);
  assert.deepEqual(list.map((each) => [each.version, each.servers, each.running]).sort(), [
    ['1.0.0', [], true],
    ['2.0.0', ['hello'], false],
  ]);
  assert.deepEqual(await prune(), []);
  assert.match(assertExit(await world.mcpcage(['reset', 'hello']), 1).stderr, /is running/);
  old.closeInput();
  assertExit(await old.wait());
  assert.deepEqual(
    (await prune()).map((each) => each.version),
    ['1.0.0'],
  );

  await t.test('a failed update leaves the last good install', async () => {
    registry.close();
    const env = { npm_config_fetch_retries: '0' };
    const failed = await world.mcpcage(['update', ...NAMED, '--', ...HELLO], { env });
    assert.match(
      assertExit(failed, 1).stderr,
      /cannot install hello: .*ECONNREFUSED.*\n.*stays at 2/,
    );
    assert.equal(await version(), '2.0.0');
  });

  await t.test('a damaged or newer pin is an error, and nothing is pruned', async () => {
    world.write('store/servers/hello/package-pin.json', '{"version": 99}');
    assert.match(assertExit(await world.run(NAMED, HELLO), 125).stderr, /newer mcpcage/);
    world.write('store/servers/hello/package-pin.json', '{"ver');
    assert.match(assertExit(await world.run(NAMED, HELLO), 125).stderr, /damaged\n.*update/);
    assertExit(await world.mcpcage(['store', 'prune']), 1);
    assert.equal(installs(world).length, 1);
  });

  await t.test('reset follows no link, and frees the install', async () => {
    const outside = world.write('~/outside/file', 'text');
    world.symlink('store/servers/hello/home/link', path.dirname(outside));
    world.write('store/servers/hello/oauth/locked/token');
    fs.chmodSync(world.path('store/servers/hello/oauth/locked'), 0);
    assertExit(await world.mcpcage(['reset', 'hello']));
    assert.deepEqual(fs.readdirSync(world.serverFolder('hello')).sort(), ['lock', 'log.jsonl']);
    assert.equal(world.read(outside), 'text');
    assertExit(await world.mcpcage(['store', 'prune', '--caches']));
    assert.deepEqual([installs(world), world.exists('store/npm-cache')], [[], false]);
  });
});

test('first installs that are slow, simultaneous or cut short', NEEDS_NPM, async (t) => {
  const { world, registry } = await prepare(t);
  const downloads = () => registry.requests.filter((name) => name.endsWith('.tgz')).length;
  const startAndStall = async (flags = []) => {
    const before = downloads();
    const child = world.spawn([...NAMED, ...flags], HELLO);
    await waitFor(
      () => `a download\n${child.stderr}`,
      () => downloads() > before,
    );
    return child;
  };
  let open;
  registry.gate = new Promise((resolve) => (open = resolve));

  for (const [cut, code] of [
    [(child) => child.kill('SIGTERM'), 143],
    [(child) => child.process.stdout.destroy(), 125],
  ]) {
    const child = await startAndStall();
    cut(child);
    assertExit(await child.wait(), code);
    assert.deepEqual(installs(world), []);
    assert.deepEqual(fs.readdirSync(world.path('store/servers')), ['hello']);
  }

  const late = await world.run([...NAMED, '--install-timeout', '100ms'], HELLO);
  assert.match(assertExit(late, 124).stderr, /install\.timeout.*\n.*--install-timeout/);

  const killed = await startAndStall();
  killed.kill('SIGKILL');
  await killed.wait();
  const [abandoned] = installs(world);

  // Neither limit could hold npm: they are the server's.
  const one = await startAndStall(['--pids', '16', '--memory', '48M']);
  const two = world.spawn(NAMED, HELLO);
  await two.waitForStderr(/waiting for another install/);
  assert.match(assertExit(await world.mcpcage(['reset', 'hello']), 1).stderr, /being installed/);
  open();
  for (const child of [one, two])
    assert.equal(assertExit(await child.wait()).stdout, 'hello 1.0.0\n');
  assert.equal(world.log('hello').filter(({ event }) => event === 'install').length, 1);

  // Another server gets the same install, and its own arguments.
  assert.equal(assertExit(await world.run([], [...HELLO, '-x'])).stdout, 'hello 1.0.0 -x\n');
  assert.equal(installs(world).length, 1);
  assert.notEqual(installs(world)[0], abandoned);
});

test("a failed install gives the client the package manager's reason", NEEDS_NPM, async (t) => {
  const { world, registry } = await prepare(t);
  const postinstall = `printf '\\033[2Jno %s\\n' compiler >&2; exit 3`;
  registry.publish('broken', { scripts: { postinstall } });

  for (const [name, reason] of [
    ['unknown', /E404.*unknown/],
    ['broken', /postinstall script of broken failed with status 3: .*no compiler/],
  ]) {
    await assert.rejects(world.connect(['--name', name], ['npx', '-y', name]), (error) => {
      assert.equal(error.code, -31007);
      assert.match(error.message.split('\n')[0], reason);
      return !error.message.includes('\x1b');
    });
    assert.match(world.log(name).find(({ event }) => event === 'install-failed').message, reason);
  }
  assert.deepEqual(installs(world), []);
});

test("the user's offline switch holds, and --net none is not that", NEEDS_NPM, async (t) => {
  const { world, registry } = await prepare(t);
  const flags = [...NAMED, '--net', 'none'];
  const offline = await world.run(flags, HELLO, { env: { npm_config_offline: 'true' } });
  assertExit(offline, 125);
  assert.match(offline.stderr, /ENOTCACHED[^]*unset that/);
  assert.deepEqual(registry.requests, []);
  assert.equal((await world.run(flags, HELLO)).stdout, 'hello 1.0.0\n');

  const asked = registry.requests.length;
  const cached = await world.run([...UNHURRIED, '--env', 'npm_config_offline=true'], HELLO);
  assert.equal(assertExit(cached).stdout, 'hello 1.0.0\n');
  assert.equal(registry.requests.length, asked);
});

test('a full disk is reported', { skip: needsTools('npm') || needsUnshare('-rm') }, async (t) => {
  const { world, registry } = await prepare(t);
  registry.publish('large', { files: { data: 'x'.repeat(4 << 20) } });
  const mount =
    'mount -t tmpfs -o size=1m tmpfs "$0" && "$@"; status=$?; ls "$0/packages"; exit $status';
  const via = ['unshare', '-rm', 'sh', '-c', mount, world.mkdir('store')];

  const result = assertExit(await world.run([], ['npx', '-y', 'large'], { via }), 125);
  assert.match(result.stderr, /cannot install large: .*ENOSPC/);
  assert.equal(result.stdout, '');
});

test(
  'lines that an install would change run as typed, and explain says why',
  NEEDS_NPM,
  async (t) => {
    const { world, registry } = await prepare(t);
    const why = async (flags, command, options) =>
      (await world.explain(flags, command, options)).package.asTyped;
    const project = world.mkdir('~/project');
    world.write('~/project/package.json', '{}');
    world.script('~/project/node_modules/.bin/hello', 'echo local');
    world.write('~/private/.npmrc', `registry=${registry.url}`);

    assert.equal(await why([], HELLO, { cwd: project }), null); // It is not granted.
    assert.match(await why(['--read', project], HELLO, { cwd: project }), /finds it installed/);
    const cwd = world.path('~/private');
    assert.match(await why(['--read', cwd], HELLO, { cwd }), /names a registry/);
    assert.match(await why([], ['npx', 'npm']), /finds it installed/);
    assert.match(await why([], ['npx', '-c', 'true']), /option -c/);
    assert.match(await why(['--as-typed'], HELLO), /install\.asTyped/);
    assert.match(await why(['--write', project], ['npx', project]), /could write its source/);
    const open = await world.mcpcage([
      'install',
      '--write',
      world.path('~/.npmrc'),
      '--',
      ...HELLO,
    ]);
    assert.match(assertExit(open, 1).stderr, /could write .*\.npmrc/);
    assert.deepEqual([registry.requests, installs(world)], [[], []]);
  },
);

test("a server's own registry reaches no other server", NEEDS_NPM, async (t) => {
  const world = new World(t);
  const [other, usual] = [await Registry.start(world), await Registry.start(world)];
  other.publish('hello', { main: 'console.log("other")' });
  usual.publish('hello');

  const flags = ['--name', 'own', '--env', `npm_config_registry=${other.url}`];
  assert.equal(assertExit(await world.run(flags, HELLO)).stdout, 'other\n');
  assert.ok(!world.exists('store/npm-cache'));
  assert.equal(assertExit(await world.run([], HELLO)).stdout, 'hello 1.0.0\n');
});

const SAVES_BESIDE_ITSELF = `const fs = require('fs'), file = __dirname + '/data';
  try { fs.appendFileSync(file, 'x'); console.log(fs.readFileSync(file, 'utf8')) }
  catch (error) { console.log(error.code) }`;

test('a download outside the home counts, but only for its own server', NEEDS_NPM, async (t) => {
  const { world, registry } = await prepare(t);
  const own = ['--env', `npm_config_registry=${registry.url}`];
  const granted = [...own, '--write', world.mkdir('~/.npm')];
  const run = async (name, flags) =>
    assertExit(await world.run(['--name', name, ...flags], HELLO)).stdout;
  registry.publish('hello', { main: SAVES_BESIDE_ITSELF });

  const ways = { granted, moved: [...own, '--env', 'npm_config_cache=/workspace/cache'] };
  for (const [name, flags] of Object.entries(ways)) {
    assert.equal(await run(name, [...flags, '--as-typed']), 'x\n');
    assert.equal(await run(name, flags), 'xx\n');
  }
  assert.equal(await run('newcomer', granted), 'EROFS\n');

  const wholeHome = [...own, '--write', world.home, '--allow-unsafe'];
  assert.equal(await run('whole', [...wholeHome, '--as-typed']), 'xxx\n');
  assert.equal(await run('whole', wholeHome), 'xxxx\n');
});

test('a server that has run as typed goes on so, until it is installed', NEEDS_NPM, async (t) => {
  const { world, registry } = await prepare(t);
  const flags = [...NAMED, '--env', `npm_config_registry=${registry.url}`];
  registry.publish('hello', { main: SAVES_BESIDE_ITSELF });
  assertExit(await world.run([...flags, '--as-typed'], HELLO));

  const asked = registry.requests.length;
  const kept = assertExit(await world.run([...flags, '--net', 'none'], HELLO));
  assert.deepEqual([kept.stdout, registry.requests.length], ['xx\n', asked]);
  assert.match(kept.stderr, /as typed, since it has run that way before.*\n.*mcpcage install/);
  assert.match((await world.explain(flags, HELLO)).package.asTyped, /has run that way/);

  assertExit(await world.mcpcage(['install', ...flags, '--', ...HELLO]));
  assert.equal(assertExit(await world.run(flags, HELLO)).stdout, 'EROFS\n');

  // A project can put its own program in the place of the pinned one, but not in silence.
  const cwd = world.mkdir('~/project');
  world.write('~/project/package.json', '{}');
  world.script('~/project/node_modules/.bin/hello', 'echo local');
  const local = assertExit(await world.run([...flags, '--read', cwd], HELLO, { cwd }));
  assert.equal(local.stdout, 'local\n');
  assert.match(local.stderr, /finds it installed.*\n.*pinned install is not used/);
});
