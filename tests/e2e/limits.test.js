import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import { describe, test } from 'node:test';

import {
  assertExit,
  condaTool,
  fixture,
  isAlive,
  needsConda,
  needsPrivateMounts,
  needsRoot,
  officialServer,
  processesMentioning,
  processTree,
  procFile,
  sleep,
  waitFor,
  withPrivateMounts,
  World,
} from './lib/index.js';
import { holdsEveryLimit } from './limits/scenarios.js';
import {
  assertStruck,
  cgroupsNamed,
  meansOnThisHost,
  MIB,
  onThisHost,
  Site,
} from './limits/site.js';

const MEANS = await meansOnThisHost();
const noKernel =
  ['memory', 'pids', 'cpus'].some((limit) => MEANS[limit] === 'watchdog') &&
  'this user can have no cgroup here';
const WATCHDOG = onThisHost('--enforcement', 'watchdog');

/** As processTree, but quick enough not to delay a kill. */
function family(pid) {
  const children = procFile(pid, `task/${pid}/children`).split(' ').slice(0, -1);
  return [pid, ...children.flatMap(family)];
}

describe(`the kernel (${MEANS.memory})`, { skip: noKernel, concurrency: 2 }, () => {
  holdsEveryLimit(onThisHost(), MEANS.memory);

  test('a limit too small for the sandbox itself is named', async (t) => {
    for (const size of ['1B', '64K']) {
      const result = await new World(t).run(['--memory', size], ['true']);
      assert.equal(result.code, 137, result.stderr);
      assert.match(result.stderr, new RegExp(`limits\\.memory is ${size}[^]*add --memory`));
    }
  });

  test('the user is told when a cap slows the server', async (t) => {
    const site = new Site(t, onThisHost());
    const session = await site.connect(['--name', 'slowed', '--cpus', '0.02', '--nice', '0']);
    session.act('spin', 60, 60).catch(() => {});
    await session.said(/slowing the server, to hold limits\.cpus at 0\.02[^]*add --cpus 0\.04/);
    await site.stop('slowed');
  });

  test('a run that ends removes its cgroups', async (t) => {
    const name = `tidy-${process.pid}`;
    const session = await new Site(t, onThisHost()).connect(['--name', name]);
    assert.notDeepEqual(cgroupsNamed(name), []);
    await session.close();
    await session.exitCode();
    assert.deepEqual(cgroupsNamed(name), []);
  });
});

describe('the watchdog', { concurrency: 2 }, () => {
  holdsEveryLimit(WATCHDOG, 'watchdog');

  for (const place of [
    'shared-mapping',
    'tmp-file',
    'shm-file',
    'memfd',
    'hidden-memfd',
    'sysv-segments',
    'after-main-thread',
    'copied-on-write',
  ]) {
    test(`finds memory: ${place}`, async (t) => {
      const site = new Site(t, WATCHDOG);
      assert.equal(await site.actBare(place, 64), 64);
      const session = await site.connect(['--memory', '48M']);
      await assertStruck(session, [place, 64], 'limits.memory', '--memory');
    });
  }

  test('counts shared pages once, and address space not at all', async (t) => {
    const session = await new Site(t, WATCHDOG).connect(['--memory', '48M']);
    for (const act of ['shared-by-fork', 'shared-by-memfd', 'shared-by-vfork', 'address-space']) {
      assert.equal((await session.act(act, 32, 0.6)).figure, 32, act);
    }
  });

  for (const [act, key, flag] of [
    ['spin-in-children', 'limits.cpus', '--cpus'],
    ['spin-in-disowned-children', 'limits.cpus', '--cpus'],
    ['write-buffered', 'limits.ioWrite', '--io-write'],
    ['write-hidden', 'limits.ioWrite', '--io-write'],
    ['write-in-children', 'limits.ioWrite', '--io-write'],
    ['write-in-disowned-children', 'limits.ioWrite', '--io-write'],
    ['read-uncached', 'limits.ioRead', '--io-read'],
  ]) {
    test(`pauses, and says so: ${act}`, async (t) => {
      const site = new Site(t, WATCHDOG);
      const folder = site.world.mkdir('disk');
      site.world.write('disk/data', Buffer.alloc(MIB, 1));
      const limit = flag === '--cpus' ? '0.02' : '1M';
      const flags = ['--cpus', 'unlimited', flag, limit, '--write', folder, '--cwd', folder];
      const session = await site.connect(['--name', 'slowed', ...flags]);
      session.act(act, 512, 60).catch(() => {});
      await session.said(new RegExp(`with pauses, to hold ${key} at ${limit}[^]*add ${flag} `));
      assert.equal(site.world.log().filter(({ event }) => event === 'throttled').length, 1);
      await site.stop('slowed');
    });
  }

  test('ends a server that wakes itself from pauses', async (t) => {
    const session = await new Site(t, WATCHDOG).connect(['--cpus', '0.01', '--nice', '0']);
    const error = await assertStruck(session, ['spin-through-pauses', 60], 'limits.cpus', '--cpus');
    assert.match(error.message, /kept running while it was paused/);
  });

  test('leaves nothing paused when mcpcage is killed', async (t) => {
    const flags = ['--enforcement', 'watchdog', '--cpus', '0.01'];
    const child = new World(t).spawn(flags, [fixture('hog')]);
    child.send({ id: 1, method: 'ping' });
    await child.receive();
    child.send({ id: 2, method: 'tools/call', params: { name: 'spin', amount: 60, seconds: 60 } });
    const isPaused = (pid) => /^State:\tT/m.test(procFile(pid, 'status'));
    const paused = await waitFor('a pause', () => processTree(child.pid).find(isPaused));
    child.kill();
    await waitFor('the paused process to end', () => !isAlive(paused));
  });

  const noBackstop = os.release().localeCompare('5.14', 'en', { numeric: true }) < 0;
  test(
    'bounds a fork bomb between looks',
    { skip: noBackstop && 'needs Linux 5.14' },
    async (t) => {
      const site = new Site(t, WATCHDOG);
      const result = await site.run(['--pids', '16'], ['cat', '/proc/self/limits']);
      assert.match(assertExit(result).stdout, /^Max processes +33 +33 /m);
    },
  );

  test('makes no cgroup, and says what it cannot do', async (t) => {
    const name = `plain-${process.pid}`;
    const site = new Site(t, WATCHDOG);
    const session = await site.connect(['--name', name, '--memory-reservation', '64M']);
    assert.deepEqual(cgroupsNamed(name), []);
    await session.said(/limits\.memoryReservation has no effect/);
  });
});

describe('on any host', { concurrency: 2 }, () => {
  test(
    'without cgroups, best runs and kernel refuses',
    { skip: needsPrivateMounts() },
    async (t) => {
      const world = new World(t);
      const via = withPrivateMounts('mount -t tmpfs none /sys/fs/cgroup');
      assertExit(await world.run([], ['true'], { via }));

      const refused = await world.run(['--enforcement', 'kernel'], ['echo', 'ran'], { via });
      assert.equal(assertExit(refused, 125).stdout, '');
      const [, lifted] = /lift those limits with (.*)/.exec(refused.stderr);
      assert.match(lifted, /--memory unlimited/);
      const flags = ['--enforcement', 'kernel', ...lifted.split(' ')];
      assertExit(await world.run(flags, ['true'], { via }));
    },
  );

  test('ps shows use beside each limit, and the log keeps the peaks', async (t) => {
    const site = new Site(t, onThisHost());
    const session = await site.connect(['--name', 'measured', '--memory', '128M']);
    session.act('heap', 40, 60).catch(() => {});
    const memory = await waitFor('ps to show the memory', async () => {
      const [run] = JSON.parse(assertExit(await site.world.mcpcage(['ps', '--json'])).stdout);
      return run?.limits?.memory.current >= 40 * MIB && run.limits.memory;
    });
    assert.equal(memory.limit, 128 * MIB);
    assert.equal(memory.enforcedBy, MEANS.memory);
    await site.stop('measured');
    await session.exitCode();
    assert.ok(site.world.log().at(-1).limits.memory.peak >= 40 * MIB);
  });

  for (const enforcement of ['best', 'watchdog']) {
    const flags = ['--enforcement', enforcement, '--startup-timeout', '60s'];

    test(`a real Node server fits the default limits (${enforcement})`, async (t) => {
      const session = await new World(t).connect(flags, officialServer('everything'));
      await session.call('trigger-long-running-operation', { duration: 1, steps: 1 });
      assert.match((await session.call('echo', { message: 'still here' })).text, /still here/);
    });

    test(`a server of another user is held (${enforcement})`, { skip: needsRoot() }, async (t) => {
      const site = new Site(t, onThisHost(...flags, '--user', '65534'));
      const session = await site.connect(['--memory', '48M']);
      await assertStruck(session, ['hidden-memfd', 64], 'limits.memory', '--memory');
    });

    const skip = needsConda('python');
    test(`a real Python server fits the default limits (${enforcement})`, { skip }, async (t) => {
      const server = [condaTool('python'), fixture('sdk_server.py')];
      const session = await new World(t).connect(flags, server);
      await sleep(500);
      assert.equal((await session.call('add', { a: 2, b: 3 })).text, '5');
    });
  }

  test('200 runs killed at random moments leave nothing', async (t) => {
    const world = new World(t);
    const name = `killed-${process.pid}`;
    const marker = world.mkdir('marker');
    const flags = ['--name', name, '--read', marker];
    const script = 'trap "" TERM; setsid sh -c "sleep 90; :" "$0" & echo up; wait';
    const mounts = () => fs.readFileSync('/proc/self/mountinfo', 'utf8').split('\n');
    const start = () => world.spawn(flags, ['sh', '-c', script, marker]);

    const began = performance.now();
    const control = start();
    await control.readLine();
    const startMs = performance.now() - began;
    assert.ok(processesMentioning(marker).length >= 2);
    control.kill();

    for (let round = 0; round < 200; round++) {
      const child = start();
      await sleep(Math.random() * 1.5 * Math.min(startMs, 100));
      const tree = family(child.pid);
      child.kill();
      await child.wait();
      await waitFor(`the end of ${tree}`, () => !tree.some(isAlive));
    }
    await waitFor('the last process to end', () => processesMentioning(marker).length === 0);
    assert.deepEqual(
      mounts().filter((line) => line.includes(world.root)),
      [],
    );
    await waitFor('a start to sweep the cgroups', async () => {
      assertExit(await world.run([], ['true']));
      return cgroupsNamed(name).length === 0;
    });
  });
});
