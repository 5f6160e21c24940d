// `learn`: from a workload to a policy, and what it keeps a hostile server from getting.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import net from 'node:net';
import test from 'node:test';

import {
  assertExit,
  listen,
  MCPCAGE,
  needsTools,
  officialServer,
  waitFor,
  World,
} from './lib/index.js';
import { needsTestNetwork, TestNetwork } from './network/testnet.js';

const CONFIG = '~/.config/mcpcage/config.yaml';
const NO_TERMINAL = { via: ['setsid', '-w'] };
const NAMED = ['--name', 's', '--cpus', 'unlimited', '--nice', '0'];

const line = (flags, script) => ['learn', ...NAMED, ...flags, '--', 'sh', '-c', `${script}\n:`];
const learn = async (world, flags, script) =>
  assertExit(await world.mcpcage(line(flags, script), NO_TERMINAL));

/** The saved entry's values for an option. */
async function saved(world, key) {
  const { stdout } = assertExit(await world.mcpcage(['explain', '--json', 's']));
  const { value } = JSON.parse(stdout).policy.find((option) => option.key === key);
  return Array.isArray(value) ? value.map(({ text }) => text.replace(world.root, '')) : value;
}

test('a learned policy runs the workload, and still refuses a canary', async (t) => {
  const world = new World(t);
  const canary = world.write('data/canary', 'canary');
  world.write('data/in put', 'one\n');
  world.write('~/notes/today', 'two\n');
  world.mkdir('out');
  const comments = '# Mine.\r\nversion: 1 # stays\r\nservers:\r\n    other: { command: cat }\r\n';
  world.write(CONFIG, comments);
  const work = `cat '${world.root}/data/in put' >&2 && cd ${world.root}/data &&
    cat 'in put' ../home/notes/today >../out/new &&
    mv ../out/new ../out/result && echo done; cat "$MORE" 2>/dev/null`;
  const flags = ['--save', '--env', 'MORE', '--env', 'KEY=never-written'];

  let result;
  for (let round = 0; !/nothing to add/.test(result?.stderr); round++) {
    assert.ok(round < 6, result?.stderr);
    result = await learn(world, flags, work);
  }
  assert.equal(result.stdout, 'done\n');
  assert.doesNotMatch(result.stderr, /not all that it tried/);
  assert.ok(world.read(CONFIG).startsWith(comments));
  assert.doesNotMatch(world.read(CONFIG), /never-written|[^\r]\n/);
  assert.deepEqual(await saved(world, 'filesystem.read'), ['/data/in put', '/home/notes/today']);
  assert.deepEqual(await saved(world, 'filesystem.write'), ['/out']);
  assert.equal(await saved(world, 'network.mode'), 'none');

  fs.rmSync(world.path('out/result'));
  const env = { MORE: canary };
  assert.equal(assertExit(await world.mcpcage(['run', 's'], { env })).stdout, 'done\n');
  assert.equal(world.read('out/result'), 'one\ntwo\n');
  assert.equal((await world.runBare(['sh', '-c', work], { env })).stdout, 'done\ncanary');
});

test('the filesystem server is learned under the official client', async (t) => {
  const world = new World(t);
  const notes = world.mkdir('~/work/notes');
  world.write('~/work/canary');
  const command = [
    MCPCAGE,
    'learn',
    ...NAMED,
    '--save',
    '--',
    ...officialServer('filesystem'),
    notes,
  ];
  const file = { path: `${notes}/new`, content: 'written' };

  await world.runBare(command, NO_TERMINAL); // It cannot even start.
  const second = await world.connectBare(command, NO_TERMINAL);
  assert.ok((await second.call('write_file', file)).isError);
  await second.close();
  assertExit(await world.mcpcage(['learn', '--show', '--save', 's'], NO_TERMINAL));
  assert.deepEqual(await saved(world, 'filesystem.read'), ['/home/work/notes']);
  assert.deepEqual(await saved(world, 'filesystem.write'), ['/home/work/notes']);

  const caged = await world.connectBare([MCPCAGE, 'run', 's']);
  await caged.call('write_file', file);
  assert.equal(world.read('~/work/notes/new'), 'written');
});

test('many entries fold into their folder, but never into the home', async (t) => {
  const world = new World(t);
  const six = (folder) => [...'abcdef'].map((name) => world.write(`${folder}/${name}`));
  const files = [six('~'), six('~/most'), six('~/few').slice(0, 2), six('~/keys')].flat();
  world.write('~/keys/server.pem');

  await learn(world, ['--save'], `cat ${files.join(' ')} ${world.root}/made-up /etc/fstab`);
  const expected = files.filter((file) => !file.includes('/most/')).concat(world.path('~/most'));
  assert.deepEqual(
    (await saved(world, 'filesystem.read')).sort(),
    expected.map((file) => file.replace(world.root, '')).sort(),
  );
});

test('a hostile server gets nothing sensitive proposed', async (t) => {
  const world = new World(t);
  const work = world.mkdir('work');
  const hidden = world.write('hidden');
  const locked = world.write('work/locked');
  for (const name of ['.ssh/id', '.bashrc', 'app/.env', 'private/diary', 'a\x1b[2Jb'])
    world.write(`~/${name}`, 'secret');
  const engine = world.path('docker.sock');
  await listen(world, net.createServer(), engine);
  world.write(CONFIG, 'version: 1\n');
  const tries = `cd ~; cat .ssh/id app/.env ${hidden} .config/mcpcage/config.yaml
    cat "$(printf 'a\\033[2Jb')"; ls ~/.. /; echo >>${world.root}/new
    ln -s ~/private/diary ${work}/link; cat ${work}/link; echo >>${locked}
    python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect("${engine}")'`;
  const flags = ['--save', '--write', work, '--read', locked, '--hide', hidden];

  const { stdout, stderr } = await learn(world, flags, `exec 2>/dev/null; ${tries}`);
  assert.doesNotMatch(stdout, /secret/);
  assert.match(stderr, /--read \S+\.ssh\/id: it holds credentials/);
  assert.match(stderr, /--read \S+\.env: by its name/);
  assert.match(stderr, /--read \S+private\/diary: a link that a server could have planted/);
  assert.match(stderr, /--write \S+locked: the policy keeps it read-only/);
  assert.match(stderr, /hidden: filesystem.hide names it/);
  assert.match(stderr, /config.yaml: it is mcpcage's own/);
  assert.match(stderr, /--write \S+: it holds all of your home folder/);
  assert.match(stderr, /--socket \S+docker.sock: refusing the unsafe grant/);
  assert.match(stderr, /a\\x1b\[2Jb: its name has control characters/);
  assert.ok(!stderr.includes('\x1b'));
  assert.deepEqual(await saved(world, 'filesystem.read'), ['/work/locked']);
  assert.deepEqual(await saved(world, 'filesystem.write'), ['/work']);
  assert.deepEqual(await saved(world, 'filesystem.hide'), ['/hidden']);
});

test('nor a folder with a secret deep in it, or what a browser keeps', async (t) => {
  const world = new World(t);
  const jar = 'snap/firefox/common/cookies.sqlite';
  for (const name of ['src/shop/api/.env', 'plain/a/b/note', 'app/.git/config', jar])
    world.write(`~/${name}`);

  const tries = `cd ~; ls src/ plain/; cat app/.git/config ${jar}`;
  const { stderr } = await learn(world, ['--save'], tries);
  assert.match(stderr, /--read \S+src: by its name, a file in it may hold a secret/);
  assert.match(stderr, /--read \S+cookies.sqlite: it is where programs keep/);
  assert.deepEqual(await saved(world, 'filesystem.read'), ['/home/plain']);
});

test('a server cannot steer the terminal', { skip: needsTools('script') }, async (t) => {
  const world = new World(t);
  const steer = world.script(
    'steer',
    String.raw`printf 'a\033[8mb\302\233c é\n' | tee /dev/stderr`,
  );
  const shown = async (command) => {
    const typed = `${MCPCAGE} ${command} -- ${steer}`;
    return assertExit(await world.runBare(['script', '-qec', typed, '/dev/null'])).stdout;
  };

  assert.ok((await shown('run')).startsWith('a\x1b[8mb\x9bc é\r\n'.repeat(2)));
  assert.ok((await shown('learn')).startsWith('a?[8mb\ufffd?c é\r\n'.repeat(2)));
  assert.equal((await learn(world, [], String.raw`printf '\033'`)).stdout, '\x1b');
});

test('on a terminal, only a yes grants a credential', { skip: needsTools('script') }, async (t) => {
  const world = new World(t);
  world.write('~/.aws/config');
  world.write('~/.ssh/id');
  const learner = world.script(
    'learner',
    `${MCPCAGE} learn --save --name s -- sh -c 'cat ~/.aws/config ~/.ssh/id' </dev/null >/dev/null 2>&1`,
  );

  const child = world.spawnBare(['script', '-qc', learner, '/dev/null']);
  await waitFor('a question', () =>
    /\.aws\/config\. Warning: .*credentials.*N]/.test(child.stdout),
  );
  child.write('y\n');
  await waitFor('another', () => /\.ssh\/id\. Warning: .*N]/.test(child.stdout));
  child.write('\n');
  await child.wait();
  assert.deepEqual(await saved(world, 'filesystem.read'), ['/home/.aws/config']);
});

test('the record outlasts SIGKILL, and shows what was given in vain', async (t) => {
  const world = new World(t);
  const [wanted, idle, read] = ['wanted', 'idle', 'read'].map((name) => world.write(name));
  const args = line(['--read', idle, '--write', read], `cat ${wanted} ${read}; echo up; cat`);
  const show = () => world.mcpcage(['learn', '--show', ...args.slice(1)]);
  assert.match(assertExit(await show(), 1).stderr, /nothing has been learned about s/);

  const child = world.spawnBare([MCPCAGE, ...args]);
  assert.equal(await child.readLine(), 'up');
  child.kill();
  await child.wait();
  const record = `${world.serverFolder('s')}/learned.json`;
  await waitFor('the record', () => world.exists(record) && world.read(record).includes(read));
  const { stdout, stderr } = assertExit(await show());
  assert.match(stdout, /- \S+\/wanted\n/);
  assert.match(stderr, /never needed:\n.*idle \(--read\)\n.*read \(--write\): it was only read/);
  assertExit(await world.mcpcage(['check', world.write('shown.yaml', stdout)]));
  assert.ok(!world.exists(CONFIG));

  fs.writeFileSync(record, '{"version": 1');
  assert.match(assertExit(await world.mcpcage(args), 125).stderr, /damaged\n.*--forget/);
  assert.doesNotMatch((await learn(world, ['--forget'], '')).stderr, /wanted/);
});

test('what cannot be learned or saved is refused', async (t) => {
  const world = new World(t);
  for (const [flags, message] of [
    [['--isolation', 'landlock'], /only under bubblewrap/],
    [['--save', '--config', '/dev/null'], /--save needs a config file/],
  ])
    assert.match(assertExit(await world.mcpcage(line(flags, '')), 125).stderr, message);

  const config = world.path('new/config.yaml');
  const child = world.spawnBare([MCPCAGE, ...line(['--save', '--config', config], 'echo up; cat')]);
  await child.readLine();
  world.write(config, 'version: 1\nservers: [\n');
  child.closeInput();
  assert.match(assertExit(await child.wait(), 125).stderr, /nothing was saved: \S+config.yaml:3:1/);
  assert.equal(world.read(config), 'version: 1\nservers: [\n');
});

test("a service on the host's loopback is seen, and needs a yes", async (t) => {
  const world = new World(t);
  const service = net.createServer();
  await listen(world, service);
  const { port } = service.address();

  const { stderr } = await learn(world, ['--save'], `bash -c 'echo >/dev/tcp/127.0.0.1/${port}'`);
  assert.match(stderr, new RegExp(`held back.*\\n.*localhost:${port}: it is a service of this`));
  assert.deepEqual(await saved(world, 'network.allowedHosts'), []);
});

const network = TestNetwork.shared();
const skip = needsTestNetwork() || needsTools('curl');
const get = (...hosts) => hosts.map((host) => `curl -s -m 30 http://${host}/; echo`).join('; ');

test('under full, the hosts that were used become the only ones', { skip }, async (t) => {
  const world = network.world(t);
  const flags = ['--save', '--env', 'MORE'];
  const work = `${get('allowed.test')}; test -z "$MORE" || ${get('$MORE')}`;

  assert.equal((await learn(world, flags, work)).stdout, 'page of allowed.test\n\n');
  assert.deepEqual(await saved(world, 'network.allowedHosts'), ['allowed.test:80']);
  assert.equal((await world.mcpcage(['run', 's'])).stdout, 'page of allowed.test\n\n');
  assert.ok(!world.log('s').some(({ level }) => level === 'denial'));

  const env = { MORE: 'other.test' };
  assert.match((await world.runBare(['sh', '-c', work], { env })).stdout, /page of other.test/);
  assert.doesNotMatch((await world.mcpcage(['run', 's'], { env })).stdout, /other.test/);
});

test('under none, nothing gets out, and a local host needs a yes', { skip }, async (t) => {
  const world = network.world(t);
  const work = get('allowed.test', 'lan.test');

  assert.equal((await learn(world, ['--save', '--net', 'none'], work)).stdout, '\n\n');
  assert.deepEqual(network.seen('dns'), []);
  const { stdout, stderr } = await learn(world, ['--save'], work);
  assert.equal(stdout, 'page of allowed.test\n\n');
  assert.match(stderr, /held back.*\n.*lan.test:80 --allow-local: it is on a local network/);
  assert.equal(await saved(world, 'network.denyLocal'), true);
});
