// The file system that a server gets without any grant.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';

import { assertExit, needsPrivateMounts, withPrivateMounts, World } from './lib/index.js';

async function namesIn(listing) {
  const [verdict, ...names] = (await listing).split(' ');
  assert.equal(verdict, 'ok');
  return names;
}

test('the system is read-only, mounts below it too', { skip: needsPrivateMounts() }, async (t) => {
  const world = new World(t);
  const via = withPrivateMounts('mount -t tmpfs stand-in /usr/src; echo text >/usr/src/file');
  const write = ['write', '/usr/src/file', 'changed'];

  assert.equal(await world.probeBare(write, { via }), 'ok');
  assert.equal(await world.probe([], write, { via }), 'EROFS');
  assert.equal(await world.probe([], ['read', '/usr/src/file'], { via }), 'ok text');
});

test("only the server's own folders are mounted writable", async (t) => {
  const world = new World(t);
  const writable = async (promise) =>
    assertExit(await promise)
      .stdout.split('\n')
      .map((line) => line.split(' '))
      .filter((fields) => fields[5]?.startsWith('rw'))
      .map((fields) => fields[4]);
  const command = ['cat', '/proc/self/mountinfo'];
  const own = [world.home, '/workspace', '/tmp', '/var/tmp', '/dev/shm', '/proc'];
  // Landlock then keeps it closed, as the next test shows.
  if ((await world.explain([], command)).sandbox.landlockAbi) own.push('/dev');
  const isOwn = (mount) => own.includes(mount) || /^\/dev\/\w+$/.test(mount);

  assert.ok(!(await writable(world.runBare(command))).every(isOwn));
  const caged = await writable(world.run([], command));
  assert.ok(caged.includes('/workspace'));
  assert.deepEqual(
    caged.filter((mount) => !isOwn(mount)),
    [],
  );
});

test('nothing can be made in the root, /etc or /dev', async (t) => {
  const world = new World(t);

  assert.equal(await world.probe([], ['mkdir', '/workspace/new']), 'ok');
  for (const folder of ['/', '/etc', '/dev', world.root]) {
    const verdict = await world.probe([], ['mkdir', path.join(folder, 'new')]);
    assert.match(verdict, /^(EROFS|EACCES)$/, folder);
  }
});

test("the kernel's settings cannot be written, even when root starts the server", async (t) => {
  const world = new World(t);
  // Opening for writing changes nothing.
  const canOpen = async (file) => (await world.run([], ['sh', '-c', ': >>"$0"', file])).code === 0;

  assert.ok(await canOpen('/workspace/file'));
  assert.ok(!(await canOpen('/proc/sys/kernel/domainname')));
  assert.ok(!(await canOpen('/proc/sys/vm/swappiness')));
});

test("the root holds the system, and none of the host's data", async (t) => {
  const world = new World(t);
  const canary = world.write('canary', 'text');

  assert.equal(await world.probeBare(['read', canary]), 'ok text');
  assert.equal(await world.probe([], ['read', canary]), 'ENOENT');
  for (const folder of ['/var/log', '/var/lib', '/sys/class']) {
    assert.match(await world.probeBare(['list', folder]), /^ok /);
    assert.equal(await world.probe([], ['list', folder]), 'ENOENT', folder);
  }
});

test('/etc holds what programs need, and no secrets', async (t) => {
  const world = new World(t);
  const bare = await namesIn(world.probeBare(['list', '/etc']));
  const caged = await namesIn(world.probe([], ['list', '/etc']));

  for (const name of ['passwd', 'group', 'hosts', 'nsswitch.conf', 'ssl']) {
    assert.ok(caged.includes(name), name);
  }
  assert.ok(bare.includes('shadow'));
  for (const name of ['shadow', 'gshadow', 'sudoers', 'ssh', 'fstab', 'environment', 'apt']) {
    assert.ok(!caged.includes(name), name);
  }
  assert.equal(await world.probe([], ['list', '/etc/ssl/private']), 'ENOENT');
});

test('/dev holds harmless devices alone, and they work', async (t) => {
  const world = new World(t);
  const harmless = /^(core|fd|full|null|ptmx|pts|u?random|shm|std(in|out|err)|tty|zero)$/;
  const others = async (listing) => (await namesIn(listing)).filter((name) => !harmless.test(name));

  assert.notDeepEqual(await others(world.probeBare(['list', '/dev'])), []);
  assert.deepEqual(await others(world.probe([], ['list', '/dev'])), []);
  const script = 'echo x >/dev/null; head -qc 4 /dev/zero /dev/urandom | wc -c';
  assert.equal(assertExit(await world.run([], ['sh', '-ec', script])).stdout, '8\n');
});

for (const folder of ['/tmp', '/dev/shm']) {
  function hostFolder(world) {
    const made = fs.mkdtempSync(path.join(folder, 'mcpcage-test-'));
    world.defer(() => fs.rmSync(made, { recursive: true }));
    return made;
  }

  test(`${folder} is private, and starts empty each time`, async (t) => {
    const world = new World(t);
    const outside = hostFolder(world);
    const inside = `${outside}-inside`;
    const flags = ['--name', 'same'];

    assert.equal(await world.probeBare(['list', outside]), 'ok');
    assert.equal(await world.probe(flags, ['list', outside]), 'ENOENT');
    assert.equal(await world.probe(flags, ['write', inside, 'text']), 'ok');
    assert.ok(!fs.existsSync(inside));
    assert.equal(await world.probe(flags, ['read', inside]), 'ENOENT');
  });

  test(`${folder} is capped`, async (t) => {
    const world = new World(t);
    const flags = ['--tmp-size', '4M'];

    assert.equal(await world.probeBare(['fill', `${hostFolder(world)}/big`, '8']), 'ok');
    assert.equal(await world.probe(flags, ['fill', `${folder}/small`, '2']), 'ok');
    assert.equal(await world.probe(flags, ['fill', `${folder}/big`, '8']), 'ENOSPC');
    const { stdout } = assertExit(await world.run([], ['stat', '-fc', '%b %S', folder]));
    const [blocks, blockSize] = stdout.split(' ').map(Number);
    assert.equal(blocks * blockSize, 256 * 2 ** 20);
  });
}
