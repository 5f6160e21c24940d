// The two loopbacks, published and low ports, IPv6, and hosts that lack something.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import {
  assertExit,
  fixture,
  IS_ROOT,
  isAlive,
  needsRoot,
  NODE,
  parseStatus,
  processTree,
  procFile,
  waitFor,
} from './lib/index.js';
import {
  allow,
  assertReset,
  HOST,
  needsTestNetwork,
  remoteControl,
  TestNetwork,
} from './network/testnet.js';

const skip = needsTestNetwork();
const network = TestNetwork.shared();
const MODES = { none: ['--net', 'none'], partial: allow('allowed.test') };

test('localhost:PORT opens that one port of the host', { skip }, async (t) => {
  const world = network.world(t);
  const host = world.clientBare();
  await host.ask('serve', '127.0.0.1', 9001, 'four');
  await host.ask('serve', '::1', 9002, 'six');
  await host.ask('serve', '127.0.0.1', 9003, 'closed');
  assert.equal(await host.ask('fetch', 'http://127.0.0.1:9003/'), 'closed/');

  const rules = allow('localhost:9001', 'localhost:9002', '*:9003', 'localhost:9004');
  const caged = world.client([...rules, '--allow-local']);
  for (const name of ['localhost', '127.0.0.1', '[::1]']) {
    assert.equal(await caged.ask('fetch', `http://${name}:9001/`), 'four/');
    assert.equal(await caged.ask('fetch', `http://${name}:9002/`), 'six/');
    assert.equal(await caged.ask('fetch', `http://${name}:9003/`), 'ECONNREFUSED');
    assertReset(await caged.ask('fetch', `http://${name}:9004/`));
  }
});

test('a rule for 127.0.0.1 says how to open the loopback', { skip }, async (t) => {
  const result = await network.world(t).run(allow('127.0.0.1:9001'), ['true']);
  assert.match(assertExit(result).stderr, /127\.0\.0\.1:9001 does not open .*localhost:PORT does/);
});

test('the server can listen on a port that its rules allow', { skip }, async (t) => {
  const caged = network.world(t).client(allow('*:8080'));
  assert.equal(await caged.ask('serve', '::', 8080, 'own'), 'listening');
  assert.equal(await caged.ask('fetch', 'http://127.0.0.1:8080/'), 'own/');
  assert.equal(await caged.ask('fetch', 'http://allowed.test:8080/'), 'page of allowed.test:8080');
});

test('one sandbox cannot reach another', { skip }, async (t) => {
  const world = network.world(t);
  const first = world.client(['--name', 'first', ...MODES.partial, '--publish', '9001']);
  await first.ask('serve', '::', 9001, 'first');
  const urls = ['127.0.0.1', '[::1]', '29.77.0.2'].map((host) => `http://${host}:9001/`);
  for (const url of urls) assert.equal(await first.ask('fetch', url), 'first/');
  assert.equal(await world.clientBare().ask('fetch', urls[0]), 'first/');

  const second = world.client([...allow('*:9001'), '--allow-local']);
  for (const url of urls) assert.equal(await second.ask('fetch', url), 'ECONNREFUSED');
  assertReset(await second.ask('fetch', 'http://29.77.0.1:9001/'));
  assertReset(await second.ask('fetch', `http://${HOST}:9001/`));
});

for (const [mode, flags] of Object.entries(MODES)) {
  test(`an OAuth callback reaches a published port, under ${mode}`, { skip }, async (t) => {
    const world = network.world(t);
    const browser = world.clientBare();
    const caged = world.client([...flags, '--publish', '3334', '--publish', '3335']);
    await caged.ask('environment');
    assertReset(await browser.ask('fetch', 'http://127.0.0.1:3334/'));

    await caged.ask('serve', '127.0.0.1', 3334, 'got ');
    await caged.ask('serve', '::1', 3335, 'got ');
    await caged.ask('serve', '127.0.0.1', 3336, 'got ');
    for (const host of ['127.0.0.1:3334', '[::1]:3334', 'localhost:3335']) {
      assert.equal(await browser.ask('fetch', `http://${host}/back?code=1`), 'got /back?code=1');
    }
    assert.equal(await browser.ask('fetch', 'http://127.0.0.1:3336/'), 'ECONNREFUSED');
    assert.equal(await browser.ask('fetch', `http://${HOST}:3334/`), 'ECONNREFUSED');
  });

  test(`a low port needs NET_BIND_SERVICE, under ${mode}`, { skip }, async (t) => {
    const world = network.world(t);
    assert.equal(await world.client(flags).ask('serve', '127.0.0.1', 80, ''), 'EACCES');
    const granted = world.client([...flags, '--cap-add', 'NET_BIND_SERVICE']);
    assert.equal(await granted.ask('serve', '::', 80, 'low'), 'listening');
    assert.equal(await granted.ask('fetch', 'http://127.0.0.1/'), 'low/');
  });
}

test('a port that cannot be published is an error', { skip }, async (t) => {
  const world = network.world(t);
  await world.clientBare().ask('serve', '127.0.0.1', 3334, '');
  const taken = await world.run([...MODES.none, '--publish', '3334'], ['echo', 'ran']);
  assert.equal(assertExit(taken, 125).stdout, '');
  assert.match(taken.stderr, /cannot publish port 3334 on 127\.0\.0\.1: Address already in use/);

  const both = await world.run([...allow('localhost:3335'), '--publish', '3335'], ['true']);
  assert.match(assertExit(both, 125).stderr, /both published and allowed on localhost/);
});

test('the process behind --publish is confined, and dies with mcpcage', { skip }, async (t) => {
  const caged = network.world(t).client([...MODES.none, '--publish', '3334']);
  await caged.ask('environment');
  const pid = processTree(caged.pid).find((each) => procFile(each, 'comm') === 'mcpcage-publish\n');
  const status = parseStatus(procFile(pid, 'status'));
  assert.deepEqual([status.Seccomp, status.NoNewPrivs, Number(status.CapPrm)], ['2', '1', 0]);
  caged.kill();
  await waitFor('its end', () => !isAlive(pid));
});

test(
  'the broker serves a server that is another user',
  { skip: skip || needsRoot() },
  async (t) => {
    const world = network.world(t);
    const host = world.clientBare();
    await host.ask('serve', '127.0.0.1', 9001, 'host');
    const rules = allow('allowed.test', 'localhost:9001');
    const ports = ['--publish', '3334', '--cap-add', 'NET_BIND_SERVICE'];
    // That user may not be able to enter this tree.
    const client = world.write('client.mjs', fs.readFileSync(fixture('network/client.js')));
    const caged = remoteControl(
      world.spawn(['--user', '23456', ...rules, ...ports], [NODE, client]),
    );

    assert.equal(await caged.ask('fetch', 'http://allowed.test/'), 'page of allowed.test');
    assert.equal(await caged.ask('fetch', 'http://other.test/'), 'ENOTFOUND');
    assert.equal(await caged.ask('fetch', 'http://localhost:9001/'), 'host/');
    assert.equal(await caged.ask('serve', '127.0.0.1', 80, ''), 'listening');
    await caged.ask('serve', '127.0.0.1', 3334, 'inside');
    assert.equal(await host.ask('fetch', 'http://localhost:3334/'), 'inside/');

    const tree = processTree(caged.pid);
    assert.ok(tree.some((pid) => parseStatus(procFile(pid, 'status')).Uid.startsWith('23456\t')));
    caged.kill();
    await waitFor('the end of every process', () => !tree.some(isAlive));
  },
);

test('a host that has only IPv6 is reached, by either family', { skip }, async (t) => {
  const caged = network.world(t).client(allow('six.test:7000'));
  for (const family of [4, 6]) {
    assert.equal(
      await caged.ask('talk', 'six.test', 7000, ['hi', { end: true }], { family }),
      'hi',
    );
  }
});

test('everything works on a host without IPv6', { skip }, async (t) => {
  const old = await new TestNetwork().start({ hasIpv6: false });
  const world = old.world(t);
  t.after(() => old.dispose());
  old.setZone({ 'both.test': { A: ['203.0.113.10'], AAAA: ['2001:db8::10'] } });
  const host = world.clientBare();
  assert.equal(await host.ask('serve', '::1', 9001, ''), 'EADDRNOTAVAIL');
  await host.ask('serve', '127.0.0.1', 9001, 'host');

  const caged = world.client([...allow('both.test', 'localhost:9001'), '--publish', '3334']);
  await caged.ask('serve', '127.0.0.1', 3334, 'inside');
  assert.equal(await caged.ask('fetch', 'http://both.test/'), 'page of both.test');
  assert.equal(await caged.ask('fetch', 'http://localhost:9001/'), 'host/');
  assert.equal(await host.ask('fetch', 'http://localhost:3334/'), 'inside/');
});

test('the rules hold where no second network namespace can be made', { skip }, async (t) => {
  const world = network.world(t);
  const host = world.clientBare();
  await host.ask('serve', '127.0.0.1', 8080, 'open');
  await host.ask('serve', '127.0.0.1', 7000, 'closed');
  const limit = 'echo 1 >/proc/sys/user/max_net_namespaces && exec "$@"';
  const asUser = [
    'unshare',
    `--map-user=${IS_ROOT ? 1000 : process.geteuid()}`,
    '--map-group=1000',
  ];
  const via = ['unshare', '--map-root-user', 'sh', '-c', limit, 'sh', ...asUser];
  const caged = world.client(allow('allowed.test:8080', '*:7000', 'localhost:8080'), { via });

  assert.equal(await caged.ask('fetch', 'http://allowed.test:8080/'), 'page of allowed.test:8080');
  await caged.waitForStderr(/cannot make a second network namespace.*the rules hold/);
  assert.equal(await caged.ask('fetch', 'http://localhost:8080/'), 'open/');
  assertReset(await caged.ask('fetch', 'http://127.0.0.1:7000/'));
  assertReset(await caged.ask('fetch', 'http://other.test:8080/'));
  assert.equal(await caged.ask('fetch', 'http://allowed.test:81/'), 'ECONNREFUSED');
  await world.denial({ host: 'allowed.test', port: 81 });
});
