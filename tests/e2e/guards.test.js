// What stays hidden or read-only inside a grant, and the grants that are refused as unsafe.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import net from 'node:net';
import { test } from 'node:test';

import {
  assertExit,
  backend,
  BUILD,
  denied,
  listen,
  needsOrdinaryUser,
  needsPrivateMounts,
  needsRoot,
  needsTools,
  testOnce,
  waitFor,
  withoutGaps,
  withPrivateMounts,
  World,
} from './lib/index.js';

const shell = (script) => ['sh', '-c', script];

function repository(world, folder) {
  world.write(`${folder}/.git/HEAD`, 'ref: refs/heads/main\n');
  world.write(`${folder}/.git/config`, '[core]\n');
  world.mkdir(`${folder}/.git/hooks`);
  return world.path(folder);
}

test('credentials in a grant are hidden unless granted by name', async (t) => {
  const world = new World(t);
  const flags = ['--write', world.mkdir('work')];

  for (const name of ['.ssh/key', 'a/b/c/.aws/credentials', '.kube/config', 'x/.netrc']) {
    const file = world.write(`work/${name}`, 'secret');
    assert.equal(await world.probeBare(['read', file]), 'ok secret');
    assert.match(await world.probe(flags, ['read', file]), /^(ENOENT|EACCES)$/);
    assert.match(await world.probe(flags, ['write', file, 'x']), /^(EROFS|EACCES)$/);
    assert.equal(await world.probe([...flags, '--read', file], ['read', file]), 'ok secret');
  }

  const other = world.write('work/.ssh/known_hosts');
  const key = world.path('work/.ssh/key');
  assert.equal(await world.probe([...flags, '--read', other], ['read', key]), denied('ENOENT'));
  assert.equal(await world.probe([...flags, '--read', 'work/.ssh'], ['read', key]), 'ok secret');
});

test("the home folder's credentials are hidden wherever their links lead", async (t) => {
  const world = new World(t);
  const key = world.write('~/dotfiles/ssh/key', 'secret');
  const token = world.write('~/.config/gh/hosts.yml', 'secret');
  world.symlink('~/.ssh', 'dotfiles/ssh');
  const flags = ['--read', world.path('~/dotfiles'), '--read', world.path('~/.config')];

  for (const file of [key, token]) {
    assert.equal(await world.probeBare(['read', file]), 'ok secret');
    assert.equal(await world.probe(flags, ['read', file]), denied('ENOENT'));
  }
});

testOnce('that holds for a link in a folder that a server could write, too', async (t) => {
  const world = new World(t);
  const read = ['read', world.write('~/dotfiles/gh/hosts.yml', 'secret')];
  const flags = ['--read', world.path('~/dotfiles'), '--write', world.mkdir('~/.config')];

  assert.equal(await world.probe(flags, read), 'ok secret');
  world.symlink('~/.config/gh', '../dotfiles/gh');
  world.symlink('~/.config/op', '/usr/lib');
  assert.equal(await world.probe(flags, read), 'ENOENT');
  assertExit(await world.run(flags, ['true']));
});

testOnce("--hide refuses a path in the server's own folders, which it cannot hide", async (t) => {
  const world = new World(t);
  const file = world.write('store/servers/a/workspace/notes');

  const result = await world.run(['--name', 'a', '--hide', file], ['true']);
  assert.match(assertExit(result, 125).stderr, /the sandbox's own/);
  assertExit(await world.run(['--name', 'b', '--hide', file], ['true']));
});

test('--hide beats every grant', async (t) => {
  const world = new World(t);
  const file = world.write('work/private/a', 'secret');
  const grants = ['--write', 'work', '--read', file];

  assert.equal(await world.probe(grants, ['read', file]), 'ok secret');
  assert.equal(
    await world.probe([...grants, '--hide', 'work/private'], ['read', file]),
    denied('ENOENT'),
  );
  assert.equal(await world.probe([...grants, '--hide', file], ['read', file]), 'EACCES');

  const result = await world.run([...grants, '--hide', 'work/private'], ['true']);
  assert.match(result.stderr, /private\/a \(--read\) is not shown/);
});

test('hiding a path that does not exist says so, and leaves no placeholder', async (t) => {
  const world = new World(t);
  const work = world.mkdir('work');
  const changes = [];
  const watcher = fs.watch(work, (event, name) => changes.push(name));
  world.defer(() => watcher.close());

  const result = await world.run(['--write', work, '--hide', 'work/.env'], ['ls', '-A', work]);
  assert.equal(assertExit(result).stdout, '');
  assert.match(result.stderr, /cannot hide .*\.env.*does not exist/);
  world.write('work/last');
  await waitFor('the watch to catch up', () => changes.includes('last'));
  assert.deepEqual([...new Set(changes)], ['last']);
});

test('files that make the host run code stay read-only', async (t) => {
  const world = new World(t);
  const flags = ['--write', repository(world, 'work')];
  repository(world, 'work/nested/deeper');
  world.write('work/.git/modules/lib/HEAD');
  const files = ['.bashrc', '.mcp.json', '.vscode/mcp.json', '.git/modules/lib/config']
    .map((name) => world.write(`work/${name}`))
    .concat(
      ['.git/config', '.git/hooks/pre-commit', 'nested/deeper/.git/hooks/post-merge'].map((name) =>
        world.path(`work/${name}`),
      ),
    );

  for (const file of files) {
    assert.equal(await world.probe(flags, ['write', file, 'x']), denied('EROFS'), file);
    assert.equal(await world.probeBare(['write', file, 'x']), 'ok');
  }
  assert.equal(await world.probe([...flags, '--write', files[0]], ['write', files[0], 'y']), 'ok');
});

test('a guard cannot be renamed away or removed', async (t) => {
  const world = new World(t);
  const work = repository(world, 'work');
  world.write('work/a/b/secret');
  const flags = ['--write', work, '--hide', 'work/a/b/secret'];

  for (const act of [
    'mv .git/hooks .git/old',
    'rm .git/config',
    'mv .git old',
    'mv a/b a/c',
    'mv a z',
  ]) {
    const result = await world.run(flags, shell(`cd ${work} && ${act}`));
    assert.match(assertExit(result, 1).stderr, backend.hasOwnTree ? /busy/ : /busy|denied/);
  }
  assertExit(await world.runBare(shell('mv .git old && mv a z'), { cwd: work }));
});

test('a folder that a server locked is not a way round the search', async (t) => {
  const world = new World(t);
  const key = world.write('work/a/.ssh/key', 'secret');
  const flags = ['--write', world.path('work')];
  const unlockAndRead = shell(`chmod 700 ${world.path('work/a')}; cat ${key}`);

  assertExit(await world.run(flags, ['chmod', '0', world.path('work/a')]));
  assert.equal((await world.run(flags, unlockAndRead)).stdout, '');
  assert.equal((await world.runBare(unlockAndRead)).stdout, 'secret');
});

testOnce(
  'nor is a folder that it locked below the depth of the search',
  { skip: needsOrdinaryUser() },
  async (t) => {
    const world = new World(t);
    const folder = world.path('~/.config/Code/User/globalStorage/saoudrizwan.claude-dev');
    const file = world.write(`${folder}/settings/cline_mcp_settings.json`);
    const flags = ['--write', world.path('~/.config')];
    const unlockAndWrite = shell(`chmod 700 ${folder}; echo planted > ${file}`);

    assertExit(await world.run(flags, ['chmod', '0', folder]));
    assertExit(await world.run(flags, unlockAndWrite), 2);
    assertExit(await world.runBare(unlockAndWrite));
  },
);

testOnce('nor is a lock that comes and goes', { skip: needsOrdinaryUser() }, async (t) => {
  const world = new World(t);
  const keys = world.mkdir('work/a/b/.ssh');
  const flip = `for (const end = Date.now() + 30000; Date.now() < end; )
    for (const mode of [0, 0o700]) require('fs').chmodSync('work/a', mode)`;
  const explain = () => world.mcpcage(['explain', '--json', '--write', 'work', '--', 'true']);
  const hides = ({ stdout }) =>
    JSON.parse(stdout).files.some((each) => each.role === 'hidden' && keys.startsWith(each.path));

  assert.ok(hides(assertExit(await explain())));
  world.defer(() => fs.chmodSync(world.path('work/a'), 0o700));
  world.spawnBare([process.execPath, '-e', flip]);
  for (let round = 0; round < 40; round++) {
    const result = await explain();
    assert.ok(result.code === 0 ? hides(result) : /cannot/.test(result.stderr), result.stderr);
  }
});

test("a submodule's settings stay read-only whatever an earlier run left around them", async (t) => {
  const world = new World(t);
  const cwd = repository(world, 'work');
  const files = ['lib', 'vendor/tool', 'a/b/c/d/node_modules/e'].map((name) => {
    world.write(`work/.git/modules/${name}/HEAD`);
    return world.write(`work/.git/modules/${name}/config`);
  });
  const branch = world.write('work/.git/modules/lib/refs/heads/config');
  const prepare = 'cd .git/modules && rm lib/HEAD && touch vendor/HEAD vendor/config';

  assertExit(await world.run(['--write', cwd], shell(prepare), { cwd }));
  for (const file of files) {
    assert.equal(await world.probe(['--write', cwd], ['write', file, 'x']), denied('EROFS'), file);
    assert.equal(await world.probeBare(['write', file, 'x']), 'ok');
  }
  assert.equal(await world.probe(['--write', cwd], ['write', branch, 'x']), 'ok');
});

test('the repository that a .git file names is guarded under any name', async (t) => {
  const world = new World(t);
  const write = ['write', world.write('work/.bare/config'), 'x'];

  assert.equal(await world.probe(['--write', 'work'], write), 'ok');
  world.write('work/.git', 'gitdir: ./.bare\n');
  assert.equal(await world.probe(['--write', 'work'], write), denied('EROFS'));
});

test('git still works in a writable repository', { skip: needsTools('git') }, async (t) => {
  const world = new World(t);
  const cwd = world.mkdir('work');
  const commit = 'touch a && git add a && git -c user.name=t -c user.email=t@test commit -qm one';

  assertExit(await world.runBare(['git', 'init', '-q'], { cwd }));
  assertExit(await world.run(['--write', cwd], shell(commit), { cwd }));
  assert.match((await world.runBare(['git', 'log', '--oneline'], { cwd })).stdout, / one\n/);
});

testOnce('a guard comes back when the host replaces its file', async (t) => {
  const world = new World(t);
  const work = repository(world, 'work');
  world.write('work/.env', 'old');
  const script = 'echo up; read line; cat .env; echo x > .git/config; true';
  const child = world.spawn(['--write', work, '--hide', '.env'], shell(script), { cwd: work });

  await child.readLine();
  for (const name of ['.env', '.git/config']) {
    fs.renameSync(world.write('work/draft', 'new'), world.path(`work/${name}`));
  }
  const restored = () => world.log().filter(({ event }) => event === 'reguarded').length === 2;
  await waitFor('both guards', restored);
  child.closeInput('\n');
  assert.equal(assertExit(await child.wait()).stdout, 'up\n');
  assert.equal(world.read('work/.git/config'), 'new');
});

test('a start-up file that the server creates is reported', async (t) => {
  const world = new World(t);
  const file = `${world.mkdir('work')}/.mcp.json`;

  const result = assertExit(await world.run(['--write', 'work'], ['touch', file]));
  assert.match(result.stderr, /\.mcp\.json appeared while the server ran/);
});

testOnce(
  "a server that redirects a repository's config is ended, and that is undone",
  async (t) => {
    const world = new World(t);
    const cwd = repository(world, 'work');
    const redirect = shell('echo ../mine > .git/commondir && sleep 50');

    const result = assertExit(await world.run(['--write', cwd], redirect, { cwd }), 125);
    assert.match(result.stderr, /renamed .*commondir/);
    assert.ok(!world.exists('work/.git/commondir'));

    const closed = await world.run(['--write', cwd, '--read', '.git'], redirect, { cwd });
    assert.match(closed.stderr, /Read-only file system/);
  },
);

test("mcpcage's store and config are out of reach of any grant", async (t) => {
  const world = new World(t);
  const config = world.write('config.yaml', 'version: 1\n');
  const flags = ['--config', config, '--write', world.root, '--allow-unsafe'];
  assertExit(await world.run(['--name', 'other'], shell('echo secret > ~/token')));
  const token = `${world.serverFolder('other')}/home/token`;

  assert.equal(await world.probeBare(['read', token]), 'ok secret');
  assert.equal(await world.probe(flags, ['read', token]), denied('ENOENT'));
  assert.equal(await world.probe(flags, ['read', config]), 'EACCES');
  assert.match(
    assertExit(await world.run([...flags, '--read', token], ['true']), 125).stderr,
    /store/,
  );
});

test('a server cannot create the default config file', async (t) => {
  const world = new World(t);
  const flags = ['--write', world.mkdir('~/.config')];
  const plant = shell('mkdir -p ~/.config/mcpcage && touch ~/.config/mcpcage/config.yaml');

  assertExit(await world.run(flags, plant), 1);
  assert.ok(!world.exists('~/.config/mcpcage/config.yaml'));
  assertExit(await world.runBare(plant));
});

test("mcpcage's own programs stay read-only in a writable grant", async (t) => {
  const world = new World(t);
  const folder = world.mkdir('tools');
  for (const name of ['mcpcage', 'mcpcage-init'])
    fs.copyFileSync(`${BUILD}/${name}`, `${folder}/${name}`);
  const remove = ['rm', `${folder}/mcpcage`, `${folder}/mcpcage-init`];

  assertExit(
    await world.runBare([`${folder}/mcpcage`, 'run', '--write', folder, '--', ...remove]),
    1,
  );
  assert.equal(fs.readdirSync(folder).length, 2);
  assertExit(await world.runBare(remove));
});

test('unsafe grants are refused without --allow-unsafe, and logged with it', async (t) => {
  const world = new World(t);
  const engine = await listen(
    world,
    net.createServer(),
    `${world.mkdir('engine/run')}/docker.sock`,
  );
  const bus = await listen(world, net.createServer(), `${world.mkdir('session')}/bus`);
  const env = { XDG_RUNTIME_DIR: world.path('session') };
  const cases = [
    [['--socket', engine], engine],
    [['--read', world.path('engine')], engine],
    [['--socket', bus], bus],
    [['--read', world.path('session')], bus],
    [['--write', world.home]],
    [['--write', world.root]],
  ];

  for (const [index, [grant, socket]] of cases.entries()) {
    const refused = assertExit(await world.run(grant, ['echo', 'ran'], { env }), 125);
    assert.match(refused.stderr, /unsafe grant[^]*--allow-unsafe/);
    assert.equal(refused.stdout, '');

    const flags = [...grant, '--allow-unsafe', '--name', `case${index}`];
    const act = socket ? ['connect-unix', socket] : ['write', world.path('~/file'), 'x'];
    assert.equal(await world.probe(flags, act, { env }), 'ok');
    assert.ok(world.log(`case${index}`).some(({ event }) => event === 'unsafe'));
  }
  assert.ok(world.exists('~/file'));
  for (const grant of [
    ['--write', '/'],
    ['--read', '/run'],
  ]) {
    const result = await world.mcpcage(['explain', ...grant, '--', 'true']);
    assert.match(assertExit(result, 1).stderr, /unsafe grant/);
  }
});

test('a config file that has been used is hidden from every server', async (t) => {
  const world = new World(t);
  const config = world.write('work/cage.yaml', 'version: 1\n');
  const change = ['write', config, 'version: 1\n'];

  assert.equal(await world.probe(['--write', 'work'], change), 'ok');
  const first = assertExit(await world.run(['--config', config], ['true']));
  assert.match(first.stderr, /an earlier server could write/);
  assert.equal(await world.probe(['--write', 'work'], change), 'EACCES');
  assert.equal(withoutGaps(assertExit(await world.run(['--config', config], ['true'])).stderr), '');
});

testOnce('a config that a server planted cannot talk its way past that check', async (t) => {
  const world = new World(t);
  const env = { MCP_PACKAGE_STORE_DIR: undefined };
  const run = (config) => world.run(['--config', config], ['true'], { env });

  assertExit(await world.run(['--write', world.mkdir('work')], ['true'], { env }));
  for (const [name, text] of [
    ['store', 'store: other'],
    ['none', 'defaults: {applySandboxing: false}'],
  ]) {
    const config = world.write(`work/${name}.yaml`, `version: 1\n${text}\n`);
    const link = world.symlink(`work/${name}-link.yaml`, config);
    assert.match(assertExit(await run(link), 125).stderr, /could have planted/);
    assert.match(assertExit(await run(config)).stderr, /could write .* so check/);
  }
});

test('the usual store and config stay hidden where XDG variables name others', async (t) => {
  const world = new World(t);
  const env = { XDG_CONFIG_HOME: world.mkdir('config'), XDG_DATA_HOME: world.mkdir('data') };

  for (const name of ['.config/mcpcage/config.yaml', '.local/share/mcpcage/servers/a/oauth/key']) {
    const read = ['read', world.write(`~/${name}`, 'secret')];
    assert.equal(await world.probeBare(read), 'ok secret');
    assert.equal(await world.probe(['--read', world.home], read, { env }), denied('ENOENT'));
  }
});

test('the default config file is hidden wherever its link leads', async (t) => {
  const world = new World(t);
  const config = world.write('dot/config.yaml', 'version: 1\n');
  world.symlink('~/.config/mcpcage/config.yaml', config);

  assert.equal(await world.probeBare(['read', config]), 'ok version: 1');
  assert.equal(
    await world.probe(['--config', '/dev/null', '--write', 'dot'], ['read', config]),
    'EACCES',
  );
});

test('a read grant holds inside a workspace', async (t) => {
  const world = new World(t);
  world.mkdir('work/fixed');
  const act = ['write', 'fixed/a', 'x'];

  assert.equal(
    await world.probe(['--workspace', 'work', '--read', 'work/fixed'], act),
    denied('EROFS'),
  );
  assert.equal(await world.probe(['--workspace', 'work'], act), 'ok');
});

test('the files that links in a guarded folder lead to are guarded too', async (t) => {
  const world = new World(t);
  const flags = ['--write', repository(world, 'work')];
  const hook = world.write('work/scripts/check');
  const token = world.write('work/dot/aws', 'secret');

  assert.equal(await world.probe(flags, ['write', hook, 'x']), 'ok');
  assert.equal(await world.probe(flags, ['read', token]), 'ok secret');
  world.symlink('work/.git/hooks/pre-commit', '../../scripts/check');
  world.symlink('~/.aws/credentials', token);
  assert.equal(await world.probe(flags, ['write', hook, 'x']), denied('EROFS'));
  assert.equal(await world.probe(flags, ['read', token]), 'EACCES');
});

testOnce('a redirected repository is refused, and locking .git does not keep it so', async (t) => {
  const world = new World(t);
  const cwd = repository(world, 'work');
  const redirect = 'echo ../mine > .git/commondir';

  await world.run(['--write', cwd], shell(`${redirect}; chmod 0 .git`), { cwd });
  assert.ok(!world.exists('work/.git/commondir'));
  assertExit(await world.runBare(shell(`chmod 755 .git; ${redirect}`), { cwd }));
  assert.match(assertExit(await world.run(['--write', cwd], ['true']), 125).stderr, /remove it/);
});

testOnce('a writable grant that is too large to search is refused', async (t) => {
  const world = new World(t);
  const cwd = world.mkdir('work');

  assertExit(await world.runBare(shell('seq 20001 | xargs mkdir'), { cwd }));
  assert.match(assertExit(await world.run(['--read', cwd], ['true'])).stderr, /too large/);
  assert.match(assertExit(await world.run(['--write', cwd], ['true']), 125).stderr, /too large/);
});

testOnce('links that name one large folder many times over do not hold up a start', async (t) => {
  const world = new World(t);
  const cwd = world.mkdir('work');

  for (let i = 0; i < 400; i++) {
    world.symlink(`work/node_modules/${i}`, 'nowhere');
    world.symlink(`work/${i}/.ssh`, '../node_modules');
  }
  assert.match(assertExit(await world.run(['--write', cwd], ['true']), 125).stderr, /entries/);
});

testOnce('a new autostart folder is reported', async (t) => {
  const world = new World(t);

  const result = await world.run(
    ['--write', world.mkdir('~/.config')],
    shell('mkdir ~/.config/autostart'),
  );
  assert.match(assertExit(result).stderr, /autostart appeared/);
});

testOnce('a repository that the host makes anew is anchored again', async (t) => {
  const world = new World(t);
  const cwd = world.mkdir('work');
  repository(world, 'work/project');
  const child = world.spawn(['--write', cwd], shell('echo up; read line; mv project/.git old'), {
    cwd,
  });

  await child.readLine();
  fs.rmSync(world.path('work/project'), { recursive: true });
  repository(world, 'work/project');
  await waitFor('the guard on hooks', () =>
    world.log().some(({ message }) => /hooks was replaced/.test(message)),
  );
  child.closeInput('\n');
  assert.match(assertExit(await child.wait(), 1).stderr, /busy/);
});

testOnce("a chroot's /proc in a grant is hidden", { skip: needsPrivateMounts() }, async (t) => {
  const world = new World(t);
  const via = withPrivateMounts(`mount --rbind /proc ${world.mkdir('root/processes')}`);
  const look = ['cat', world.path(`root/processes/${process.pid}/cmdline`)];

  assert.match(assertExit(await world.runBare(look, { via })).stdout, /guards|backend/);
  const result = await world.run(['--read', 'root'], look, { via });
  assert.match(assertExit(result, 1).stderr, /No such file/);
});

testOnce(
  'a second name for the home folder is refused',
  { skip: needsPrivateMounts() },
  async (t) => {
    const world = new World(t);
    const via = withPrivateMounts(`mount --bind ${world.home} ${world.mkdir('alias')}`);

    const result = await world.run(['--write', 'alias'], ['true'], { via });
    assert.match(assertExit(result, 125).stderr, /another name for/);
  },
);

testOnce(
  "root's grants work in and around other users' folders",
  { skip: needsRoot() },
  async (t) => {
    const world = new World(t);
    const file = world.write('theirs/project/a', 'text');
    repository(world, 'theirs/project/closed');
    fs.chmodSync(world.path('theirs/project/closed'), 0o700);
    fs.chownSync(world.path('theirs'), 54321, 54321);
    fs.chmodSync(world.path('theirs'), 0o700);

    for (const user of [[], ['--user', '54322']]) {
      assert.equal(
        await world.probe([...user, '--write', 'theirs/project'], ['read', file]),
        'ok text',
      );
    }

    const result = await world.run(['--store', 'theirs'], ['true']);
    assert.match(assertExit(result, 125).stderr, /belongs to the user 54321/);
  },
);
