// --fuse, with a real libfuse3 program: tests/fixtures/memo_fs.c.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';

import {
  assertExit,
  BUILD,
  commandLine,
  fixture,
  isAlive,
  needsPrivateMounts,
  needsRoot,
  procFile,
  processTree,
  waitFor,
  withPrivateMounts,
  World,
} from './lib/index.js';

const MEMO_FS = path.join(BUILD, 'tests/fixtures/memo_fs');
const FUSE = ['--fuse', '--read', MEMO_FS, '--cpus', 'unlimited', '--nice', '0'];
const STRANGER = 54321;
const CONNECTIONS = '/sys/fs/fuse/connections';

function needsDevice() {
  try {
    fs.closeSync(fs.openSync('/dev/fuse', 'r+'));
    return false;
  } catch (error) {
    return `needs the right to /dev/fuse (${error.code})`;
  }
}

const skip = (!fs.existsSync(MEMO_FS) && 'needs libfuse3') || needsDevice();
const skipAsRoot = skip || needsRoot() || needsPrivateMounts();
const sh = (script) => ['sh', '-c', `memo_fs() { "${MEMO_FS}" "$@"; }\n${script}`];
const lines = (result) => assertExit(result).stdout.trimEnd().split('\n');
const events = (world, event) => world.log().filter((entry) => entry.event === event);

/** A `via` that gives a /dev/fuse with this mode, and the abort files, and leaves the host's alone. */
function withOwnDevice(world, mode) {
  const folder = world.mkdir('devices');
  return withPrivateMounts(`
    mount -t tmpfs none ${folder}
    mknod -m ${mode} ${folder}/fuse c 10 229
    mount --bind ${folder}/fuse /dev/fuse
    mountpoint -q ${CONNECTIONS} || mount -t fusectl none ${CONNECTIONS}`);
}

/** The starts of command lines for another user, with copies of the programs that it can reach. */
function inviteStranger(world) {
  const [mcpcage, , memoFs] = ['mcpcage', 'mcpcage-init', 'tests/fixtures/memo_fs'].map((name) =>
    world.write(`bin/${path.basename(name)}`, fs.readFileSync(path.join(BUILD, name)), 0o755),
  );
  const run = [mcpcage, 'run', '--fuse', '--read', memoFs, '--cpus', 'unlimited', '--nice', '0'];
  const setpriv = ['setpriv', `--reuid=${STRANGER}`, `--regid=${STRANGER}`, '--clear-groups'];
  const store = world.mkdir('their-store');
  for (const folder of [store, world.path('.sanitizer')]) fs.chownSync(folder, STRANGER, STRANGER);
  return {
    memoFs,
    asStranger: [...setpriv, ...run, '--store', store],
    forStranger: [...run, '--user', `${STRANGER}`],
  };
}

test('a libfuse3 program mounts inside, and only there', { skip }, async (t) => {
  const world = new World(t);
  const script = sh(`mkdir -p /workspace/m && memo_fs /workspace/m || exit
    cat /workspace/m/memo; echo written >/workspace/m/memo; cat /workspace/m/memo
    grep ' /workspace/m ' /proc/mounts; grep CapPrm /proc/self/status; read done`);
  const server = world.spawn([...FUSE, '--name', 'a'], script);

  assert.equal(await server.readLine(), 'from fuse');
  assert.equal(await server.readLine(), 'written');
  assert.match(await server.readLine(), /fuse\.memo_fs rw,nosuid,nodev,/);
  assert.match(await server.readLine(), /^CapPrm:\s+0+$/);

  const tree = processTree(server.pid);
  const daemon = tree.find((pid) => commandLine(pid)[0] === MEMO_FS);
  assert.deepEqual(fs.readdirSync(path.join(world.serverFolder(), 'workspace/m')), []);
  assert.doesNotMatch(procFile('self', 'mountinfo'), /memo_fs/);
  assert.deepEqual(fs.readdirSync(`/proc/${daemon}/root/workspace`), ['m']); // The control.
  assert.throws(() => fs.readFileSync(`/proc/${daemon}/root/workspace/m/memo`), { code: 'EACCES' });
  assert.equal(await world.probe(['--name', 'a'], ['read', '/workspace/m/memo']), 'ENOENT');

  server.closeInput('\n');
  assertExit(await server.wait());
  assert.deepEqual(tree.filter(isAlive), []);
  assert.match(events(world, 'fuse-mounted')[0].message, /at \/workspace\/m$/);

  const without = await world.run(['--read', MEMO_FS, '--name', 'a'], script, { input: '\n' });
  assert.notEqual(without.code, 0);
  assert.equal(without.stdout, '');
});

test('options, unmounting and auto_unmount work', { skip }, async (t) => {
  const world = new World(t);
  const result = await world.run(
    FUSE,
    sh(`cd /tmp; mkdir m
    gone() { while grep -q ' /tmp/m ' /proc/mounts; do sleep 0.05; done; echo "$1"; }
    up() { until [ -e m/memo ]; do sleep 0.05; done; }

    memo_fs -o 'ro,noexec,suid,dev,fsname=a\\,b,default_permissions' m
    grep ' /tmp/m ' /proc/mounts
    exec 3<m/memo
    fusermount3 -u m || echo busy
    exec 3<&-
    until fusermount -uq m; do sleep 0.05; done; gone unmounted

    "${MEMO_FS}" -f m & up; kill -TERM $!; gone 'by its daemon'
    "${MEMO_FS}" -f -o auto_unmount m & up; kill -KILL $!; gone automatically
    "${MEMO_FS}" -f m & up; kill -KILL $!; wait; fusermount3 -u m; gone 'after its death'
    memo_fs -o blkdev m || echo refused`),
  );
  const [mount, ...rest] = lines(result);

  assert.match(mount, /^a,b \/tmp\/m fuse ro,nosuid,nodev,noexec,.*default_permissions/);
  assert.deepEqual(rest, [
    'busy',
    'unmounted',
    'by its daemon',
    'automatically',
    'after its death',
    'refused',
  ]);
});

test('only folders of its own can be mounted on, and only so many', { skip }, async (t) => {
  const world = new World(t);
  const project = world.mkdir('~/work/project');
  world.write('~/work/project/.git/hooks/pre-commit', 'the hook');
  world.mkdir('~/work/project/empty');
  const result = await world.run(
    [...FUSE, '--write', project],
    sh(`cd; mkdir own; ln -s ${project}/empty link
    for place in own own ${project}/empty ${project}/.git/hooks link work . /tmp /usr/share; do
      memo_fs $place && echo mounted || echo refused
    done
    for place in ${project} ${project}/.git/hooks /tmp; do
      fusermount3 -uz $place || echo kept
    done
    for n in $(seq 20); do mkdir /tmp/$n; memo_fs /tmp/$n || break; done
    grep -c memo_fs\\ rw /proc/mounts; cat ${project}/.git/hooks/pre-commit`),
  );

  assert.deepEqual(lines(result), [
    'mounted',
    ...Array(8).fill('refused'),
    ...Array(3).fill('kept'),
    '16',
    'the hook',
  ]);
  assert.match(result.stderr, /cannot mount .*empty: that folder is not the server's own/);
  assert.match(result.stderr, /cannot mount .*work: it would cover a part of the sandbox/);
  assert.match(events(world, 'fuse-denied').at(-1).message, /16 mounts at once/);
});

test('the server still cannot mount by itself', { skip }, async (t) => {
  const world = new World(t);
  const script = sh('mkdir /tmp/m; mount -t tmpfs none /tmp/m || readlink /dev/fuse');

  assert.deepEqual(lines(await world.run(FUSE, script)), ['null']);
});

for (const signal of ['SIGTERM', 'SIGKILL']) {
  test(`a daemon that waits for itself ends, after ${signal}`, { skip: skipAsRoot }, async (t) => {
    const world = new World(t);
    const via = withOwnDevice(world, '600');
    const script = sh(`mkdir /tmp/m; "${MEMO_FS}" -f /tmp/m &
      until [ -e /tmp/m/memo ]; do sleep 0.05; done; cat /tmp/m/knot & wait`);
    const server = world.spawn(FUSE, script, { via });

    await server.waitForStderr(/stalling/);
    const tree = processTree(server.pid);
    server.kill(signal);
    await server.wait();
    await waitFor('the whole tree to end', () => !tree.some(isAlive));
  });
}

test('a daemon cannot hold the supervisor up for good', { skip: skipAsRoot }, async (t) => {
  const world = new World(t);
  const { memoFs, asStranger } = inviteStranger(world);
  // An ordinary user's watchdog borrows such a descriptor, and closing that waits for the daemon.
  const script = `mkdir /tmp/m; ${memoFs} /tmp/m; ${memoFs} --hold /tmp/m/sticky`;
  const server = world.spawnBare(
    [...asStranger, '--enforcement', 'watchdog', '--', 'sh', '-c', script],
    { via: withOwnDevice(world, '666') },
  );

  await server.waitForStderr(/FUSE mounts were cut off/);
  server.kill('SIGTERM');
  assertExit(await server.wait(), 143);
});

test('an ordinary user mounts, or is told the mend', { skip: skipAsRoot }, async (t) => {
  const world = new World(t);
  const { memoFs, asStranger, forStranger } = inviteStranger(world);
  const script = `mkdir /tmp/m; ${memoFs} /tmp/m && cat /tmp/m/memo`;

  for (const start of [asStranger, forStranger]) {
    const attempt = (mode) =>
      world.runBare([...start, '--', 'sh', '-c', script], { via: withOwnDevice(world, mode) });

    assert.deepEqual(lines(await attempt('666')), ['from fuse']);
    assert.match(
      assertExit(await attempt('600'), 125).stderr,
      /needs \/dev\/fuse.*Permission denied\n.*chmod 666 \/dev\/fuse\n/,
    );
  }
});

test('a host without /dev/fuse gets the mend', { skip: needsPrivateMounts() }, async (t) => {
  const world = new World(t);
  const via = withPrivateMounts('mount -t tmpfs none /dev; : >/dev/null');
  const result = await world.run(['--fuse'], [fixture('probe')], { via });

  assert.match(
    assertExit(result, 125).stderr,
    /needs \/dev\/fuse.*No such file.*\n.*(modprobe fuse|--device \/dev\/fuse)\n/,
  );
});

test('a back end that cannot keep a mount inside refuses', async (t) => {
  const world = new World(t);
  const flags = ['--fuse', '--isolation', 'landlock', '--fallback', 'none'];

  const plain = await world.run(flags.slice(1), ['true']);
  if (plain.code !== 0) return t.skip(`needs landlock: ${plain.stderr.split('\n')[0]}`);

  assert.match(assertExit(await world.run(flags, ['true']), 125).stderr, /filesystem\.fuse/);
});

test('explain shows it', { skip }, async (t) => {
  const { policy, files, notes } = await new World(t).explain(['--fuse'], ['true']);

  assert.equal(policy.find(({ key }) => key === 'filesystem.fuse').value, true);
  assert.ok(files.some((file) => file.path === '/mcp-fuse/bin/fusermount3'));
  assert.ok(notes.some((note) => note.includes('may mount FUSE')));
});
