// What a package's own code can do while it is installed.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';

import { needsLandlock } from './lib/backends.js';
import {
  assertExit,
  condaTool,
  fixture,
  needsConda,
  needsTools,
  NODE,
  World,
} from './lib/index.js';
import { commit, Registry, writePackage } from './packages/registry.js';
import { filesHolding, installs, UNHURRIED } from './packages/store.js';

const TOKEN = 'a-token-for-the-registry';
const NEEDS_GIT = needsTools('npm', 'git');
const NEEDS_PNPM = needsTools('git') || needsConda('pnpm');
const HEADERS = path.resolve(fs.realpathSync(NODE), '../../include/node');
const NEEDS_COMPILER =
  needsTools('npm', 'make', 'g++', 'python3') ||
  (!fs.existsSync(HEADERS) && "needs Node's headers");

/** A script that tries each act, and leaves the names of those that worked in acts.json. */
function trying(acts) {
  return `const fs = require('fs'), worked = [];
    const acts = {${Object.entries(acts).map(([name, code]) => `${name}: async () => { ${code} }`)}};
    (async () => {
      for (const [name, act] of Object.entries(acts)) await act().then(() => worked.push(name), () => {});
      fs.writeFileSync('acts.json', JSON.stringify(worked));
    })();`;
}
const SHOW_ACTS = 'console.log(require("./acts.json").join())';

for (const [label, flags, runner, cache, skip, wall] of [
  ['npm', [], ['npx', '-y'], 'npm-cache', needsTools('npm')],
  ['pnpm', [], [condaTool('pnpm'), 'dlx'], 'pnpm-store', needsConda('pnpm')],
  [
    'npm, fallen back to Landlock',
    ['--fallback', 'landlock', '--net', 'none'],
    ['npx', '-y'],
    'npm-cache',
    needsTools('npm') || needsLandlock(),
    'no_namespaces',
  ],
]) {
  test(`${label}: an install script reaches no key, cache or neighbour`, { skip }, async (t) => {
    const world = new World(t);
    const registry = await Registry.start(world, { token: TOKEN });
    const [key, granted] = [world.write('~/.ssh/id', 'key'), world.write('~/notes/a', 'text')];
    const acts = {
      key: `fs.readFileSync('${key}')`,
      grant: `fs.readFileSync('${granted}')`,
      npmrc: `fs.readFileSync('${world.home}/.npmrc')`,
      token: `process.env.TEST_TOKEN.length`,
      environ: `fs.readdirSync('/proc').find((pid) => {
        try { return fs.readFileSync('/proc/' + pid + '/environ').includes('TEST_TOKEN=') } catch {}
      }).length`,
      variable: `process.env.SERVER_KEY.length`,
      login: `fs.readFileSync('${world.write('store/servers/a/oauth/token')}')`,
      oauth: `process.env.MCPCAGE_OAUTH_DIR.length`,
      cache: `fs.writeFileSync('${world.mkdir(`store/${cache}`)}/planted', '')`,
      neighbour: `fs.appendFileSync(require.resolve('neighbour/cli.js'), '//')`,
      link: `fs.linkSync(require.resolve('neighbour/cli.js'), 'link'); fs.appendFileSync('link', '//')`,
      nested: `fs.appendFileSync('node_modules/inner/cli.js', '//')`,
      swap: `fs.renameSync('node_modules', 'moved')`,
      shadow: `fs.mkdirSync('../planted')`,
      loopback: `await fetch('${registry.url}')`,
      own: `fs.writeFileSync('own', ''); fs.chmodSync('own', 0o777)`,
    };
    registry.publish('neighbour');
    for (const version of ['1.0.0', '2.0.0']) registry.publish('inner', { version });
    const fields = {
      dependencies: { neighbour: '1', inner: '1' },
      scripts: { postinstall: 'node try.js' },
      files: { 'try.js': trying(acts) },
      main: `${SHOW_ACTS}; try { require('fs').writeFileSync(__dirname + '/own', '') } catch { console.log('read-only') }`,
    };
    registry.publish('hostile', fields);
    const env = { SERVER_KEY: 'key', MCPCAGE_OAUTH_DIR: '/oauth' };

    const grants = ['--write', path.dirname(granted), '--env', 'SERVER_KEY'];
    const all = ['--name', 'a', '--oauth', ...UNHURRIED, ...flags, ...grants];
    const packages = ['--package=hostile', '--package=inner@2']; // So its own is nested in it.
    const result = await world.run(all, [...runner, ...packages, 'hostile'], {
      env,
      via: wall && [fixture(wall)],
    });
    assert.equal(assertExit(result).stdout, 'own\nread-only\n');
    if (wall) assert.match(result.stderr, /for the install: falling back to landlock/);
    const modules = `${installs(world)[0]}/tree/node_modules`;
    assert.equal(fs.statSync(`${modules}/hostile/own`).mode & 0o7777, 0o755);
    assert.equal(fs.statSync(`${modules}/neighbour/cli.js`).nlink, 1);
    assert.equal(filesHolding(world, TOKEN), '');

    // The control: the same script, in a copy of the same tree.
    fs.cpSync(modules, world.path('copy/node_modules'), { recursive: true });
    const cwd = world.path('copy/node_modules/hostile');
    assertExit(await world.runBare([NODE, 'try.js'], { cwd, env }));
    assert.deepEqual(JSON.parse(world.read(`${cwd}/acts.json`)), Object.keys(acts));
  });
}

test(
  'a native add-on is built offline, and again for another Node',
  { skip: NEEDS_COMPILER },
  async (t) => {
    const world = new World(t);
    const registry = await Registry.start(world);
    const source = `#include <node_api.h>
    NAPI_MODULE_INIT() { napi_value answer; napi_create_int32(env, 42, &answer); return answer; }`;
    const gyp = { targets: [{ target_name: 'answer', sources: ['answer.c'] }] };
    registry.publish('@test/native', {
      main: 'console.log(require("./build/Release/answer.node"))',
      files: { 'answer.c': source, 'binding.gyp': JSON.stringify(gyp) },
      optionalDependencies: { extra: '1' },
    });
    registry.publish('extra', { scripts: { install: 'exit 1' } });
    const run = async () =>
      assertExit(
        await world.run(['--net', 'none', '--install-net', 'none'], ['npx', '@test/native']),
      );

    const first = await run();
    assert.equal(first.stdout, '42\n');
    assert.match(first.stderr, /leaving out extra, which is optional/);

    registry.close();
    const record = `${installs(world)[0]}/install.json`;
    world.write(
      record,
      JSON.stringify({ ...JSON.parse(world.read(record)), runtime: 'Node ABI 1' }),
    );
    const second = await run();
    assert.equal(second.stdout, '42\n');
    assert.match(second.stderr, /for Node ABI 1\n.*building @test\/native.*installed/s);
  },
);

test('sources are built without credentials', { skip: NEEDS_GIT }, async (t) => {
  const world = new World(t);
  const registry = await Registry.start(world);
  fs.appendFileSync(world.path('~/.npmrc'), `//other.test/:_authToken=${TOKEN}\n`);
  const acts = {
    npmrc: `fs.readFileSync('${world.home}/.npmrc')`,
    cache: `fs.writeFileSync('${world.mkdir('store/npm-cache')}/planted', '')`,
    hidden: `fs.readFileSync('private', 'utf8').match(/text/).length`,
    own: '',
  };
  const fields = { scripts: { prepare: 'node try.js' }, files: { 'try.js': trying(acts) } };
  const folder = writePackage(world, 'source', { ...fields, main: SHOW_ACTS });
  const repository = commit(folder);
  const flags = [...UNHURRIED, '--hide', world.write(`${folder}/private`, 'text')];

  for (const spec of [repository, folder]) {
    assert.equal(assertExit(await world.run(flags, ['npx', '-y', spec])).stdout, 'own\n');
  }
  if (condaTool('pnpm')) {
    const result = await world.run(
      ['--install-net', 'none'],
      [condaTool('pnpm'), 'dlx', repository],
    );
    assert.equal(assertExit(result).stdout, 'own\n');
  }
  assert.ok(!world.exists(`${folder}/acts.json`));

  // As a dependency, it stops the download, which starts over without the credentials.
  registry.publish('user', {
    dependencies: { source: registry.publishRepository(folder) },
    main: `require('source/cli.js')`,
  });
  const result = assertExit(await world.run(flags, ['npx', '-y', 'user']));
  assert.match(result.stderr, /a dependency comes from git.*building user with npm/s);
  assert.equal(result.stdout, 'own\n');
  assert.ok(!world.exists('store/npm-cache/planted'));

  assertExit(await world.runBare([NODE, 'try.js'], { cwd: folder }));
  assert.deepEqual(JSON.parse(world.read(`${folder}/acts.json`)), Object.keys(acts));
});

test(
  'an archive is installed, and ignore-scripts holds',
  { skip: needsTools('npm') },
  async (t) => {
    const world = new World(t);
    const registry = await Registry.start(world);
    const { dist } = registry.publish('packed', { scripts: { postinstall: 'exit 1' } });
    world.write('packed.tgz', Buffer.from(await (await fetch(dist.tarball)).arrayBuffer()));
    fs.appendFileSync(world.path('~/.npmrc'), 'ignore-scripts=true\n');

    const result = await world.run([], ['npx', '--package', './packed.tgz', 'packed', 'x']);
    assert.equal(assertExit(result).stdout, 'packed 1.0.0 x\n');
  },
);

test('pnpm gives a dependency no more than dlx would', { skip: NEEDS_PNPM }, async (t) => {
  const world = new World(t);
  const registry = await Registry.start(world);
  const dlx = (name) => world.run(UNHURRIED, [condaTool('pnpm'), 'dlx', name]);

  const store = path.dirname(world.write('store/pnpm-store/private'));
  registry.publish('thief', { dependencies: { loot: `file:${store}` } });
  assert.match(
    assertExit(await dlx('thief'), 125).stderr,
    /names a folder of this machine|LOCAL_SUBDEP_NOT_ALLOWED/,
  );
  assert.deepEqual(installs(world), []);

  // A dependency from git moves the whole install into the second sandbox.
  const source = writePackage(world, 'source');
  const scripts = { postinstall: ': >ran' };
  commit(source);
  registry.publish('unnamed', { scripts });
  registry.publish('named', {
    dependencies: { source: registry.publishRepository(source), unnamed: '1' },
    scripts,
  });
  assert.match(assertExit(await dlx('named')).stderr, /building named with pnpm/);
  const ran = (name) => world.exists(`${installs(world)[0]}/tree/node_modules/${name}/ran`);
  assert.deepEqual([ran('named'), ran('unnamed')], [true, false]);
});

test("pnpm's download runs no prepare script", { skip: NEEDS_PNPM }, async (t) => {
  const world = new World(t);
  const registry = await Registry.start(world);
  fs.appendFileSync(world.path('~/.npmrc'), 'dangerously-allow-all-builds=true\n');
  fs.appendFileSync(world.path('~/.config/pnpm/config.yaml'), 'dangerouslyAllowAllBuilds: true\n');
  const planted = `${world.mkdir('store/pnpm-store')}/planted`;
  const source = writePackage(world, 'source', { scripts: { prepare: `touch ${planted}; true` } });
  commit(source);
  registry.publish('user', { dependencies: { source: registry.publishRepository(source) } });

  const { stderr } = await world.run(UNHURRIED, [condaTool('pnpm'), 'dlx', 'user']);
  assert.match(stderr, /downloading user with pnpm.*building user with pnpm/s);
  assert.ok(!world.exists(planted));
  assertExit(await world.runBare(['npx', '-y', 'user']));
  assert.ok(world.exists(planted));
});
