// However a run is cut short, no process of it stays behind.
import assert from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import test from 'node:test';

import {
  backend,
  isAlive,
  processesMentioning,
  processTree,
  procFile,
  sleep,
  testOnce,
  waitFor,
  World,
} from './lib/index.js';

/**
 * A server that ignores SIGTERM and the end of its input, with a child in another session. Its
 * processes, and mcpcage's, are known by a duration that no other test uses.
 */
function stubbornServer(world) {
  const duration = `100.${randomInt(1e12, 1e13)}`;
  const reply = '{"jsonrpc":"2.0","id":1,"result":{}}';
  const script = `trap "" TERM HUP; setsid sleep ${duration} & read -r _; echo '${reply}'; wait`;
  const survivors = () => processesMentioning(duration);
  world.defer(() => survivors().forEach((pid) => process.kill(pid, 'SIGKILL')));
  return { command: ['sh', '-c', script], survivors };
}

async function started(child) {
  child.send({ id: 1, method: 'initialize', params: {} });
  await child.receive();
  return child;
}

function allEnd(survivors) {
  return waitFor(
    () => `the end of the processes ${survivors()}`,
    () => survivors().length === 0,
    20_000,
  );
}

testOnce('unconfined, the stand-in server does leave an orphan', async (t) => {
  const world = new World(t);
  const { command, survivors } = stubbornServer(world);
  const child = await started(world.spawnBare(command));

  child.closeInput();
  child.kill();
  await waitFor('the server to die', () => !isAlive(child.pid));
  await waitFor('the orphan', () => survivors().length === 1);
});

const initIn = (tree) => tree.find((pid) => procFile(pid, 'comm') === 'mcpcage-init\n');

const ENDINGS = {
  'its input is closed': (child) => child.closeInput(),
  'mcpcage gets SIGTERM': (child) => child.kill('SIGTERM'),
  'mcpcage gets SIGKILL': (child) => child.kill('SIGKILL'),
  "mcpcage's child gets SIGKILL, and then mcpcage": (child, tree) => {
    process.kill(tree[1], 'SIGKILL');
    child.kill('SIGKILL');
  },
  'init gets SIGKILL': (child, tree) => process.kill(initIn(tree), 'SIGKILL'),
  'init and mcpcage get SIGKILL at once': (child, tree) => {
    child.kill('SIGSTOP');
    process.kill(initIn(tree), 'SIGKILL');
    child.kill('SIGKILL');
  },
};

for (const [ending, end] of Object.entries(ENDINGS)) {
  // SIGTERM leaves a stubborn server ten seconds, and then ends it as closed input does.
  (/SIGTERM/.test(ending) ? testOnce : test)(`no process is left when ${ending}`, async (t) => {
    const world = new World(t);
    const { command, survivors } = stubbornServer(world);
    const child = await started(world.spawn([], command));
    const tree = processTree(child.pid);

    end(child, tree);
    await allEnd(() => [...tree.filter(isAlive), ...survivors()]);
  });
}

test('no process is left when the client gets SIGKILL', async (t) => {
  const world = new World(t);
  const { command, survivors } = stubbornServer(world);
  // The test keeps the pipes open, as another child of the client might.
  const client = ['sh', '-c', 'exec 3<&0; "$@" <&3 & wait', 'client'];
  const child = await started(world.spawn([], command, { via: client }));
  const tree = processTree(child.pid);

  child.kill();
  await allEnd(() => [...tree.filter(isAlive), ...survivors()]);
});

test('no process is left when mcpcage gets SIGKILL at any moment of its start', async (t) => {
  const world = new World(t);
  const { command, survivors } = stubbornServer(world);
  const attempts = backend.hasOwnTree ? 60 : 20;
  const before = performance.now();
  (await started(world.spawn([], command))).kill();
  const startMs = performance.now() - before;

  const children = [];
  for (let attempt = 0; attempt < attempts; attempt++) {
    const child = world.spawn([], command);
    children.push(child);
    await sleep((startMs * attempt) / attempts);
    child.kill();
  }
  await allEnd(survivors);
  // A helper process that names no command would still hold mcpcage's output open.
  await Promise.all(children.map((child) => child.wait(20_000)));
  assert.equal((await world.run([], ['echo', 'again'])).stdout, 'again\n');
});
