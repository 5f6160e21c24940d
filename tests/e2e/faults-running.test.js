// Descriptors that run out while a server is up, and then come back.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import net from 'node:net';
import test from 'node:test';

import { Gateway, tiny } from './gateway/harness.js';
import {
  assertExit,
  listen,
  needsFirstPass,
  needsRoot,
  needsThorough,
  needsTools,
  parseStatus,
  procFile,
  sleep,
  waitFor,
  World,
} from './lib/index.js';
import { UNHURRIED } from './packages/store.js';

const skip = needsFirstPass() || needsTools('prlimit', 'bash');

const setLimit = (pid, count) => execFileSync('prlimit', [`--pid=${pid}`, `--nofile=${count}:`]);
const descriptorsOf = (pid) => fs.readdirSync(`/proc/${pid}/fd`).map(Number);

/** Lets the process open just `spare` more descriptors. */
function starve(pid, spare) {
  const open = descriptorsOf(pid);
  const free = Array.from({ length: 1024 }, (_, fd) => fd).filter((fd) => !open.includes(fd));
  setLimit(pid, free[spare]);
}

/** A loop that spins on a listener is never found asleep. */
async function assertRests(pid) {
  let naps = 0;
  await waitFor('the process to rest', async () => {
    await sleep(5);
    naps = parseStatus(procFile(pid, 'status')).State.startsWith('S') ? naps + 1 : 0;
    return naps >= 3;
  });
}

test('the broker outlasts a lack of descriptors, and lets nothing new out', { skip }, async (t) => {
  const world = new World(t);
  const greeter = () => net.createServer((socket) => socket.end('hello\n'));
  const [allowed, denied] = [await listen(world, greeter()), await listen(world, greeter())];
  const script = `while read -r port; do
    (read -r word </dev/tcp/127.0.0.1/$port && echo $word) 2>/dev/null || echo failed; done`;
  const control = await world.runBare(['bash', '-c', script], { input: `${denied}\n` });
  assert.equal(control.stdout, 'hello\n');

  const flags = [...UNHURRIED, '--allow-host', `localhost:${allowed}`];
  const child = world.spawn(flags, ['bash', '-c', script]);
  const dial = (port) => {
    child.write(`${port}\n`);
    return child.readLine();
  };
  assert.equal(await dial(allowed), 'hello');
  await waitFor('the run to be registered', () => world.exists('store/runs'));
  await assertRests(child.pid);
  const usual = descriptorsOf(child.pid).length;

  for (const spare of [0, 1, 2, 3]) {
    for (const port of [allowed, denied]) {
      starve(child.pid, spare);
      const answer = dial(port);
      // Without even one, the connection waits to be accepted.
      await (spare === 0 ? assertRests(child.pid) : answer);
      setLimit(child.pid, 1024);
      assert.match(await answer, port === allowed ? /hello|failed/ : /failed/);
    }
    assert.equal(await dial(allowed), 'hello');
  }
  assert.match(child.stderr, /Too many open files.*\nmcpcage: .*ulimit -n/);
  await waitFor('descriptors to be closed', () => descriptorsOf(child.pid).length <= usual);
  child.closeInput();
  assertExit(await child.wait());
});

// Only root can list the descriptors of a gateway.
const asRoot = { skip: skip || needsRoot() };

test('the gateway outlasts a lack of descriptors, and keeps its sessions', asRoot, async (t) => {
  const world = new World(t);
  const gateway = await Gateway.start(world, { s: tiny() });
  const { pid } = gateway.child;
  const session = await gateway.session('s');
  const { mark } = await session.result('ping');
  const usual = descriptorsOf(pid).length;

  starve(pid, 0);
  const waiting = await gateway.socket('GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n');
  await assertRests(pid);
  setLimit(pid, 1024);
  await waitFor('an answer', () => waiting.text.includes('200 OK'));
  waiting.socket.destroy();

  let refusals = 0;
  for (const spare of needsThorough() ? [1, 4] : [1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 24, 32, 40]) {
    starve(pid, spare);
    const first = await gateway.initialize('s');
    assert.equal((await session.result('ping')).mark, mark);
    setLimit(pid, 1024);
    if (first.reply.error) {
      assert.match(first.reply.error.message, /Too many open files/);
      refusals++;
    } else {
      const headers = { 'mcp-session-id': first.headers['mcp-session-id'] };
      await gateway.fetch('DELETE', '/mcp/s', { headers });
    }
    await (await gateway.session('s')).delete();
    await gateway.waitForMetric('sandboxes{server="s"}', 1);
  }
  assert.ok(refusals > 0);
  assert.match(gateway.child.stderr, /ulimit -n/);
  await waitFor('descriptors to be closed', () => descriptorsOf(pid).length <= usual);
});

test('a reload that lacks descriptors leaves the old config in force', asRoot, async (t) => {
  const world = new World(t);
  const gateway = await Gateway.start(world, { s: tiny() });
  await assertRests(gateway.child.pid);
  gateway.configure({ s: { command: 'false' } });

  starve(gateway.child.pid, 0);
  assert.match(await gateway.reload(), /old config stays in force/);
  setLimit(gateway.child.pid, 1024);
  await (await gateway.session('s')).result('ping');
  assert.match(await gateway.reload(), /has changed/);
});
