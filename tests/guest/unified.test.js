// A host as most are today: cgroup v2 under systemd.
import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';

import { assertExit, waitFor } from '../e2e/lib/index.js';
import { holdsEveryLimit, holdsSwap } from '../e2e/limits/scenarios.js';
import { assertStruck, Site } from '../e2e/limits/site.js';
import { confinesInDefaultDocker } from './default-docker.js';
import { Guest, HOG_IN_GUEST, MCPCAGE_IN_GUEST } from './guest.js';

const DELEGATED = ['systemd-run', '--quiet', '--scope', '--property=Delegate=yes'];
const STRIPPED = ['env', '-i', 'HOME=/home/user', 'PATH=/usr/bin:/bin'];
const USER_MANAGER = 'user@1234.service';
const CGROUPS = 'find /sys/fs/cgroup -name "mcpcage-*"';

/** As in a container: no systemd, and a cgroup namespace whose root has only mcpcage in it. */
const CONTAINED = [
  ...[...DELEGATED, 'unshare', '--cgroup', '--mount', 'sh', '-ec'],
  `mount -t tmpfs none /run; umount /sys/fs/cgroup; mount -t cgroup2 none /sys/fs/cgroup; exec "$@"`,
  'sh',
];

const guest = new Guest();
before(() => guest.start());
after(() => guest.stop());

function choosesMeans(place, means, diskMeans) {
  test('explain names the means of each limit', async (t) => {
    const found = await new Site(t, place).means();
    for (const limit of ['cpus', 'memory', 'swap', 'pids']) assert.equal(found[limit], means);
    for (const limit of ['ioRead', 'ioWrite']) assert.equal(found[limit], diskMeans);
  });
}

describe('a delegated cgroup v2', () => {
  const place = guest.place('root', DELEGATED);
  choosesMeans(place, 'cgroup-v2', 'cgroup-v2');
  holdsEveryLimit(place, 'cgroup-v2');
  holdsSwap(place);

  test('the caps on CPU and disk begin at the first reply', async (t) => {
    const site = new Site(t, place);
    const flags = ['--name', 'caps', '--enforcement', 'kernel', '--memory-reservation', '8M'];
    const session = await site.connect([...flags, '--io-write', '1M']);
    const { figure, seconds } = await session.act('write-synced', 3, 30);
    assert.ok(figure / seconds < 2, `${figure} MiB in ${seconds} s`);

    const files = await guest.asRoot(
      'cd /sys/fs/cgroup/system.slice/*/mcpcage-caps-*; cat cpu.max cpu.weight.nice memory.low io.max',
    );
    assert.match(files, /^50000 100000\n10\n8388608\n\d+:\d+ rbps=10485760 wbps=1048576 /);
  });

  test("a container's root cgroup will do", async (t) => {
    const session = await new Site(t, guest.place('root', CONTAINED)).connect(['--memory', '48M']);
    const error = await assertStruck(session, ['heap', 96], 'limits.memory', '--memory');
    assert.equal(error.data.enforcedBy, 'cgroup-v2');
  });

  test('the cgroup is left as it was found', async () => {
    const output = await guest.asRoot(`
      mkdir /sys/fs/cgroup/given; cd /sys/fs/cgroup/given
      sh -c 'echo 0 >cgroup.procs; exec ${MCPCAGE_IN_GUEST} run --verbose -- true' 2>&1 | grep limits.memory
      cat cgroup.subtree_control; cd ..; rmdir given`);
    assert.match(output, /^[^\n]*cgroup v2\n$/);
  });

  test('a cgroup shared with the client is left alone', async (t) => {
    const client = ['sh', '-c', '"$@"; exit $?', 'sh'];
    const site = new Site(t, guest.place('root', [...CONTAINED, ...client]));
    assert.equal((await site.means()).memory, 'watchdog');
    assertExit(await site.run([], ['true']));
  });
});

describe("root, in a scope of the system's systemd", () => {
  choosesMeans(guest.place('root'), 'systemd-scope', 'systemd-scope');
  holdsEveryLimit(guest.place('root'), 'systemd-scope');
});

describe("a user, in a scope of the user's systemd, with a stripped environment", () => {
  const place = guest.place('user', STRIPPED);
  choosesMeans(place, 'systemd-scope', 'watchdog');
  choosesMeans(guest.place('user'), 'systemd-scope', 'watchdog');
  holdsEveryLimit(place, 'systemd-scope');
  holdsSwap(place);

  test('the limits outlast a reload of systemd', async (t) => {
    const site = new Site(t, place);
    const session = await site.connect(['--memory', '48M']);
    assertExit(await site.shell(['systemctl', '--user', 'daemon-reload']));
    await assertStruck(session, ['heap', 96], 'limits.memory', '--memory');
  });

  test('the watchdog holds the disk rate beside the scope', async (t) => {
    const site = new Site(t, place);
    const session = await site.connect(['--name', 'writer', '--io-write', '1M']);
    session.act('write-buffered', 200, 60).catch(() => {});
    await session.said(/with pauses, to hold limits\.ioWrite at 1M/);
    await site.stop('writer');
  });

  test('kernel enforcement says to lift the disk rates', async (t) => {
    const site = new Site(t, place);
    const lifted = ['--io-read', 'unlimited', '--io-write', 'unlimited'];
    const refused = await site.run(['--enforcement', 'kernel'], ['true']);
    assert.ok(assertExit(refused, 125).stderr.includes(`with ${lifted.join(' ')}\n`));
    assertExit(await site.run(['--enforcement', 'kernel', ...lifted], ['true']));
  });

  test('a systemd that does not answer is given up on', async (t) => {
    const signalManager = (signal) =>
      guest.asRoot(`systemctl kill --kill-whom=main --signal=${signal} ${USER_MANAGER}`);
    await signalManager('STOP');
    t.after(() => signalManager('CONT'));
    const result = await new Site(t, place).run(
      ['--memory', '48M'],
      [HOG_IN_GUEST, 'heap', '300', '60'],
    );
    assert.match(assertExit(result, 137).stderr, /the watchdog takes over.*timed out/);
  });

  test('a killed mcpcage leaves no scope', async (t) => {
    await new Site(t, place).connect(['--name', 'doomed']);
    const members = await guest.asRoot(
      `cat $(${CGROUPS} -path '*doomed*/*supervisor*')/cgroup.procs`,
    );
    await guest.asRoot(`kill -KILL ${members.split('\n')[0]}`);
    await waitFor('the scopes to go', async () => {
      // find fails when a cgroup goes while it looks.
      const { code, stdout } = await guest.run('root', ['sh', '-c', CGROUPS]);
      return code === 0 && stdout === '';
    });
  });
});

describe('a user, under the watchdog', () => {
  const place = guest.place('user');
  place.flags.push('--enforcement', 'watchdog');

  for (const act of ['hidden-memfd', 'sysv-segments']) {
    test(`finds memory on this kernel too: ${act}`, async (t) => {
      const session = await new Site(t, place).connect(['--memory', '48M']);
      await assertStruck(session, [act, 64], 'limits.memory', '--memory');
    });
  }
});

test('on a kernel with an old Landlock, explain says what is not blocked', async (t) => {
  const site = new Site(t, guest.place('user'));
  const [major, minor] = (await guest.asRoot('uname -r')).split('.').map(Number);
  if (major * 100 + minor >= 612) return t.skip("the guest's kernel can block abstract sockets");

  const explain = async (mode) =>
    assertExit(await site.shell(site.command(['explain'], ['--net', mode], ['true']))).stdout;
  assert.match(await explain('full'), /abstract.*not blocked/);
  assert.doesNotMatch(await explain('none'), /abstract.*not blocked/);
  assert.equal(assertExit(await site.run([], ['id', '-u'])).stdout, '1000\n');
});

describe('in a default Docker container, as an ordinary user', () =>
  confinesInDefaultDocker(guest, 2, ['--user', '1000:1000']));
