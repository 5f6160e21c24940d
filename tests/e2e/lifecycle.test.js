// How a run ends: exit codes, signals, and the end of input.
import assert from 'node:assert/strict';
import os from 'node:os';
import test from 'node:test';

import {
  assertExit,
  isAlive,
  parseStatus,
  processTree,
  procFile,
  waitFor,
  World,
} from './lib/index.js';

// What the official clients allow between closing the input and their first signal.
const SDK_GRACE_MS = 2000;

/** A server that answers one request, and runs the shell script `ending` when its input ends. */
function serverThat(ending) {
  const reply = '{"jsonrpc":"2.0","id":1,"result":{}}';
  return ['sh', '-c', `read -r request; echo '${reply}'; cat >/dev/null; ${ending}`];
}

async function converse(child) {
  child.send({ id: 1, method: 'initialize', params: {} });
  assert.equal((await child.receive()).id, 1);
  return child;
}

test("the server's exit status is passed on", async (t) => {
  const world = new World(t);

  for (const status of [0, 1, 42, 125, 255]) {
    assertExit(await world.run([], ['sh', '-c', `exit ${status}`]), status);
  }
});

test('death by signal N gives 128 + N', async (t) => {
  const world = new World(t);

  for (const name of ['TERM', 'KILL', 'USR1']) {
    const { status } = await world.run([], ['sh', '-c', `kill -${name} $$`]);
    assert.equal(status, 128 + os.constants.signals[`SIG${name}`]);
  }
});

test('a command that is not found gives 127, and one that cannot run 126', async (t) => {
  const world = new World(t);
  const cases = [
    ['no-such-command', 127],
    [world.path('missing/server'), 127],
    [world.write('bin/not-executable', 'echo'), 126],
    [world.write('bin/not-a-program', '\x7fELF, but no more', 0o755), 126],
    [world.mkdir('folder'), 126],
  ];

  for (const [command, code] of cases) {
    const { stdout, stderr } = assertExit(await world.run([], [command]), code);
    assert.equal(stdout, '');
    assert.ok(stderr.startsWith('mcpcage: ') && stderr.includes(command), stderr);
  }
});

test("mcpcage's own refusal gives 125, and nothing runs", async (t) => {
  const world = new World(t);

  for (const flags of [['--no-such-flag'], ['--read', world.path('missing')]]) {
    assert.equal(assertExit(await world.run(flags, ['echo', 'ran']), 125).stdout, '');
  }
});

for (const name of ['TERM', 'INT', 'HUP', 'QUIT', 'USR1', 'USR2']) {
  test(`SIG${name} reaches the server, which chooses its own status`, async (t) => {
    const world = new World(t);
    const script = `trap 'echo caught; exit 7' ${name}; echo ready; sleep 60 & wait`;
    const child = world.spawn([], ['sh', '-c', script]);

    await child.readLine();
    child.kill(`SIG${name}`);
    assert.equal(assertExit(await child.wait(), 7).stdout, 'ready\ncaught\n');
  });
}

test('a server stands still whenever a terminal stops mcpcage', async (t) => {
  const child = new World(t).spawn([], ['sh', '-c', 'echo ready; exec cat']);
  const isStopped = (pid) => /^t/i.test(parseStatus(procFile(pid, 'status')).State);
  const isServer = (pid) => procFile(pid, 'comm') === 'cat\n';

  await child.readLine();
  const server = await waitFor('the server', () => processTree(child.pid).find(isServer));
  for (const signal of ['SIGTSTP', 'SIGTTIN', 'SIGTTOU']) {
    child.kill(signal);
    await waitFor(`both to stop at ${signal}`, () => [child.pid, server].every(isStopped));
    child.kill('SIGCONT');
    child.write(`${signal}\n`);
    assert.equal(await child.readLine(), signal);
  }
});

test('the run ends with the server, whatever it left in the background', async (t) => {
  const world = new World(t);
  const child = world.spawn([], ['sh', '-c', 'setsid sleep 100 & echo ready; read -r x; exit 3']);

  await child.readLine();
  const tree = processTree(child.pid);
  child.write('\n');
  assertExit(await child.wait(), 3);
  assert.deepEqual(tree.filter(isAlive), []);
});

test("an MCP server that lingers is ended before the clients' own timers", async (t) => {
  const world = new World(t);
  const server = serverThat('trap "" TERM; echo lingering >&2; sleep 100');

  const bare = await converse(world.spawnBare(serverThat('exec sleep 100')));
  bare.closeInput();

  // A loaded machine can hold up any one attempt.
  let fastest = Infinity;
  for (let attempt = 0; attempt < 5 && fastest >= SDK_GRACE_MS; attempt++) {
    const child = await converse(world.spawn([], server));
    const start = performance.now();
    child.closeInput();
    assert.match((await child.wait()).stderr, /lingering/);
    fastest = Math.min(fastest, performance.now() - start);
  }
  assert.ok(fastest < SDK_GRACE_MS, `it took ${fastest} ms`);
  assert.ok(isAlive(bare.pid), 'unconfined, it still lingers');
});

test('a request that hangs does not keep a server whose client has closed', async (t) => {
  const world = new World(t);
  const child = await converse(world.spawn([], serverThat('exec sleep 100')));

  child.send({ id: 'hangs', method: 'tools/call' });
  child.closeInput();
  const reply = await child.receive();
  assert.equal(reply.id, 'hangs');
  assert.match(reply.error.message, /the client closed its input/);
  assertExit(await child.wait(), 143);
});

test('an MCP server that ends by itself keeps its status and its last words', async (t) => {
  const world = new World(t);
  const child = await converse(world.spawn([], serverThat('echo goodbye; exit 4')));

  child.closeInput();
  assert.match(assertExit(await child.wait(), 4).stdout, /goodbye\n$/);
});

test('a plain command runs to its end after its input closes', async (t) => {
  const world = new World(t);
  const command = ['sh', '-c', 'sort; sleep 3; echo finished'];
  const result = await world.run([], command, { input: 'b\na\n' });

  assert.equal(assertExit(result).stdout, 'a\nb\nfinished\n');
});

test('standard streams may be files, /dev/null or closed', async (t) => {
  const world = new World(t);
  const redirected = (streams) =>
    world.run([], ['sh', '-c', 'cat; exit 5'], { via: ['sh', '-c', `"$@" ${streams}`, 'sh'] });
  world.write('in', 'text\n');

  assertExit(await redirected('<in >out'), 5);
  assert.equal(world.read('out'), 'text\n');
  assertExit(await redirected('</dev/null >/dev/null 2>&1'), 5);
  assertExit(await redirected('<&- >&- 2>&-'), 5);
});
