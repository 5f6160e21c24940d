// Hosts that are old, odd or broken: each either works, or says why not and runs nothing.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';

import {
  assertExit,
  fixture,
  needsOrdinaryUser,
  needsPrivateMounts,
  tool,
  withPrivateMounts,
  World,
} from './lib/index.js';

/** The options that put a stand-in for bwrap first on PATH. */
function withBwrap(world, script) {
  world.write('bin/bwrap', `#!/bin/bash\n${script}\n`, 0o755);
  return { env: { PATH: `${world.path('bin')}:${world.env.PATH}` } };
}

/** A stand-in that sees every option in `words`, those in the file behind --args too. */
function withBwrapThatReads(world, script) {
  return withBwrap(world, `mapfile -d '' words </proc/self/fd/$2; shift 2\n${script}`);
}

/** Checks that mcpcage refuses, and gives its message. */
async function refusal(world, options) {
  const out = world.mkdir('out');
  const flags = ['--fallback', 'none', '--write', out];
  const result = await world.run(flags, ['/bin/touch', `${out}/ran`], options);

  assert.equal(assertExit(result, 125).stdout, '');
  assert.ok(!world.exists('out/ran'), 'the command ran');
  assert.match(result.stderr, /^mcpcage: /);
  return result.stderr;
}

test('a missing bwrap names the package to install', { skip: needsPrivateMounts() }, async (t) => {
  const world = new World(t);
  const hide = `for file in /usr/bin/bwrap /usr/local/bin/bwrap ${tool('bwrap')}; do
    if [ -e $file ]; then mount --bind ${world.write('empty')} $file; fi; done`;

  assert.match(await refusal(world, { via: withPrivateMounts(hide) }), /install bubblewrap/);
});

test('a host that forbids user namespaces gets the AppArmor profile as the mend', async (t) => {
  const world = new World(t);
  const script = 'echo "bwrap: setting up uid map: Permission denied" >&2; exit 1';
  const message = await refusal(world, withBwrap(world, script));

  assert.match(message, /setting up uid map: Permission denied/);
  assert.match(message, /AppArmor.*apparmor_parser/s);
  assert.match(JSON.stringify(world.log()), /uid map/);
});

test('a bwrap that exits at once is not taken for a server that did', async (t) => {
  const world = new World(t);

  assert.match(await refusal(world, withBwrap(world, 'exit 0')), /bubblewrap/);
});

test('a bwrap that only executes its command is caught from inside', async (t) => {
  const world = new World(t);
  const script = `touch ${world.path('used')}; exec "\${@: -2}"`;

  assert.match(await refusal(world, withBwrap(world, script)), /check from inside/);
  assert.ok(world.exists('used'));
});

const DAMAGE = {
  'shares the network': ['--unshare-net', '--unshare-ipc'],
  "shares the host's IPC": ['--unshare-ipc', '--unshare-pid'],
  'mounts the system writable': ['--ro-bind', '--bind'],
  'leaves the root writable': ['--remount-ro', '--dir'],
};

for (const [damage, [option, replacement]] of Object.entries(DAMAGE)) {
  test(`a bwrap that ${damage} is caught from inside`, async (t) => {
    const world = new World(t);
    const runReplacing = (word) => {
      const script = `exec ${tool('bwrap')} "\${words[@]/#${word}/${replacement}}" "$@"`;
      const flags = ['--fallback', 'none', '--net', 'none'];
      return world.run(flags, ['echo', 'ran'], withBwrapThatReads(world, script));
    };

    assert.equal(assertExit(await runReplacing('--no-such-option')).stdout, 'ran\n');
    const { stdout, stderr } = assertExit(await runReplacing(option), 125);
    assert.equal(stdout, '');
    assert.match(stderr, /check from inside/);
  });
}

test('a bwrap that rejects newer options works, with the same confinement', async (t) => {
  const world = new World(t);
  const newer = 'size perms chmod disable-userns bind-fd ro-bind-fd argv0 clearenv level-prefix';
  const options = withBwrapThatReads(
    world,
    `for word in "\${words[@]}"; do
      if [[ $word == --* && " ${newer} " == *" \${word#--} "* ]]; then
        echo "bwrap: Unknown option $word" >&2; exit 1
      fi
    done
    touch ${world.path('used')}; exec ${tool('bwrap')} "\${words[@]}" "$@"`,
  );
  const notes = world.mkdir('~/notes');
  const secret = world.write('~/secret', 'text');
  const probe = (...act) => world.probe(['--write', notes, '--tmp-size', '4M'], act, options);

  assert.equal(await probe('write', `${notes}/new`, 'text'), 'ok');
  assert.ok(world.exists('used') && world.exists('~/notes/new'));
  assert.equal(await probe('read', secret), 'ENOENT');
  assert.match(await probe('read', '/etc/passwd'), /^ok tester:/);
  for (const folder of ['/tmp', '/dev/shm']) {
    assert.equal(await probe('fill', `${folder}/small`, '2'), 'ok');
    assert.equal(await probe('fill', `${folder}/big`, '8'), 'ENOSPC');
  }
});

test('resolv.conf may be a link into /run', { skip: needsPrivateMounts() }, async (t) => {
  const world = new World(t);
  const folder = '/run/systemd/resolve';
  const resolver = world.write('run/systemd/resolve/stub-resolv.conf', 'nameserver 127.0.0.9');
  world.write('run/systemd/resolve/neighbour', 'text');
  world.symlink('etc/resolv.conf', `..${folder}/stub-resolv.conf`);
  for (const name of ['passwd', 'group', 'hosts', 'ld.so.cache']) {
    world.write(`etc/${name}`, fs.readFileSync(`/etc/${name}`));
  }
  const via = withPrivateMounts('mount -n --bind run /run; mount -n --bind etc /etc');
  const neighbour = ['read', `${folder}/neighbour`];

  assert.equal(
    await world.probe([], ['read', '/etc/resolv.conf'], { via }),
    'ok nameserver 127.0.0.9',
  );
  assert.equal(await world.probeBare(neighbour, { via }), 'ok text');
  assert.equal(await world.probe([], neighbour, { via }), 'ENOENT');

  fs.rmSync(resolver); // As when the resolver's service is not running.
  assert.equal(await world.probe([], ['read', '/etc/resolv.conf'], { via }), 'ENOENT');
});

test('a client may pass nothing but HOME and PATH', async (t) => {
  const world = new World(t);
  const via = ['env', '-i', `HOME=${world.home}`, 'PATH=/usr/bin:/bin'];

  assert.equal(await world.probe([], ['write', '/workspace/kept', 'text'], { via }), 'ok');
  assert.ok(world.exists('~/.local/share/mcpcage/servers'));
});

test('a working folder that has been deleted does no harm', async (t) => {
  const world = new World(t);
  const options = { cwd: world.mkdir('gone'), via: ['sh', '-c', 'rmdir "$PWD"; exec "$@"', 'sh'] };

  assertExit(await world.run([], [fixture('probe'), 'descriptors'], options));
});

async function assertStoreIsBlamed(world, store, cause, via) {
  const message = await refusal(world, { env: { MCP_PACKAGE_STORE_DIR: store }, via });

  assert.ok(message.includes(store), message);
  assert.match(message, cause);
  assert.match(message, /--store/);
}

test('a store below a file is refused', async (t) => {
  const world = new World(t);

  await assertStoreIsBlamed(world, `${world.write('file')}/store`, /not a (directory|folder)/i);
});

test('a store without write permission is refused', { skip: needsOrdinaryUser() }, async (t) => {
  const world = new World(t);
  fs.chmodSync(world.mkdir(world.store), 0o500);

  await assertStoreIsBlamed(world, world.store, /Permission denied/);
});

test('a store on a read-only disk is refused', { skip: needsPrivateMounts() }, async (t) => {
  const world = new World(t);
  const via = withPrivateMounts(`mount -t tmpfs -o ro stand-in ${world.mkdir(world.store)}`);

  await assertStoreIsBlamed(world, world.store, /Read-only/, via);
});
