// The network modes full and none, and the host's unix sockets.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import net from 'node:net';
import test from 'node:test';

import { assertExit, backend, denied, listen, NODE, testOnce, World } from './lib/index.js';

const NONE = ['--net', 'none'];
const HAS_LOOPBACK = backend.type !== 'landlock';
const CUT_OFF = HAS_LOOPBACK ? 'ECONNREFUSED' : 'EACCES';

// Node 20 pads an abstract name with zeros, which no other program does.
async function abstractService(world) {
  const name = `mcpcage-test-${randomUUID()}`;
  const script = `import socket; s = socket.socket(socket.AF_UNIX); s.bind('\\0${name}'); s.listen(9)
print(flush=True); input()`;
  await world.spawnBare(['python3', '-c', script]).readLine();
  return `@${name}`;
}

async function landlockVersion(world) {
  return Number((await world.probeBare(['landlock-version'])).split(' ')[1] ?? 0);
}

test("full mode reaches the host's network, and none does not", async (t) => {
  const world = new World(t);
  const connect = ['connect', '127.0.0.1', await listen(world, net.createServer())];
  const env = { MCP_ENABLE_NETWORK_ISOLATION: 'true' };

  assert.equal(await world.probeBare(connect), 'ok');
  assert.equal(await world.probe([], connect), 'ok');
  assert.equal(await world.probe(NONE, connect), CUT_OFF);
  assert.equal(await world.probe([], connect, { env }), CUT_OFF);
});

(HAS_LOOPBACK ? test : testOnce)(
  'none has a working loopback, and no route beyond it',
  async (t) => {
    const world = new World(t);
    const script = `const server = net.createServer((socket) => socket.end('hello'));
    server.listen(0, 'localhost', () => net.connect(server.address().port, 'localhost')
      .on('data', (data) => console.log(String(data), Object.keys(os.networkInterfaces()).join()))
      .on('end', () => server.close()));`;

    assert.equal(assertExit(await world.run(NONE, [NODE, '-e', script])).stdout, 'hello lo\n');
    const routes = await world.probe(NONE, ['read', '/proc/net/route']);
    assert.match(routes, /^ok Iface[^\n]*$/);
  },
);

test("the host's abstract sockets are out of reach with no network", async (t) => {
  const world = new World(t);
  const connect = ['connect-unix', await abstractService(world)];

  assert.equal(await world.probeBare(connect), 'ok');
  assert.equal(await world.probe(NONE, connect), HAS_LOOPBACK ? 'ECONNREFUSED' : 'EPERM');
});

test("the host's abstract sockets are out of reach in full mode, or explain says so", async (t) => {
  const world = new World(t);
  const connect = ['connect-unix', await abstractService(world)];

  assert.equal(await world.probeBare(connect), 'ok');
  if ((await landlockVersion(world)) >= 6) {
    assert.equal(await world.probe([], connect), 'EPERM');
  } else if (!backend.hasOwnTree) {
    assert.equal(await world.probe([], connect), 'EACCES');
  } else {
    assert.match((await world.mcpcage(['explain', '--', 'true'])).stdout, /abstract/);
  }
});

test("a server's own unix sockets work", async (t) => {
  const world = new World(t);
  const script = `import os, socket
for name in (os.environ['TMPDIR'] + '/own', '\\0own-${randomUUID()}'):
    server = socket.socket(socket.AF_UNIX); server.bind(name); server.listen(1)
    socket.socket(socket.AF_UNIX).connect(name)`;

  assertExit(await world.run([], ['python3', '-c', script]));
  assertExit(await world.run(NONE, ['python3', '-c', script]));
});

test("the session's bus is out of reach in both modes", async (t) => {
  const world = new World(t);
  const runtime = world.mkdir('run');
  const bus = await listen(world, net.createServer(), `${runtime}/bus`);
  const env = { XDG_RUNTIME_DIR: runtime, DBUS_SESSION_BUS_ADDRESS: `unix:path=${bus}` };
  // The stand-in answers nothing, so mcpcage should not look for systemd on it.
  const flags = ['--enforcement', 'watchdog'];

  assert.equal(await world.probeBare(['connect-unix', bus], { env }), 'ok');
  for (const mode of [[], NONE]) {
    assert.equal(
      await world.probe([...flags, ...mode], ['connect-unix', bus], { env }),
      denied('ENOENT'),
    );
  }
});

test('--socket opens one socket, and not its neighbour', async (t) => {
  const world = new World(t);
  const granted = await listen(world, net.createServer(), world.path('granted.sock'));
  const other = await listen(world, net.createServer(), world.path('other.sock'));
  const flags = [...NONE, '--socket', granted];

  assert.equal(await world.probeBare(['connect-unix', other]), 'ok');
  assert.equal(await world.probe(flags, ['connect-unix', granted]), 'ok');
  assert.equal(await world.probe(flags, ['connect-unix', other]), denied('ENOENT'));
});

testOnce('a low port of its own network needs --cap-add NET_BIND_SERVICE', async (t) => {
  const world = new World(t);
  const bind = ['bind', '127.0.0.1', '80'];

  assert.equal(await world.probe([...NONE, '--cap-add', 'NET_BIND_SERVICE'], bind), 'ok');
  assert.equal(await world.probe(NONE, bind), 'EACCES');
});
