// Who a server is, and what it knows of the host's processes.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import test from 'node:test';

import {
  assertExit,
  backend,
  IS_ROOT,
  needsOrdinaryUser,
  needsRoot,
  parseStatus,
  processTree,
  procFile,
  testOnce,
  waitFor,
  World,
} from './lib/index.js';

async function output(promise) {
  return assertExit(await promise).stdout.trim();
}

testOnce('a server is user and group 1000, with entries for both', async (t) => {
  const world = new World(t);
  const script = 'id -u; id -g; id -un; echo "$USER"; getent passwd 1000; getent group 1000';
  const lines = await output(world.run([], ['sh', '-ec', script]));
  const [uid, gid, name, variable, passwd, group] = lines.split('\n');

  assert.deepEqual([uid, gid], ['1000', '1000']);
  assert.equal(name, variable);
  assert.equal(passwd.split(':')[5], world.home);
  assert.equal(group.split(':')[2], '1000');
});

testOnce("the host's accounts are not listed", async (t) => {
  const world = new World(t);
  const command = ['cat', '/etc/passwd'];

  assert.match(await output(world.runBare(command)), /^(daemon|bin):/m);
  assert.doesNotMatch(await output(world.run([], command)), /^(daemon|bin):/m);
});

testOnce('a server has namespaces of its own, but shares the network in full mode', async (t) => {
  const world = new World(t);
  const kinds = ['user', 'mnt', 'pid', 'ipc', 'uts', 'cgroup', 'net'];
  const command = ['readlink', ...kinds.map((kind) => `/proc/self/ns/${kind}`)];
  const shared = async (promise) => {
    const links = (await output(promise)).split('\n');
    return kinds.filter((kind) => links.includes(fs.readlinkSync(`/proc/self/ns/${kind}`)));
  };

  assert.deepEqual(await shared(world.runBare(command)), kinds);
  assert.deepEqual(await shared(world.run([], command)), ['net']);
  assert.deepEqual(await shared(world.run(['--net', 'none'], command)), []);
});

test("a server cannot open the client's terminal, being in a new session", async (t) => {
  const world = new World(t);
  const onTerminal = ['python3', '-c', 'import pty, sys; pty.spawn(sys.argv[1:])'];
  const command = [
    'sh',
    '-c',
    'if (: </dev/tty) 2>/dev/null; then echo opened; else echo none; fi',
  ];
  const verdict = async (child) => {
    const line = await child.readLine();
    return line.startsWith('mcpcage:') ? verdict(child) : line;
  };

  assert.match(await verdict(world.spawnBare(command, { via: onTerminal })), /^opened/);
  assert.match(await verdict(world.spawn([], command, { via: onTerminal })), /^none/);
});

test('a server has no capabilities, and can gain no privileges', async (t) => {
  const world = new World(t);
  const command = ['cat', '/proc/self/status'];
  const bare = parseStatus(await output(world.runBare(command)));
  const caged = parseStatus(await output(world.run([], command)));

  assert.doesNotMatch(bare.CapBnd, /^0+$/);
  // Only root can empty the bounding set without a namespace.
  const bounding = IS_ROOT || backend.type !== 'landlock' ? ['CapBnd'] : [];
  for (const set of ['CapInh', 'CapPrm', 'CapEff', 'CapAmb', ...bounding]) {
    assert.match(caged[set], /^0+$/, set);
  }
  assert.equal(caged.NoNewPrivs, '1');
  assert.equal(caged.Seccomp, '2');
});

test('a server starts with no signal blocked or ignored', async (t) => {
  const world = new World(t);
  const { SigBlk, SigIgn } = parseStatus(await output(world.run([], ['cat', '/proc/self/status'])));

  assert.match(SigBlk + SigIgn, /^0+$/);
});

test('descriptors that the client leaks do not reach the server', async (t) => {
  const world = new World(t);
  const secret = world.write('secret');
  const via = ['bash', '-c', 'exec "$@" 3<"$0" 7<"$0" 900<"$0"', secret];

  assert.match(await world.probeBare(['descriptors'], { via }), /^ok 0 1 2 3 .*\b7 .*\b900\b/);
  assert.equal(await world.probe([], ['descriptors'], { via }), 'ok 0 1 2');
});

test("a server's table of descriptors need not grow", async (t) => {
  const world = new World(t);
  const { stdout } = assertExit(await world.run([], ['cat', '/proc/self/status']));

  assert.ok(Number(parseStatus(stdout).FDSize) >= 1024, stdout);
});

testOnce('the host name is made up', async (t) => {
  const world = new World(t);
  const command = ['uname', '-n'];

  assert.equal(await output(world.runBare(command)), os.hostname());
  assert.equal(await output(world.run([], command)), 'mcp-sandbox');
  assert.equal(await output(world.run(['--hostname', 'notes'], command)), 'notes');
  await output(world.run(['--net', 'none'], ['getent', 'hosts', 'mcp-sandbox']));
});

testOnce("the host's processes cannot be seen or signalled", async (t) => {
  const world = new World(t);
  const { pid } = world.spawnBare(['cat']);
  const see = ['see-process', String(pid)];
  const read = ['read', `/proc/${pid}/cmdline`];

  assert.equal(await world.probeBare(see), 'ok');
  assert.match(await world.probeBare(read), /^ok cat/);
  assert.equal(await world.probe([], see), 'ESRCH');
  assert.equal(await world.probe([], read), 'ENOENT');
  const pids = (await world.probe([], ['list', '/proc'])).match(/ \d+\b/g);
  assert.equal(pids.length, 2, 'init and the probe');
});

testOnce("a server cannot look into the sandbox's init", async (t) => {
  const world = new World(t);

  assert.match(await world.probe([], ['list', '/proc/self/fd']), /^ok/);
  assert.equal(await world.probe([], ['read', '/proc/1/environ']), 'EACCES');
  assert.equal(await world.probe([], ['list', '/proc/1/root']), 'EACCES');
});

testOnce('--user runs the server as that host user', { skip: needsRoot() }, async (t) => {
  const world = new World(t);
  const shared = world.mkdir('shared');
  const rootsFile = world.write('shared/roots', 'text', 0o640);
  const asOther = ['--user', '23456:23457', '--name', 'other', '--write', shared];
  fs.chmodSync(shared, 0o777);

  assert.equal(await world.probe(['--write', shared], ['read', rootsFile]), 'ok text');
  assert.equal(await world.probe(asOther, ['read', rootsFile]), 'EACCES');

  const script = 'id -u; touch "$0/new" ~/own /workspace/own; exec cat';
  const child = world.spawn(asOther, ['sh', '-ec', script, shared], {
    via: ['setpriv', '--groups', '0,4'],
  });
  assert.equal(await child.readLine(), '1000');
  const server = await waitFor('the server', () =>
    processTree(child.pid).find((pid) => procFile(pid, 'comm') === 'cat\n'),
  );
  const { Uid, Groups } = parseStatus(procFile(server, 'status'));
  assert.deepEqual(Uid.split('\t'), Array(4).fill('23456'));
  assert.doesNotMatch(Groups, /\b[04]\b/, "root's other groups are dropped");
  const { uid, gid } = fs.statSync(`${shared}/new`);
  assert.deepEqual([uid, gid], [23456, 23457]);
  child.closeInput();
  assertExit(await child.wait());
});

testOnce('--user is refused without root', { skip: needsOrdinaryUser() }, async (t) => {
  const world = new World(t);
  const as = (uid) => world.run(['--user', String(uid)], ['echo', 'ran']);

  assert.equal(await output(as(process.getuid())), 'ran');
  const refused = assertExit(await as(process.getuid() + 1), 125);
  assert.match(refused.stderr, /root/);
  assert.equal(refused.stdout, '');
});
