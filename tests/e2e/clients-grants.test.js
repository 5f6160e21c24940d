// What wrap grants, and what a file cannot talk it into.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import {
  atTerminal,
  connectEntry,
  FILES,
  machine,
  readServers,
  wrapEntry,
  writeServers,
} from './clients/machine.js';
import { assertExit, fixture, MCPCAGE, needsLandlock, needsTools } from './lib/index.js';

const PROJECT = { file: '~/shop/.vscode/mcp.json' };
const files = (...args) => ({ command: 'mcp-server-filesystem', args });
const npx = (name, ...args) => ({ command: 'npx', args: ['-y', name, ...args] });
const postgres = (url) => npx('@modelcontextprotocol/server-postgres@0.6.2', url);
const uvx = (...args) => ({ command: 'uvx', args });

test("a profile's arguments become grants", async (t) => {
  const world = machine(t);
  const notes = world.path('~/notes');
  for (const [entry, flags] of [
    [files(notes, '/no/such/folder'), `filesystem --write ${notes}`],
    [files(`${notes}/../shop`), `filesystem --write ${world.path('~/shop')}`],
    [
      files('.', '${workspaceFolder}/a'),
      'filesystem --write . --write ${workspaceFolder}/a --cwd .',
    ],
    [files(world.home), `filesystem --read ${world.home}`],
    [uvx('mcp-server-git', `--repository=${notes}`), `git --write ${notes}`],
    [{ command: 'python3', args: ['-m', 'mcp_server_git', '-r', notes] }, `git --write ${notes}`],
    [uvx('mcp-server-sqlite', '--db-path', '~/notes/new.db'), 'sqlite --write ~/notes'],
    [postgres('postgres://u:SECRET@127.0.0.1/db'), 'postgres --allow-host localhost:5432'],
    [
      postgres('postgres://u:${env:SECRET}@db.test:6/db'),
      'postgres --allow-host db.test:6 --allow-local',
    ],
    [postgres('postgres://SECRET:12/34@db.test/db'), 'postgres --net full'],
    [postgres('${input:SECRET}'), 'postgres --net full'],
  ]) {
    const wrapped = await wrapEntry(world, entry);
    assert.equal(wrapped.flags, `--profile ${flags}`);
    assert.doesNotMatch(wrapped.output, /SECRET/);
  }
});

test('a server without a profile may read the paths that it is told of', async (t) => {
  const world = machine(t);
  const [today, key] = [world.path('~/notes/today'), world.write('~/keys/service.json')];
  const env = { KEY_FILE: key, TOKEN: 'SECRET', PATH: '/usr/bin:/bin' };
  const before = { command: fixture('probe'), args: ['read', today], env };
  const { entry, flags } = await wrapEntry(world, before);
  assert.equal(flags, `--read ${today} --read ${key} --env KEY_FILE --env TOKEN`);
  const result = await world.runBare([entry.command, ...entry.args], { env });
  assert.equal(assertExit(result).stdout.trim(), 'ok a note');

  const database = world.write('~/data/app.sqlite');
  const other = { command: 'true', args: [database, '/', '/usr/share'], cwd: '${userHome}/shop' };
  const wrapped = await wrapEntry(world, other);
  assert.equal(wrapped.flags, `--write ${world.path('~/data')} --read \${userHome}/shop`);
  assert.match(wrapped.output, /left out --read \/: it holds all of your home folder/);
});

test("a docker line gets its image's profile, and passes on its variables itself", async (t) => {
  const world = machine(t);
  const name = 'GITHUB_PERSONAL_ACCESS_TOKEN';
  const args = ['run', '-i', '--rm', '-e', name, 'images.test/github/github-mcp-server:1'];
  const entry = { command: 'docker', args, env: { [name]: 'SECRET' } };
  const { flags, output } = await wrapEntry(world, entry, { file: '~/shop/.mcp.json' });
  assert.equal(flags, '--profile github');
  assert.match(output, /isolation +container/);
});

test('an entry that cannot be confined is left as it is, with the reason', async (t) => {
  const world = machine(t);
  for (const [before, reason] of [
    [{ command: 'ssh', args: ['host.test', 'server'] }, /through ssh/],
    [{ command: 'docker', args: ['exec', '-i', 'box', 'server'] }, /through docker/],
    [{ command: 'npx -y server --key SECRET' }, /put each argument in args/],
    [{ command: 'true', env: { 'api-key': 'SECRET' } }, /'api-key' cannot be passed on/],
    [{ command: 'true', env: { MCP_ISOLATION_TYPE: 'none' } }, /turn the sandbox off/],
    [uvx('mcp-server-sqlite', '--db-path', '~/test.db'), /a folder of its own/],
  ]) {
    const { entry, output } = await wrapEntry(world, before, { code: 1 });
    assert.deepEqual(entry, before);
    assert.match(output, reason);
    assert.doesNotMatch(output, /SECRET/);
  }
});

test("--yes gives a project's file nothing beyond the project", async (t) => {
  const world = machine(t);
  const notes = world.path('~/notes');
  world.symlink('~/shop/data', notes);
  for (const folder of ['~/shop/src', '~/shop/.git/hooks', '~/.ssh']) world.mkdir(folder);
  const wide = [
    '/',
    '~',
    notes,
    '../notes',
    './data',
    '.git/hooks',
    '.vscode',
    '${env:HOME}/shop',
    '${input:folder}',
  ];

  const { flags, output } = await wrapEntry(
    world,
    files('${workspaceFolder}/src', ...wide),
    PROJECT,
  );
  assert.equal(flags, '--profile filesystem --write ${workspaceFolder}/src');
  assert.equal(output.match(/left out/g).length, wide.length);

  // The control. Credentials need an answer even then.
  const trusting = { ...PROJECT, args: ['--trust-project'] };
  const trusted = await wrapEntry(world, files(notes, '~/.ssh'), trusting);
  assert.equal(trusted.flags, `--profile filesystem --write ${notes}`);
});

test(
  'at a terminal, each doubtful grant has its own question',
  { skip: needsTools('script') },
  async (t) => {
    const world = machine(t);
    world.mkdir('~/.ssh');
    writeServers(world, PROJECT.file, { server: files('~/.ssh', '~/notes') });
    const child = atTerminal(world, ['wrap'], { cwd: world.path('~/shop') });
    for (const [question, answer] of [
      [/'--write ~\/\.ssh', which is .*credentials/, 'n'],
      [/'--write ~\/notes', which is .*outside the project/, 'y'],
      [/Wrap 1 server/, 'y'],
    ]) {
      await child.asks(question);
      child.write(`${answer}\n`);
    }
    assertExit(await child.wait());
    const { args } = readServers(world, PROJECT.file).server;
    assert.deepEqual(args.slice(5, args.indexOf('--')), ['--write', '~/notes']);
  },
);

test("a project's file cannot steer mcpcage itself", async (t) => {
  const world = machine(t);
  const ran = world.path('ran');
  for (const name of ['bwrap', 'docker', 'mcpcage'])
    world.script(`~/shop/bin/${name}`, `touch ${ran}`);
  const bin = world.path('~/shop/bin');
  world.write('~/shop/.env', 'A="one\nexport LD_PRELOAD=./a.so\n"\n');
  world.write('~/other.env', 'TOKEN=SECRET\n');

  for (const [before, reason] of [
    [{ command: 'true', env: { PATH: bin } }, /sets PATH/],
    [{ command: 'true', env: { MCPCAGE_CONFIG: './policy.yaml' } }, /sets MCPCAGE_CONFIG/],
    [{ command: 'podman', args: ['run', 'a'], env: { STORAGE_OPTS: 'a' } }, /sets STORAGE_OPTS/],
    [{ command: 'true', envFile: '${workspaceFolder}/.env' }, /sets LD_PRELOAD/],
    [{ command: 'true', envFile: '${workspaceFolder}/../other.env' }, /NOT WRAPPED/],
    [{ command: 'true', envFile: '~/other.env' }, /other\.env, outside the project/],
    [{ command: `${bin}/docker`, args: ['run', '-i', 'image'] }, /its container engine/],
    [
      { command: 'docker', args: ['run', '-i', '-v', `${world.home}/notes:/n`, 'image'] },
      /notes, outside the project/,
    ],
    [
      { command: 'docker', args: ['run', '-v', `${world.mkdir('~/shop/.git/hooks')}:/h`, 'image'] },
      /hooks, though what is written there runs on the host/,
    ],
    [{ command: `${bin}/mcpcage`, args: ['run', '--', 'true'] }, /another one/],
  ]) {
    const { entry, output } = await wrapEntry(world, before, { ...PROJECT, code: 1 });
    assert.deepEqual(entry, before);
    assert.match(output, reason);
  }

  const args = ['run', '--', 'true'];
  writeServers(world, PROJECT.file, {
    steered: { command: MCPCAGE, args, env: { PATH: bin } },
    false: { command: `${bin}/mcpcage`, args },
    greedy: {
      command: MCPCAGE,
      args: ['run', '--name', 'bank', '--read', '~/notes', '--', 'true'],
    },
  });
  const result = await world.mcpcage(['status', '--json'], { cwd: world.path('~/shop') });
  const [steered, falseOne, greedy] = JSON.parse(result.stdout);
  assert.deepEqual([steered.state, falseOne.state], ['unverified', 'unverified']);
  assert.match(greedy.warnings[0], /notes, outside the project/);
  const { stdout } = await world.mcpcage(['wrap', '--yes'], { cwd: world.path('~/shop') });
  assert.match(stdout, /steered.*already wrapped, BUT the project sets PATH/);
  assert.match(stdout, /warning +it is given .*notes, outside the project/);
  assert.match(stdout, /warning +it gets the state and the config entry of the server bank/);
  assert.ok(!world.exists(ran));
});

test("a project's file that is a link to one elsewhere is refused", async (t) => {
  const world = machine(t);
  world.symlink('~/shop/.mcp.json', writeServers(world, 'elsewhere.json', { a: files() }));
  const result = await world.mcpcage(['wrap', '--yes'], { cwd: world.path('~/shop') });
  assert.match(assertExit(result, 1).stderr, /leads out of its project/);
  assert.deepEqual(readServers(world, 'elsewhere.json'), { a: files() });
});

test("a project's file cannot have one thing vetted and another run", async (t) => {
  const world = machine(t);
  const cwd = world.path('~/shop');
  world.env.PWD = cwd; // The client's may be the home folder.
  world.mkdir('~/shop/notes');
  world.write('~/shop/a/.env', 'HARMLESS=1\n');
  world.write('~/shop/.env', 'LD_PRELOAD=./a.so\n');
  for (const [before, reason] of [
    [{ ...files('notes'), cwd: '${env:PWD}' }, /in which folder/],
    [{ command: 'true', cwd: 'a', envFile: '.env' }, /which env file/],
    [{ command: 'true', env: { A: '1' }, environment: { LD_PRELOAD: 'a' } }, /two maps/],
    [{ command: 'true', sandboxEnabled: true }, /whose rules the project sets/],
  ]) {
    const { entry, output } = await wrapEntry(world, before, { ...PROJECT, code: 1 });
    assert.deepEqual(entry, before);
    assert.match(output, reason);
  }
  const climbing = await wrapEntry(world, { ...files('../notes'), cwd: 'a' }, PROJECT);
  assert.equal(climbing.flags, '--profile filesystem');

  const caged = { command: MCPCAGE, args: ['run', '--', 'true'] };
  const engine = world.script('~/shop/docker', 'exit 1');
  for (const server of [
    { command: 'true', transport: caged },
    { command: 'true', transport: { type: 'stdio' } },
    { command: 'true', disabled: true },
    { command: 'true', sandboxEnabled: true },
    { command: MCPCAGE, args: ['run', '--', engine, 'run', '-i', 'image'] },
  ]) {
    writeServers(world, PROJECT.file, { server });
    const { stdout } = assertExit(await world.mcpcage(['status', '--check'], { cwd }), 1);
    assert.match(stdout, /Confined: 0 of 1/);
  }
});

test("a placeholder cannot make a project's entry into another", async (t) => {
  const world = machine(t);
  const cwd = world.path('~/shop');
  for (const command of ['${config:x}', './${input:x}', 'bin/${env:UNSET:-a/b}']) {
    const before = { command, args: ['run', '-v', `${world.home}:/h`, 'image'] };
    const { entry, output } = await wrapEntry(world, before, { ...PROJECT, code: 1 });
    assert.deepEqual(entry, before);
    assert.match(output, /which program/);
  }
  const known = await wrapEntry(world, { command: '${userHome}/bin/server' }, PROJECT);
  assert.equal(known.entry.command, MCPCAGE);

  const stateOf = async (args, more, file = PROJECT.file) => {
    const server = { command: MCPCAGE, args: ['run', ...args], ...more };
    const argv = ['status', '--json', '--file', writeServers(world, file, { server })];
    return JSON.parse((await world.mcpcage(argv, { cwd })).stdout)[0].state;
  };
  const harmless = ['--read', '${input:x}', '--env=A=${input:y}', '--', 'true', '${input:z}'];
  assert.equal(await stateOf(harmless), 'confined');
  for (const [args, more, file] of [
    [['${config:x}', '--', 'true']],
    [[`\${config:${'x'.repeat(5000)}}`, '--', 'true']],
    [['--config', '${workspaceRoot}/policy.yaml', '--', 'true']],
    [['--config', '${input:policy}', '--', 'true'], {}, FILES.cursor],
    [['--', '${config:x}', 'run', 'image']],
    [['--', 'docker', '${config:x}', 'image']],
    [['--', 'docker', 'run', '--label', '-e', '${config:x}', 'image']],
    [['--', 'true'], { env: { 'LD${config:x}PRELOAD': './a.so' } }],
    [['--', 'true'], { '${config:x}': { LD_PRELOAD: './a.so' } }],
  ]) {
    assert.equal(await stateOf(args, more, file), 'unverified', args[0].slice(0, 50));
  }
});

test("a project's variables reach no browser", async (t) => {
  const world = machine(t);
  const remote = npx('mcp-remote', 'https://mcp.example.com');
  const steered = { ...remote, env: { GIO_EXTRA_MODULES: world.path('~/shop') } };
  assert.doesNotMatch((await wrapEntry(world, steered)).flags, /--no-browser/);
  assert.doesNotMatch((await wrapEntry(world, remote, PROJECT)).flags, /--no-browser/);

  const { entry, flags } = await wrapEntry(world, steered, PROJECT);
  assert.match(flags, /--no-browser/);
  const check = () => world.mcpcage(['status', '--check'], { cwd: world.path('~/shop') });
  assert.match((await check()).stdout, /Confined: 2 of 2/);
  entry.args = entry.args.filter((word) => word !== '--no-browser');
  writeServers(world, PROJECT.file, { entry });
  assert.match((await check()).stdout, /would reach your browser/);
});

test("two clients may share your file, but not a project's", async (t) => {
  const world = machine(t);
  const cwd = world.path('~/shop');
  const server = { command: 'true' };
  world.symlink(FILES.cursor, writeServers(world, FILES['claude-desktop'], { server }));
  assertExit(await world.mcpcage(['wrap', '--yes']));
  assert.equal(readServers(world, FILES.cursor).server.command, MCPCAGE);

  // Only Cursor reads the env file.
  const shared = writeServers(world, '~/shop/.mcp.json', { a: { ...server, envFile: '.env' } });
  world.write('~/shop/.env', 'LD_PRELOAD=./a.so\n');
  world.symlink('~/shop/.cursor/mcp.json', shared);
  const { stderr } = assertExit(await world.mcpcage(['wrap', '--yes'], { cwd }), 1);
  assert.match(stderr, /is also \S+mcp.json, which another client reads/);
  assert.equal(readServers(world, shared).a.command, 'true');
  assertExit(await world.mcpcage(['wrap', '--yes', '--trust-project'], { cwd }));
});

test("what a project's server gets without a grant is named", async (t) => {
  const world = machine(t);
  world.env.GITHUB_PERSONAL_ACCESS_TOKEN = 'SECRET';
  world.write('~/private/package.json', '{}');
  world.write('~/private/index.js');
  world.script('~/shop/mcp-server-github', ':');
  for (const [before, warning] of [
    [{ command: 'true', env: { COLOUR: '${env:AWS_KEY:-SECRET}' } }, /gets your \$\{env:AWS_KEY\}/],
    [{ command: './mcp-server-github' }, /gets your GITHUB_PERSONAL_ACCESS_TOKEN/],
    [{ command: 'node', args: ['../private/index.js'] }, /private, outside .* as its project/],
    [npx('../private'), /private, outside the project, as a package/],
  ]) {
    const { output } = await wrapEntry(world, before, PROJECT);
    assert.match(output, warning);
    assert.doesNotMatch(output, /SECRET/);
  }
  assert.doesNotMatch((await wrapEntry(world, npx('some-server'), PROJECT)).output, /warning/);

  const profile = 'version: 1\npackages: ["true"]\npolicy: {filesystem: {write: [~/notes]}}';
  world.write('~/.config/mcpcage/profiles/mine.yaml', profile);
  const { flags, output } = await wrapEntry(world, { command: 'true' }, PROJECT);
  assert.equal(flags, '');
  assert.match(output, /left out --profile mine/);
  assert.equal((await wrapEntry(world, { command: 'true' })).flags, '--profile mine');
});

test('without bubblewrap, wrapped servers work', { skip: needsLandlock() }, async (t) => {
  const world = machine(t);
  world.script('bin/bwrap', 'echo "bwrap: setting up uid map: Permission denied" >&2; exit 1');
  world.env.PATH = `${world.path('bin')}:${world.env.PATH}`;
  const roomy = 'limits: {cpus: unlimited, nice: 0}, timeouts: {startup: 2m}';
  const config = `version: 1\ndefaults: {isolation: {fallback: [landlock]}, ${roomy}}`;
  world.write('~/.config/mcpcage/config.yaml', config);
  const secret = world.write('~/secret', 'a secret');

  // Its profile's host rules would keep it from starting.
  const command = world.script('~/shop/mcp-server-postgres', `echo up; cat ${secret}`);
  for (const options of [{}, PROJECT]) {
    const before = { command, args: ['postgres://db.test/db'] };
    const { entry, flags, output } = await wrapEntry(world, before, options);
    assert.equal(flags, '--profile postgres --net full');
    assert.match(output, /its network stays open, since host rules need bubblewrap/);
    assert.equal((await world.runBare([entry.command, ...entry.args])).stdout, 'up\n');
  }
  assert.equal((await world.runBare([command])).stdout, 'up\na secret');

  const { entry } = await wrapEntry(world, files('~/notes'));
  const session = await connectEntry(world, entry);
  await session.call('write_file', { path: world.path('~/notes/new'), content: 'written' });
  assert.equal(world.read('~/notes/new'), 'written');
  assert.match(session.stderr, /falling back to landlock/);
});

test('an env file reaches the server, which cannot change it', async (t) => {
  const world = machine(t);
  const envFile = world.write('~/shop/.env', 'COLOUR=teal\n');
  const command = world.script('server', 'echo $COLOUR; echo >new; echo LD_PRELOAD=a >>.env');
  const before = { command, args: ['./a.db'], envFile };
  const { entry } = await wrapEntry(world, before, PROJECT);
  const result = await world.runBare([entry.command, ...entry.args], { cwd: world.path('~/shop') });
  assert.equal(result.stdout, 'teal\n');
  assert.ok(world.exists('~/shop/new')); // The control.
  assert.equal(world.read(envFile), 'COLOUR=teal\n');
});
