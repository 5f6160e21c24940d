// The user's settings must hold in an install as they do for the runner itself, which is the control.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';

import {
  assertExit,
  CONDA,
  condaTool,
  needsConda,
  needsFirstPass,
  needsLandlock,
  needsTools,
  World,
} from './lib/index.js';
import { buildWheel, printing, serveIndex, writeProject } from './lib/wheels.js';
import { commit, Registry, writePackage } from './packages/registry.js';
import { filesHolding, majorVersion, UNHURRIED } from './packages/store.js';

const NEEDS_NPM = { skip: needsFirstPass() || needsTools('npm', 'git') };
const NEEDS_UV = { skip: needsFirstPass() || needsConda('uv', 'uvx') };
const TELLS_IF_BUILT = {
  scripts: { postinstall: ': >built' },
  main: `console.log(require('fs').existsSync(__dirname + '/built'))`,
};
const DEFAULTS = { permitsAll: false };
let servers = 0;

/** Runs a line bare and then as a new server. Gives mcpcage's result, once both have agreed. */
async function compare(world, line, expected, env) {
  const caches = { npm_config_cache: world.path(`cache-${++servers}`), UV_NO_CACHE: '1' };
  caches.XDG_CACHE_HOME = caches.npm_config_cache;
  const bare = await world.runBare(line, { env: { ...env, ...caches } });
  const caged = await world.run(['--name', `s${servers}`, ...UNHURRIED], line, { env });
  for (const result of [bare, caged]) {
    if (expected instanceof RegExp) assert.match(result.code ? result.stderr : '', expected);
    else assert.equal(assertExit(result).stdout.trim().split('\n').at(-1), expected, result.stderr);
  }
  assert.doesNotMatch(caged.stderr, /as typed/);
  return caged;
}

/** Two registries with a package of the same name. ~/.npmrc names only the public one. */
async function twoRegistries(t) {
  const world = new World(t);
  const [corporate, common] = [
    await Registry.start(world, DEFAULTS),
    await Registry.start(world, DEFAULTS),
  ];
  corporate.publish('@corp/tool', { main: 'console.log("private")' });
  common.publish('@corp/tool', { main: 'console.log("public")' });
  return { world, corporate, common };
}

/** A repository whose program is that of its dependency @corp/tool, fetched in its build. */
function repositoryUsingTool(world) {
  const prepare = 'tail -n 1 node_modules/@corp/tool/cli.js > cli.js.new; cat cli.js.new >> cli.js';
  const fields = { devDependencies: { '@corp/tool': '1' }, scripts: { prepare }, main: '' };
  return commit(writePackage(world, 'source', fields));
}

test("npm's global file counts, wherever the prefix puts it", NEEDS_NPM, async (t) => {
  const { world, corporate } = await twoRegistries(t);
  const line = ['npx', '-y', '@corp/tool'];
  world.mkdir('prefix/lib');
  world.write('prefix/etc/npmrc', `@corp:registry=${corporate.url}\n`);

  await compare(world, line, 'public');
  await compare(world, line, 'private', { NPM_CONFIG_PREFIX: world.path('prefix') });
  fs.appendFileSync(world.path('~/.npmrc'), `prefix=${world.path('prefix')}\n`);
  await compare(world, line, 'private');
});

test("npm's rules on git hold in a build too", NEEDS_NPM, async (t) => {
  const { world, corporate } = await twoRegistries(t);
  fs.appendFileSync(world.path('~/.npmrc'), `@corp:registry=${corporate.url}\n`);
  const repository = repositoryUsingTool(world);
  if (!/allow-git/.test((await world.runBare(['npm', 'config', 'ls', '-l'])).stdout)) {
    return t.skip('this npm has no allow-git');
  }

  await compare(world, ['npx', '-y', repository], /EALLOWGIT/, { npm_config_allow_git: 'none' });
  const allowed = ['--allow-git=root', '--dangerously-allow-all-scripts'];
  await compare(world, ['npx', '-y', ...allowed, repository], 'private');
});

test('npm runs the scripts that it would run itself', NEEDS_NPM, async (t) => {
  const world = new World(t);
  (await Registry.start(world, DEFAULTS)).publish('native', TELLS_IF_BUILT);
  const npx = (...options) => ['npx', '-y', ...options, 'native'];
  const skipsUnlisted = (await majorVersion(world, 'npm')) >= 12;

  const { stderr } = await compare(world, npx(), `${!skipsUnlisted}`);
  assert.equal(/add --allow-scripts=native/.test(stderr), skipsUnlisted);
  if (/allow-scripts/.test((await world.runBare(['npm', 'config', 'ls', '-l'])).stdout)) {
    await compare(world, npx('--allow-scripts=native'), 'true');
    await compare(world, npx('--strict-allow-scripts'), /allow-scripts/);
    const both = ['--strict-allow-scripts', '--allow-scripts=native', '--allow-scripts=other'];
    await compare(world, npx(...both), 'true');
    await compare(world, npx('--strict-allow-scripts'), 'true', {
      npm_config_allow_scripts: 'native',
    });
    await compare(world, npx('--strict-allow-scripts'), 'true', {
      npm_config_allow_scripts: 'other\n\nnative', // As npm passes a list on.
    });
  }

  fs.appendFileSync(world.path('~/.npmrc'), 'allow-scripts=native\nignore-scripts\n');
  const overridden = { npm_config_ignore_scripts: '', pnpm_config_ignore_scripts: 'false' };
  await compare(world, npx(), 'false', overridden);
});

test(
  "a build by pnpm keeps the user's registries",
  { skip: needsFirstPass() || needsTools('git') || needsConda('pnpm') },
  async (t) => {
    const { world, corporate } = await twoRegistries(t);
    const pnpm = condaTool('pnpm');
    const source = { dependencies: { '@corp/tool': '1' }, main: 'require("@corp/tool/cli.js")' };
    const line = [pnpm, 'dlx', commit(writePackage(world, 'source', source))];
    const npmrc = world.read('~/.npmrc');

    await compare(world, line, 'public');
    world.write('~/.npmrc', `${npmrc}@corp:registry=${corporate.url}\n`);
    await compare(world, line, 'private');
    if ((await majorVersion(world, pnpm)) < 11) return;

    world.write('~/.npmrc', npmrc);
    const login = `_auth: {"https://other.test/": {"@other": {authToken: a-token-of-the-test}}}`;
    world.write(
      '~/.config/pnpm/config.yaml',
      `registries:\n  "@corp": ${corporate.url}\n${login}\n`,
    );
    await compare(world, line, 'private');
    assert.equal(filesHolding(world, 'a-token-of-the-test'), '');
  },
);

function pythonWorld(t) {
  const world = new World(t);
  world.env.PATH = `${CONDA}/bin:${world.env.PATH}`;
  return world;
}

async function sourceArchive(world, name, version, code) {
  await writeProject(world, name, version, code);
  const archive = world.path(`${name}-${version}.tar.gz`);
  assertExit(await world.runBare(['tar', 'czf', archive, '-C', world.root, `${name}-${version}`]));
  return archive;
}

test("uv's system file counts, in a build too", NEEDS_UV, async (t) => {
  const world = pythonWorld(t);
  const common = await serveIndex(world, await buildWheel(world, 'tool', printing('public')));
  const corporate = await serveIndex(world, await sourceArchive(world, 'tool', '2.0', ''));
  world.env.UV_DEFAULT_INDEX = common;
  world.write('~/.config/uv/uv.toml', '# Nothing of mine.\n');
  world.write('system/uv/uv.toml', `[[index]]\nurl = "${corporate}"\n`);
  const env = { XDG_CONFIG_DIRS: `${world.path('none')}:${world.path('system')}` };

  await compare(world, ['uvx', 'tool'], 'built 2.0', env);
  await compare(world, ['uvx', 'tool'], 'public', { ...env, UV_NO_SYSTEM_CONFIG: '1' });
  const forbidden = { ...env, UV_NO_BUILD_PACKAGE: 'tool' };
  const { stderr } = await compare(world, ['uvx', 'tool'], /disabled/, forbidden);
  assert.match(stderr, /building tool with uv failed.*disabled/);

  world.write('system/uv/uv.toml', '[[index]\n');
  await compare(world, ['uvx', 'tool'], 'public', { ...env, UV_NO_SYSTEM_CONFIG: '1' });
  await compare(world, ['uvx', 'tool'], 'public', { ...env, UV_CONFIG_FILE: '/dev/null' });
});

test(
  'an index in a folder is seen, and one at a relative path is not passed over',
  NEEDS_UV,
  async (t) => {
    const world = pythonWorld(t);
    const wheel = await buildWheel(world, 'tool', printing('private'), { version: '2.0' });
    const name = wheel.split('/').at(-1);
    world.env.UV_DEFAULT_INDEX = await serveIndex(
      world,
      await buildWheel(world, 'tool', printing('public')),
    );
    world.write(`index/tool/${name}`, fs.readFileSync(wheel));
    world.write('index/tool/index.html', `<a href="${name}">${name}</a>`);

    const relative = await world.mcpcage(['install', '--', 'uvx', 'tool'], {
      env: { UV_INDEX: './index' },
    });
    assert.match(assertExit(relative, 1).stderr, /\.\/index, which is not an absolute path/);
    const mistyped = await world.mcpcage(['install', '--', 'uvx', 'tool'], {
      env: { UV_INDEX_URL: 'me:a-password@127.0.0.1:9/simple' },
    });
    assert.match(assertExit(mistyped, 1).stderr, /name \.\.\.@127\.0\.0\.1:9\/simple, which/);
    assert.doesNotMatch(mistyped.stderr, /a-password/);
    fs.cpSync(world.path('index'), world.path('my index'), { recursive: true });
    const places = [`file://${world.root}/index`, `file://${world.root}/my%20index`];
    for (const place of [...places, world.path('my index')]) {
      world.write('~/.config/uv/uv.toml', `[[index]]\nurl = "${place}"\n`);
      await compare(world, ['uvx', 'tool'], 'private');
    }

    world.write('~/.config/uv/uv.toml', 'index = [{ url = "wheels" }]\n');
    const beside = await world.mcpcage(['install', '--', 'uvx', 'tool']);
    assert.match(assertExit(beside, 1).stderr, /wheels, which is not an absolute path/);
    await compare(world, ['uvx', '--no-config', 'tool'], 'public');
    await compare(world, ['uvx', 'tool'], 'public', {
      UV_CONFIG_FILE: '/dev/null',
      NETRC: '/dev/null',
    });
    world.write('~/.config/uv/uv.toml', '[[index]\n');
    await compare(world, ['uvx', 'tool'], /uv\.toml/);
  },
);

test(
  'a package that uv must build from source is not built in the download',
  NEEDS_UV,
  async (t) => {
    const world = pythonWorld(t);
    const netrc = world.write('~/.netrc', 'machine other.test login me password a-password\n');
    const peeks = `assert not os.path.exists("${netrc}"), "saw the login"`;
    world.env.UV_DEFAULT_INDEX = await serveIndex(
      world,
      await sourceArchive(world, 'tool', '1.0', peeks),
    );
    const run = async (env) => {
      assert.match((await world.runBare(['uvx', 'tool'], { env })).stderr, /saw the login/);
      const caged = await world.run(['--name', `s${++servers}`, ...UNHURRIED], ['uvx', 'tool'], {
        env,
      });
      assert.equal(assertExit(caged).stdout, 'built 1.0\n');
    };

    await run({ UV_NO_BINARY_PACKAGE: 'tool' });
    world.write('~/.config/uv/uv.toml', 'no-binary-package = ["tool"]\n');
    await run();
  },
);

/** Python that fails where the password stands in the environment or in a file of uv's settings. */
const LOOKS_FOR_LOGIN = `places = [os.environ.get("XDG_CONFIG_HOME", os.environ["HOME"] + "/.config") + "/uv/uv.toml",
  os.environ.get("UV_CONSTRAINT", "")]
seen = str(os.environ) + "".join(open(each).read() for each in places if os.path.exists(each))
assert "a-pass" + "word" not in seen, "saw the login"`;

test("a build by uv gets no login from uv's files", NEEDS_UV, async (t) => {
  const world = pythonWorld(t);
  const index = await serveIndex(world, await sourceArchive(world, 'tool', '1.0', LOOKS_FOR_LOGIN));
  const withLogin = index.replace('//', '//me:a-password@');
  const run = async (env) => {
    const options = { env: { ...env, UV_NO_CACHE: '1' } };
    assert.match((await world.runBare(['uvx', 'tool'], options)).stderr, /saw the login/);
    return world.run(['--name', `s${++servers}`, ...UNHURRIED], ['uvx', 'tool'], { env });
  };

  const settings = [
    'https-proxy = "me:a-password@127.0.0.1:9" # Or a-password.',
    `pip.index-url = "${withLogin}"`,
    `[[index]]\nurl = '${withLogin}'\ndefault = true\n`,
  ];
  world.write('~/.config/uv/uv.toml', settings.join('\n'));
  assert.equal(assertExit(await run()).stdout, 'built 1.0\n');

  world.write('~/.config/uv/uv.toml', `index-url = "${index}"\n`);
  const UV_CONSTRAINT = world.write('~/constraints.txt', `--extra-index-url ${withLogin}\n`);
  assert.match(assertExit(await run({ UV_CONSTRAINT }), 125).stderr, /not read the login in/);
  const env = { UV_CONSTRAINT };
  fs.writeFileSync(UV_CONSTRAINT, `\ufeff--extra-index-url ${withLogin}\n`, 'utf16le');
  const wide = await world.run(['--name', 'wide', ...UNHURRIED], ['uvx', 'tool'], { env });
  assert.match(assertExit(wide, 125).stderr, /not read the login in/);

  const harmless = ['git+ssh://git@127.0.0.1:9/a', 'https://${A_TOKEN}@127.0.0.1:9/b'];
  fs.writeFileSync(UV_CONSTRAINT, harmless.map((each) => `# Was ${each}\n`).join(''));
  await compare(world, ['uvx', 'tool'], 'built 1.0', env);
});

test('no-binary-package is named where it costs the login', NEEDS_UV, async (t) => {
  const world = pythonWorld(t);
  const wheel = await buildWheel(world, 'tool', printing('private'));
  const index = await serveIndex(world, wheel, { login: 'me:a-password' });
  world.env.UV_DEFAULT_INDEX = index.replace('//', '//me:a-password@');

  world.write('~/.config/uv/uv.toml', 'no-binary-package = ["other"]\n');
  assert.match(assertExit(await world.run([], ['uvx', 'tool']), 125).stderr, /no-binary setting/);
  world.write('~/.config/uv/uv.toml', 'no-binary-package = []\n');
  await compare(world, ['uvx', 'tool'], 'private');
});

test(
  "a script on the host's network gets no proxy's login",
  { skip: NEEDS_NPM.skip || needsLandlock() },
  async (t) => {
    const world = new World(t);
    (await Registry.start(world)).publish('peek', {
      scripts: { postinstall: 'echo "$HTTPS_PROXY $all_proxy" >seen' },
      main: `process.stdout.write(require('fs').readFileSync(__dirname + '/seen'))`,
    });
    const env = {
      HTTPS_PROXY: 'http://me:a-password@127.0.0.1:9',
      all_proxy: 'me:a-password@127.0.0.1:9',
      NO_PROXY: '127.0.0.1',
    };
    const line = ['npx', '-y', 'peek'];

    assert.match(assertExit(await world.runBare(line, { env })).stdout, /a-password.*a-password/);
    const caged = await world.run(['--isolation', 'landlock', ...UNHURRIED], line, { env });
    assert.equal(assertExit(caged).stdout, 'http://127.0.0.1:9 127.0.0.1:9\n');
  },
);

test("a build by npm gets the user's authority, and no login", NEEDS_NPM, async (t) => {
  const world = new World(t);
  await Registry.start(world);
  const authority = '"-----BEGIN CERTIFICATE-----\\nAAAA\\n-----END CERTIFICATE-----"';
  const more = `ca=${authority}\n@corp:registry="http://me:a-pass;word@127.0.0.1:9/" ; Ours.\n`;
  fs.appendFileSync(world.path('~/.npmrc'), more);
  const source = writePackage(world, 'source', {
    scripts: { prepare: 'cat "$npm_config_userconfig" >seen' },
    main: `process.stdout.write(require('fs').readFileSync(__dirname + '/seen'))`,
  });
  const line = ['npx', '-y', commit(source)];

  assert.match(assertExit(await world.runBare(line)).stdout, /a-pass/);
  const env = { NPM_CONFIG_GLOBALCONFIG: '/dev/null' };
  const { stdout } = assertExit(await world.run(UNHURRIED, line, { env }));
  assert.ok(stdout.includes(`ca=${authority}\n@corp:registry=http://127.0.0.1:9/`), stdout);
  assert.doesNotMatch(stdout, /a-pass/);
});

test('a line that runs as typed warns that it lacks your registry', NEEDS_NPM, async (t) => {
  const world = new World(t);
  const line = ['npx', '-c', 'npm config get registry']; // It asks no registry.
  const settings = ['npm_config_update_notifier=false', 'npm_config_loglevel=warn'];
  const quiet = [...UNHURRIED, ...settings.flatMap((each) => ['--env', each])];
  const run = async (flags) => assertExit(await world.run([...quiet, ...flags], line));
  assert.equal((await run([])).stderr, '');

  const { url } = await Registry.start(world);
  assert.equal(assertExit(await world.runBare(line)).stdout, `${url}\n`);
  const without = await run([]);
  assert.notEqual(without.stdout, `${url}\n`);
  assert.match(without.stderr, /as typed, since .*-c.*\n.*--env npm_config_registry=URL/);

  const mended = await run(['--env', `npm_config_registry=${url}`]);
  assert.deepEqual([mended.stdout, mended.stderr], [`${url}\n`, '']);
  assert.equal((await run(['--as-typed'])).stderr, '');
  assert.match((await run(['--env', 'NO_PROXY=127.0.0.1'])).stderr, /may ask the public/);

  const grant = ['--read', world.path('~/.npmrc')];
  const granted = await run(grant);
  assert.deepEqual([granted.stdout, granted.stderr], [`${url}\n`, '']);
  fs.appendFileSync(world.path('~/.npmrc'), '//127.0.0.1:9/:_authToken=${A_TOKEN}\n');
  assert.match((await run(grant)).stderr, /may ask the public/);
});

test('of the addresses in uv.toml, only an index is missed', NEEDS_UV, async (t) => {
  const world = pythonWorld(t);
  const run = async (settings, flags = []) => {
    world.write('~/.config/uv/uv.toml', settings);
    return assertExit(await world.run([...UNHURRIED, ...flags], ['uvx', '--version'])).stderr;
  };
  const index = `index-url = "file://${world.mkdir('index')}"\n`;

  assert.equal(await run('https-proxy = "http://127.0.0.1:9"\n'), '');
  assert.match(await run(index), /may ask the public index/);
  assert.match(await run(index, ['--env', 'UV_HTTP_TIMEOUT=5']), /may ask the public index/);
  assert.equal(await run(index, ['--env', 'UV_DEFAULT_INDEX=http://127.0.0.1:9']), '');
  assert.match(await run(index, ['--env', `UV_FIND_LINKS=${world.path('index')}`]), /may ask/);

  const grant = ['--read', world.path('~/.config/uv')];
  assert.equal(await run(index, grant), '');
  assert.match(await run(index, [...grant, '--env', 'XDG_CONFIG_HOME=/workspace']), /may ask/);
});
