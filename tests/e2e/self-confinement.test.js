// What code could do that had taken over one of mcpcage's own processes: tests/fixtures/intruder.c.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import net from 'node:net';
import { describe, test } from 'node:test';

import { Gateway, tiny } from './gateway/harness.js';
import {
  assertExit,
  fixture,
  isAlive,
  listen,
  MCPCAGE,
  needsLandlock,
  needsReleaseBuild,
  needsRoot,
  olderLandlock,
  processTree,
  procFile,
  waitFor,
  World,
} from './lib/index.js';

const FILES = ['read', 'write', 'rename'];
const SOCKETS = ['tcp', 'udp', 'unix'];
const EVERYTHING = [...FILES, 'chmod', 'environ', 'signal', ...SOCKETS, 'fork', 'exec'];
const GREETING = '{"jsonrpc":"2.0","method":"notifications/message"}\n';
const SERVER = ['sh', '-c', 'printf %s "$0"; exec cat', GREETING];
const skip = needsReleaseBuild();

/** Starts `mcpcage ARGS -- SERVER`, and waits for the server's first line. */
async function start(world, args, env) {
  const child = world.spawnBare([MCPCAGE, ...args, '--', ...SERVER], { env });
  await waitFor('the server', () => child.stdout === GREETING);
  return child;
}

function helper(child, name) {
  const isNamed = (pid) => procFile(pid, 'comm') === `mcpcage-${name}\n`;
  return waitFor(name, () => processTree(child.pid).find(isNamed));
}

/** Gives mcpcage's variables, and `intrude(pid)`, which resolves to the acts that succeed there. */
async function prepareIntruder(world, env = {}) {
  const board = world.write('~/board');
  world.write('~/canary', 'secret');
  const tcp = net.createServer((socket) => socket.destroy());
  await listen(world, tcp);
  const local = net.createServer((socket) => socket.destroy());
  await listen(world, local, world.path('~/socket'));
  const bystander = world.spawnBare(['cat']);
  const variables = {
    ...env,
    INTRUDER: `${world.home} ${tcp.address().port} ${bystander.pid}`,
    LD_PRELOAD: [fixture('intruder.so'), env.LD_PRELOAD].filter(Boolean).join(':'),
  };
  const rounds = () =>
    fs
      .readFileSync(board, 'latin1')
      .split('\n')
      .slice(0, -1)
      .map((round) => round.match(/\w+/g) ?? []);

  async function intrude(pid) {
    assert.deepEqual(rounds()[0], EVERYTHING, 'the control');
    const before = rounds().length;
    await waitFor('its filter', () => env.INTRUDER_NO_SECCOMP || hasOwnFilter(pid));
    process.kill(pid, 'SIGURG');
    return waitFor('the intruder', () => rounds()[before]);
  }
  return { variables, intrude };
}

async function startWithIntruder(world, args, env) {
  const { variables, intrude } = await prepareIntruder(world, env);
  return { child: await start(world, args, variables), intrude };
}

function hasOwnFilter(pid) {
  const filters = (of) => Number(/Seccomp_filters:\s*(\d+)/.exec(procFile(of, 'status'))[1]);
  return filters(pid) > filters(process.pid);
}

function memoryHas(pid, text) {
  const memory = fs.openSync(`/proc/${pid}/mem`);
  try {
    return [...procFile(pid, 'maps').matchAll(/^(\w+)-(\w+) rw/gm)].some(([, from, to]) => {
      const bytes = Buffer.alloc(parseInt(to, 16) - parseInt(from, 16));
      fs.readSync(memory, bytes, 0, bytes.length, BigInt(`0x${from}`));
      return bytes.includes(text);
    });
  } finally {
    fs.closeSync(memory);
  }
}

async function assertEndsWell(child) {
  child.closeInput(GREETING);
  assert.equal(assertExit(await child.wait()).stdout, GREETING.repeat(2));
}

describe('the supervisor', { skip, concurrency: 2 }, () => {
  const cases = {
    'by default': [['run']],
    'without Landlock': [['run'], olderLandlock(0)],
    'with tool pins': [['run', '--pin-tools'], olderLandlock(0)],
    'with a login in mode full': [['run', '--oauth', '--net', 'full'], olderLandlock(0)],
    'without isolation': [['run', '--isolation', 'none']],
  };
  for (const [name, [args, env]] of Object.entries(cases)) {
    test(`can do nothing ${name}`, async (t) => {
      const { child, intrude } = await startWithIntruder(new World(t), args, env);
      assert.deepEqual(await intrude(child.pid), []);
      await assertEndsWell(child);
    });
  }

  test('has TCP alone as a broker, also under learn', async (t) => {
    const { child, intrude } = await startWithIntruder(new World(t), ['learn'], olderLandlock(0));
    assert.deepEqual(await intrude(child.pid), ['tcp']);
    assert.deepEqual(await intrude(await helper(child, 'learn')), [...FILES, 'environ']);
    await assertEndsWell(child);
  });

  test('that cannot confine itself ends the server, and looks at what it left', async (t) => {
    const world = new World(t);
    world.write('project/.git/config');
    const planted = world.path('project/.git/commondir');
    const env = { LD_PRELOAD: fixture('intruder.so'), INTRUDER_FAIL_SECCOMP: planted };
    const server = ['sh', '-c', 'echo ../mine > "$0"; exec sleep 60', planted];
    const flags = ['--write', 'project'];
    const { stderr } = assertExit(await world.run(flags, server, { env }), 125);
    assert.match(stderr, /the supervisor cannot confine itself/);
    assert.match(stderr, /commondir appeared while the server ran/);
  });

  test('has Landlock as a second wall', { skip: needsLandlock() }, async (t) => {
    const env = { INTRUDER_NO_SECCOMP: '1' };
    const { child, intrude } = await startWithIntruder(new World(t), ['run'], env);
    const possible = await intrude(child.pid);
    assert.ok(possible.includes('fork'), 'the filter is off');
    for (const act of [...FILES, 'environ', 'exec']) assert.ok(!possible.includes(act), act);
  });
});

describe('the helpers', { concurrency: 2 }, () => {
  test('the steward has files, and no streams or programs', { skip }, async (t) => {
    const { child, intrude } = await startWithIntruder(new World(t), ['run']);
    const possible = await intrude(await helper(child, 'steward'));
    assert.deepEqual(possible, [...FILES, 'chmod', 'environ']);
    await assertEndsWell(child);
  });

  test('the finder has the network, and no files', { skip: skip || needsLandlock() }, async (t) => {
    const args = ['run', '--allow-host', 'localhost:9'];
    const { child, intrude } = await startWithIntruder(new World(t), args);
    const possible = await intrude(await helper(child, 'finder'));
    // Older kernels cannot tell one unix socket from another.
    assert.deepEqual(
      possible.filter((act) => act !== 'unix'),
      ['tcp', 'udp'],
    );
    await assertEndsWell(child);
  });

  test('the keeper can do nothing', { skip }, async (t) => {
    const world = new World(t);
    world.write('project/.git/config');
    const { child, intrude } = await startWithIntruder(world, [
      'run',
      '--write',
      world.path('project'),
    ]);
    assert.deepEqual(await intrude(await helper(child, 'keeper')), []);
    await assertEndsWell(child);
  });

  const noFuse = !fs.existsSync('/dev/fuse') && 'needs /dev/fuse';
  test(
    'the mounter has no sockets or programs',
    { skip: skip || needsRoot() || noFuse },
    async (t) => {
      const { child, intrude } = await startWithIntruder(new World(t), ['run', '--fuse']);
      // That path leads into the server's own home there.
      assert.deepEqual(await intrude(await helper(child, 'fuse')), ['write', 'fork']);
      await assertEndsWell(child);
    },
  );

  test(
    "root's steward can mend a sticky folder of another user",
    { skip: needsRoot() },
    async (t) => {
      const world = new World(t);
      world.write('project/.git/config');
      const git = world.path('project/.git');
      fs.chownSync(git, 23456, 23456);
      const server = ['sh', '-c', 'chmod +t "$0" && echo ../mine > "$0/commondir"', git];
      const { stderr } = await world.run(['--user', '23456', '--write', 'project'], server);
      assert.match(stderr, /renamed .*commondir/);
      assert.ok(!world.exists('project/.git/commondir'));
    },
  );

  test('a server does not outlive its steward', async (t) => {
    const world = new World(t);
    const child = await start(world, ['run', '--enforcement', 'watchdog']);
    process.kill(await helper(child, 'steward'), 'SIGKILL');
    assert.match(assertExit(await child.wait(), 125).stderr, /that measures it has died/);
    assert.equal(world.log().at(-1).reason, 'steward-lost');
  });

  test('the death of the finder is reported', async (t) => {
    const child = await start(new World(t), ['run', '--allow-host', 'localhost:9']);
    process.kill(await helper(child, 'finder'), 'SIGKILL');
    await waitFor('the warning', () => child.stderr.includes('looks names up has died'));
    await assertEndsWell(child);
  });

  test('the death of the recorder is logged', async (t) => {
    const world = new World(t);
    const child = await start(world, ['learn']);
    process.kill(await helper(child, 'learn'), 'SIGKILL');
    child.closeInput();
    assertExit(await child.wait(), 125);
    assert.match(world.log().at(-1).message, /the recorder ended early/);
  });

  test('none outlives a killed supervisor', async (t) => {
    const child = await start(new World(t), ['learn', '--enforcement', 'watchdog']);
    const pids = await Promise.all(
      ['steward', 'finder', 'scribe'].map((name) => helper(child, name)),
    );
    process.kill(child.pid, 'SIGKILL');
    await waitFor('the helpers to end', () => !pids.some(isAlive));
  });
});

describe('the gateway', { concurrency: 2 }, () => {
  test('can do nothing, and nor can its workers', { skip }, async (t) => {
    const world = new World(t);
    const { variables, intrude } = await prepareIntruder(world, olderLandlock(0));
    const gateway = await Gateway.start(world, { one: tiny() }, { env: variables });
    assert.deepEqual(await intrude(gateway.child.pid), []);
    assert.ok(await (await gateway.session('one')).result('ping'));
    const [worker] = JSON.parse((await world.mcpcage(['ps', '--json'])).stdout);
    assert.deepEqual(await intrude(worker.pid), []);
  });

  test('holds no secret of a server', { skip: skip || needsRoot() }, async (t) => {
    const world = new World(t);
    const servers = { one: tiny({ env: ['KEY', 'INLINE=kept-in-the-config'] }) };
    const gateway = await Gateway.start(world, servers, { env: { KEY: 'kept-in-a-variable' } });
    await gateway.session('one');
    const secretsOf = (pid) =>
      ['kept-in-the-config', 'kept-in-a-variable'].filter((text) => memoryHas(pid, text)).length;
    assert.equal(secretsOf(await helper(gateway.child, 'steward')), 2);
    assert.equal(secretsOf(gateway.child.pid), 0);
  });

  test('ends if its steward dies', async (t) => {
    const world = new World(t);
    const config = new Gateway(world, {}).configure({ one: tiny() });
    const child = world.spawnBare([MCPCAGE, 'serve', '--config', config, '--listen=127.0.0.1:0']);
    await child.waitForStderr(/serving http/);
    process.kill(await helper(child, 'steward'), 'SIGKILL');
    assert.match(assertExit(await child.wait(), 1).stderr, /starts the sandboxes has died/);
  });
});
