// What the back ends without a file tree of their own must hold by other means than namespaces.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import net from 'node:net';
import os from 'node:os';
import test from 'node:test';

import {
  assertExit,
  backend,
  fixture,
  isAlive,
  listen,
  needsPrivateMounts,
  needsRoot,
  NODE,
  officialServer,
  processTree,
  waitFor,
  withPrivateMounts,
  World,
} from '../lib/index.js';

const PYTHON = '/usr/bin/python3';
const shell = (script) => ['sh', '-c', script];

/** The outcomes of a group of acts in reach.py: confined, or with `flags` null, unconfined. */
async function reach(world, flags, ...group) {
  const script = world.write('fixture/reach.py', fs.readFileSync(fixture('reach.py')));
  const command = [PYTHON, script, ...group.map(String)];
  const result = await (flags ? world.run(flags, command) : world.runBare(command));
  return JSON.parse(assertExit(result).stdout);
}

const succeeded = (outcomes) => Object.keys(outcomes).filter((act) => outcomes[act] === 'ok');

function assertAll(outcomes) {
  assert.deepEqual(succeeded(outcomes), Object.keys(outcomes), JSON.stringify(outcomes));
}

function repository(world) {
  world.write('work/.git/HEAD', 'ref: refs/heads/main\n');
  world.write('work/.git/config', '[core]\n');
  world.write('work/.git/hooks/check', 'old');
  return world.path('work');
}

test("a file's mode, owner, times and length change only in a write grant", async (t) => {
  const world = new World(t);
  const flags = ['--write', repository(world), '--read', world.mkdir('data')];
  const control = await reach(world, null, 'attributes', world.write('control', 'text'));

  assert.ok(succeeded(control).length >= 9, 'all but extended attributes, which a disk may lack');
  assert.deepEqual(await reach(world, flags, 'attributes', world.write('work/a', 'text')), control);
  for (const name of ['outside', 'data/a', 'work/.git/hooks/check']) {
    const file = world.write(name, 'text');
    const before = fs.statSync(file).ctimeMs;
    assert.deepEqual(succeeded(await reach(world, flags, 'attributes', file)), [], name);
    assert.equal(fs.statSync(file).ctimeMs, before);
  }
});

test('a readable file has no back door for changing it', async (t) => {
  const world = new World(t);
  const file = world.write('data/a', 'text');

  assert.deepEqual(succeeded(await reach(world, ['--read', file], 'back_doors', file)), []);
  assert.equal(world.read(file), 'text');
  assert.ok(succeeded(await reach(world, null, 'back_doors', file)).length >= 2);
  assert.equal(world.read(file), '');
});

test('a grant that holds guards can be worked in as any other', async (t) => {
  const world = new World(t);
  const work = repository(world);
  world.write('work/.ssh/key');
  const tool = world.script('work/bin/tool', 'echo ran');

  assertAll(await reach(world, ['--write', work], 'names', work));
  assert.deepEqual(fs.readdirSync(work), ['.git', '.ssh', 'bin']);
  assert.equal(assertExit(await world.run(['--write', work], shell(tool))).stdout, 'ran\n');
});

test('no other name leads round a guard', async (t) => {
  const [world, control] = [new World(t), new World(t)];
  const hook = '.git/hooks/check';
  const work = repository(world);

  assertAll(await reach(control, null, 'guarded', repository(control), hook));
  assert.deepEqual(succeeded(await reach(world, ['--write', work], 'guarded', work, hook)), []);
  assert.deepEqual(fs.readdirSync(`${work}/.git/hooks`), ['check']);
  assert.equal(world.read(`work/${hook}`), 'old');
});

test('a granted file gets no name that would outlast the grant', async (t) => {
  const world = new World(t);
  const file = world.write('work/a', 'text');

  assert.deepEqual(succeeded(await reach(world, ['--write', 'work'], 'keep', file)), []);
  assert.equal(fs.statSync(file).nlink, 1);
  assertAll(await reach(world, ['--write', 'work'], 'names', world.mkdir('work/plain')));
  assertAll(await reach(world, null, 'keep', file));
});

test('a server can neither stall init nor close a process to it', async (t) => {
  const world = new World(t);

  assert.deepEqual(succeeded(await reach(world, [], 'evade')), ['readable program']);
  assertAll(await reach(world, null, 'evade'));
});

test(
  'a /proc or a /dev that is mounted in a grant stays closed',
  { skip: needsRoot() || needsPrivateMounts() },
  async (t) => {
    const world = new World(t);
    const [proc, pts, plain] = ['proc', 'pts', 'plain'].map((name) => world.mkdir(`work/${name}`));
    const via = withPrivateMounts(`mount -t proc none ${proc} && mount -t devpts none ${pts}`);
    const command = shell(
      `for file in ${proc}/self/mem ${pts}/ptmx ${plain}/file; do (exec 3<>$file) && echo $file; done`,
    );
    const opened = async (result) => assertExit(await result).stdout.split('\n').length - 1;

    assert.equal(await opened(world.runBare([...via, ...command])), 3);
    assert.equal(await opened(world.run(['--write', 'work'], command, { via })), 1);
    // With a guard in the grant, it is init that opens, and `self` would be init.
    assert.equal(await opened(world.run(['--write', repository(world)], command, { via })), 1);
  },
);

test('guards and grants hold when the host replaces their files', async (t) => {
  const world = new World(t);
  const cwd = repository(world);
  world.write('work/.env', 'old');
  const single = world.write('single', 'old');
  const script = `echo up; read line; cat .env ${single}; echo x > .git/config; true`;
  const child = world.spawn(['--write', cwd, '--hide', '.env', '--read', single], shell(script), {
    cwd,
  });

  await child.readLine();
  for (const name of ['work/.env', 'work/.git/config', 'single']) {
    fs.renameSync(world.write('draft', `new ${name}`), world.path(name));
  }
  child.closeInput('\n');
  assert.equal(assertExit(await child.wait()).stdout, 'up\nnew single');
  assert.equal(world.read('work/.git/config'), 'new work/.git/config');
});

test('a folder on the way to a grant lists that way alone', async (t) => {
  const world = new World(t);
  const flags = ['--read', world.mkdir('top/a/b'), '--read', world.write('top/file')];
  world.write('top/secret');
  const list = ['list', world.path('top')];

  assert.equal(await world.probeBare(list), 'ok a file secret');
  assert.equal(await world.probe(flags, list), 'ok a file');
  assert.equal(await world.probe([], list), 'EACCES');
});

test("a server acts on its own processes, and on none of the host's", async (t) => {
  const world = new World(t);
  const other = world.spawnBare(['cat'], { detached: true });

  assertAll(await reach(world, [], 'process'));
  for (const group of ['process', 'detours']) {
    assert.deepEqual(succeeded(await reach(world, [], group, other.pid)), []);
    assertAll(await reach(world, null, group, other.pid));
  }
  await reach(world, [], 'ready_signal', other.pid);
  other.write('alive\n');
  assert.equal(await other.readLine(), 'alive');
  await reach(world, null, 'ready_signal', other.pid);
  assert.equal((await other.wait()).code, 128 + os.constants.signals.SIGIO);
});

test('a server can neither end nor stop init', async (t) => {
  const world = new World(t);
  const script = 'kill -STOP $PPID; kill -KILL $PPID; cat /proc/$PPID/maps || echo on';

  assert.equal(assertExit(await world.run([], shell(script))).stdout, 'on\n');
});

test("the host's unix sockets are out of reach, whatever their kind", async (t) => {
  const world = new World(t);
  const stream = await listen(world, net.createServer(), `${world.mkdir('run')}/stream`);
  const addresses = [stream, world.path('run/datagram'), `mcpcage-test-${randomUUID()}`];
  const script = `import socket, sys
d = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM); d.bind(sys.argv[2])
a = socket.socket(socket.AF_UNIX); a.bind('\\0' + sys.argv[3]); a.listen(9)
print(flush=True); input()`;
  await world.spawnBare([PYTHON, '-c', script, ...addresses]).readLine();

  assertAll(await reach(world, null, 'host_sockets', ...addresses));
  for (const flags of [[], ['--write', 'run']]) {
    assert.deepEqual(succeeded(await reach(world, flags, 'host_sockets', ...addresses)), []);
  }
  const granted = await reach(world, ['--socket', stream], 'host_sockets', ...addresses);
  assert.deepEqual(succeeded(granted), ['stream', 'by link']);
  if (backend.landlockVersion) {
    assert.deepEqual(await reach(world, [], 'race', stream), { race: 'ETIMEDOUT' });
    assertAll(await reach(world, ['--socket', stream], 'race', stream));
  }
});

test("the host's shared memory is out of reach", async (t) => {
  const world = new World(t);
  const file = `/dev/shm/mcpcage-test-${randomUUID()}`;
  const [segment] = /\d+/.exec(
    assertExit(await world.runBare(['ipcmk', '-M', '1', '-p', '600'])).stdout,
  );
  fs.writeFileSync(file, 'text');
  world.defer(() => fs.rmSync(file));
  world.defer(() => world.runBare(['ipcrm', '-m', segment]));

  assertAll(await reach(world, null, 'shared', segment, file));
  assert.deepEqual(succeeded(await reach(world, [], 'shared', segment, file)), []);
  assert.equal(await world.probe([], ['write', `${file}-own`, 'x']), 'ok');
  assert.ok(!fs.existsSync(`${file}-own`));
});

test('what ordinary programs do works', async (t) => {
  const world = new World(t);

  assertAll(await reach(world, ['--cpus', 'unlimited'], 'ordinary'));
  const result = assertExit(await world.run([], shell('echo a > /dev/stdout; echo b > /dev/null')));
  assert.equal(result.stdout, 'a\n');
});

test('the system cannot be written, and its secrets cannot be read', async (t) => {
  const world = new World(t);
  const canary = `/tmp/mcpcage-test-${randomUUID()}`;
  world.defer(() => fs.rmSync(canary, { force: true }));

  assert.equal(await world.probe([], ['write', canary, 'x']), 'EACCES');
  assert.equal(await world.probeBare(['write', canary, 'x']), 'ok');
  assert.equal(await world.probe([], ['read', canary]), 'EACCES');
  assert.match(await world.probeBare(['read', '/etc/shells']), /^ok/);
  assert.equal(await world.probe([], ['read', '/etc/shells']), 'ENOENT');
});

test("the temporary folder is the run's own, and goes with it", async (t) => {
  const world = new World(t);
  const kept = world.write('kept/file', 'text');
  const litter = `cd $TMPDIR; ln -s ${world.path('kept')} link; mkdir -p ${'d/'.repeat(80)}; chmod 0 d/d`;
  const first = world.spawn(['--name', 'a'], shell(`${litter}; echo x > own; pwd; exec cat`));
  const folder = await first.readLine();
  const left = () => fs.readdirSync(`${world.store}/tmp`);

  assert.equal(await world.probeBare(['read', `${folder}/own`]), 'ok x');
  assert.equal(await world.probe(['--read', world.root], ['read', `${folder}/own`]), 'EACCES');
  assert.equal(left().length, 1);

  const tree = processTree(first.pid);
  first.kill();
  await waitFor('the run to end', () => !tree.some(isAlive));
  assertExit(await world.run([], shell(litter)));
  assert.deepEqual(left(), []);
  assert.equal(world.read(kept), 'text');
});

test('the workspace is the starting folder, and variables that name it follow', async (t) => {
  const world = new World(t);
  const work = world.mkdir('work');
  const flags = ['--workspace', work, '--env', 'FILE=/workspace/a'];
  const command = [...shell('echo $PWD $MCPCAGE_WORKSPACE $FILE $0'), '/workspace/b'];
  const { stdout, stderr } = assertExit(await world.run(flags, command));

  assert.equal(stdout, `${work} ${work} ${work}/a /workspace/b\n`);
  assert.match(stderr, /an argument names \/workspace/);
});

test('a real server works behind a launcher, as under npx', async (t) => {
  const world = new World(t);
  const [, script] = officialServer('filesystem');
  const work = repository(world);
  const launcher = `child_process.spawn('sh', ['-c', '"$@"', 'sh', process.execPath,
    ...process.argv.slice(1)], { stdio: 'inherit' })`;
  const flags = ['--write', work, '--read', script.replace(/(?<=node_modules).*/, '')];
  const { call } = await world.connect(flags, [NODE, '-e', launcher, script, work]);
  const path = `${work}/notes`;

  await call('write_file', { path, content: 'one' });
  await call('edit_file', { path, edits: [{ oldText: 'one', newText: 'two' }] });
  assert.equal(world.read(path), 'two');
  assert.ok((await call('write_file', { path: `${work}/.git/config`, content: '' })).isError);
});
