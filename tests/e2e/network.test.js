// The rules of partial mode, its DNS, and how it carries bytes.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import {
  assertExit,
  needsReleaseBuild,
  parseStatus,
  processTree,
  procFile,
  tool,
  waitFor,
} from './lib/index.js';
import {
  allow,
  assertReset,
  HOST,
  LAN,
  METADATA,
  needsTestNetwork,
  SILENT,
  TestNetwork,
  WEB,
  WEB6,
} from './network/testnet.js';

const skip = needsTestNetwork();
const network = TestNetwork.shared();
const END = { end: true };
const MEBIBYTE = 2 ** 20;
const namesSeen = () => [...new Set(network.seen('dns').map(({ name }) => name))];

test('a denial gives the host, the port, the rule and the flag', { skip }, async (t) => {
  const world = network.world(t);
  const caged = world.client(['--name', 'web', ...allow('allowed.test')]);
  assert.equal(await world.clientBare().ask('fetch', `http://${WEB}/`), `page of ${WEB}`);
  assertReset(await caged.ask('fetch', `http://${WEB}/`));
  assert.equal(await caged.ask('fetch', 'http://other.test/'), 'ENOTFOUND');

  await caged.waitForStderr(/connection to 203\.0\.113\.10:80 \(not in network\.allowedHosts\)/);
  await caged.waitForStderr(/add --allow-host 203\.0\.113\.10:80\n/);
  await caged.waitForStderr(/look-up of other\.test .*\n.*add --allow-host other\.test\n/);
  const { stdout } = assertExit(await world.mcpcage(['logs', 'web', '--denied', '--json']));
  const logged = stdout.trim().split('\n').map(JSON.parse);
  assert.deepEqual(
    logged.slice(0, 2).map(({ host, port, rule }) => [host, port, rule]),
    [
      [WEB, 80, 'network.allowedHosts'],
      ['other.test', null, 'network.allowedHosts'],
    ],
  );
});

test('another port is refused, and reported although nothing listens', { skip }, async (t) => {
  const world = network.world(t);
  const caged = world.client(allow('allowed.test', 'other.test:8080'));
  assert.equal(await world.clientBare().ask('talk', 'allowed.test', 7000, ['hi', END]), 'hi');

  for (const [family, port] of [
    [4, 7000],
    [6, 7001],
  ]) {
    assert.equal(await caged.ask('talk', 'allowed.test', port, [END], { family }), 'REFUSED');
    await world.denial({ host: 'allowed.test', port, rule: 'network.allowedPorts' });
  }
  assert.equal(await caged.ask('fetch', 'http://other.test:8080/'), 'page of other.test:8080');
  assertReset(await caged.ask('fetch', 'http://allowed.test:8080/'));
  assertReset(await caged.ask('fetch', 'http://other.test/'));
  await caged.waitForStderr(/add --allow-host allowed\.test:8080\n/);
});

test('each form of rule allows what it names, and no more', { skip }, async (t) => {
  const world = network.world(t);
  const hosts = ['allowed.test', 'api.allowed.test', 'other.test', WEB, `[${WEB6}]`];
  const cases = [
    [allow('ALLOWED.test.'), ['allowed.test']],
    [allow('*.allowed.test'), ['api.allowed.test']],
    [allow(WEB), [WEB]],
    [allow('203.0.113.0/24:80'), [WEB]],
    [allow('2001:db8::/64'), [`[${WEB6}]`]],
    [allow('*'), hosts],
    [[...allow('*'), '--allow-port', '8080'], []],
    [
      [...allow('*'), '--deny-host', '*.allowed.test', '--deny-host', 'other.test:80'],
      ['allowed.test', WEB, `[${WEB6}]`],
    ],
    [[...allow('*', 'allowed.test'), '--deny-host', '203.0.113.0/24'], [`[${WEB6}]`]],
    [['--net', 'partial'], []],
  ];
  for (const [flags, expected] of cases) {
    const caged = world.client(flags);
    const reached = [];
    for (const host of hosts) {
      if ((await caged.ask('fetch', `http://${host}/`)) === `page of ${host}`) reached.push(host);
    }
    assert.deepEqual(reached, expected, flags.join(' '));
    caged.closeInput();
    assertExit(await caged.wait());
  }
});

test('a name that turns to a local address is refused', { skip }, async (t) => {
  const world = network.world(t);
  const bare = world.clientBare();
  const rules = allow('turn.test:8080', '*.turn.test:8080');
  const caged = world.client(rules);
  const local = world.client(['--name', 'local', '--allow-local', ...rules]);
  const url = 'http://turn.test:8080/';
  await bare.ask('serve', '::', 8080, 'page of the host');
  assert.equal(await caged.ask('fetch', url), 'ENOTFOUND');
  network.setZone({ 'turn.test': { A: [WEB] } });
  assert.equal(await caged.ask('fetch', url), 'page of turn.test:8080');
  network.setZone({ 'turn.test': { A: ['127.0.0.1'] } });
  assert.equal(await local.ask('fetch', url), 'page of the host/');
  const turned = await waitFor('the new address', async () => {
    const result = await caged.ask('fetch', url);
    return result !== 'page of turn.test:8080' && result;
  });
  assertReset(turned);

  // The host gains this address only now, after the sandbox has started.
  await network.administer('ip address add 198.51.100.7/32 dev lo; echo');
  const addresses = [
    ...['127.0.0.1', '0.0.0.0', LAN, '100.64.0.5', '169.254.7.7', HOST, '198.51.100.7'],
    ...['::1', 'fd00::5', '::ffff:7f00:1', '::ffff:a01:203', '64:ff9b::a01:203', '2001:db8:1::1'],
  ];
  for (const [index, address] of addresses.entries()) {
    const name = `n${index}.turn.test`;
    network.setZone({ [name]: { [address.includes(':') ? 'AAAA' : 'A']: [address] } });
    assert.match(await local.ask('fetch', `http://${name}:8080/`), /^page of/, address);
    assertReset(await caged.ask('fetch', `http://${name}:8080/`));
  }
  await caged.waitForStderr(/127\.0\.0\.1 is a local address.*\n.*add --allow-local/);

  network.setZone({ 'both.turn.test': { A: ['127.0.0.1', WEB] } });
  assert.match(await caged.ask('fetch', 'http://both.turn.test:8080/'), /^page of both/);
});

test('a name’s addresses are looked up once a second at most', { skip }, async (t) => {
  const caged = network.world(t).client(allow('allowed.test'));
  await caged.ask('environment');
  const start = performance.now();
  for (let i = 0; i < 20; i++) assert.match(await caged.ask('lookUp', 'allowed.test', 4), /^29/);
  const count = network.seen('dns').filter(({ type }) => type === 'A').length;
  assert.ok(count >= 1 && count <= 2 + (performance.now() - start) / 1000, `${count} went out`);
});

test('a rule by address does not lift denyLocal', { skip }, async (t) => {
  const world = network.world(t);
  const url = `http://${LAN}/`;
  assertReset(await world.client(allow(LAN)).ask('fetch', url));
  await world.denial({ host: LAN, port: 80, rule: 'network.denyLocal' });
  const local = world.client([...allow(LAN), '--allow-local']);
  assert.equal(await local.ask('fetch', url), `page of ${LAN}`);
});

// The address belongs to the test network's far side.
test('a metadata address needs a rule of its own', { skip }, async (t) => {
  const world = network.world(t);
  network.setZone({ 'metadata.test': { A: [METADATA] } });
  const wide = world.client(['--allow-local', ...allow('*', '169.254.0.0/16', 'metadata.test')]);
  assert.equal(await wide.ask('fetch', 'http://169.254.7.7/'), 'page of 169.254.7.7');
  assertReset(await wide.ask('fetch', `http://${METADATA}/`));
  assertReset(await wide.ask('fetch', 'http://metadata.test/'));
  await world.denial({ host: 'metadata.test', port: 80, rule: 'metadata' });

  const exact = world.client(['--allow-local', ...allow(METADATA)]);
  assert.equal(await exact.ask('fetch', `http://${METADATA}/`), `page of ${METADATA}`);
});

test('DNS carries no data out', { skip }, async (t) => {
  const world = network.world(t);
  const names = ['secret.other.test', 'secret.allowed.test', 'secret.x.wild.test'];
  const bare = world.clientBare();
  for (const name of names) await bare.ask('resolve', name, 'A');
  assert.deepEqual(namesSeen(), names);

  network.forget();
  const flags = [...allow('allowed.test', '*.wild.test'), '--deny-host', '*.x.wild.test'];
  const caged = world.client(flags);
  for (const name of [...names, '_secret.allowed.test', 'secret._x._tcp.allowed.test']) {
    for (const type of ['A', 'AAAA', 'TXT', 'SRV', 'NS']) {
      assert.equal(await caged.ask('resolve', name, type), 'ENOTFOUND');
    }
  }
  assert.equal(await caged.ask('udp', '192.0.2.2', 53, 'secret'), 'ECONNREFUSED');
  assert.deepEqual(namesSeen(), []);

  // Neither the spelling of an allowed name nor the rest of the packet goes out.
  const query = '\0\x01\x01\0\0\x01\0\0\0\0\0\0\x07aLLoWeD\x04test\0\0\x10\0\x01secret';
  await caged.ask('sendDatagram', '127.0.0.53', 53, query);
  await waitFor('the look-up', () => namesSeen().length > 0);
  assert.deepEqual(namesSeen(), ['allowed.test']);
  assert.doesNotMatch(network.seen('dns')[0].packet, /secret/);
});

test('SRV, TXT and MX work for allowed names, long ones too', { skip }, async (t) => {
  const world = network.world(t);
  const texts = ['a', 'b', 'c', 'd'].map((letter) => letter.repeat(250));
  network.setZone({
    'allowed.test': { TXT: texts, MX: ['mail.allowed.test'] },
    '_mongodb._tcp.allowed.test': { SRV: [{ name: 'db1.allowed.test', port: 27017 }] },
  });
  const caged = world.client(allow('allowed.test'));
  assert.deepEqual(await caged.ask('resolve', '_mongodb._tcp.allowed.test', 'SRV'), [
    { name: 'db1.allowed.test', port: 27017, priority: 1, weight: 2 },
  ]);
  assert.deepEqual((await caged.ask('resolve', 'allowed.test', 'TXT')).flat(), texts);
  assert.equal((await caged.ask('resolve', 'allowed.test', 'MX'))[0].exchange, 'mail.allowed.test');

  for (let i = 0; i < 30; i++) await caged.ask('resolve', `_s${i}._tcp.allowed.test`, 'SRV');
  assert.equal(namesSeen().filter((name) => name.startsWith('_')).length, 16);
});

test('names resolve as on the host, but a wildcard gets no search domain', { skip }, async (t) => {
  const world = network.world(t);
  network.setHosts(`${WEB} listed.test`);
  network.setZone({ 'wiki.corp.test': { A: [WEB] }, 'x.wild.test.corp.test': { A: [WEB] } });
  assert.equal(await world.clientBare().ask('lookUp', 'x.wild.test'), WEB);

  network.forget();
  const caged = world.client(allow('listed.test', 'wiki', '*.wild.test'));
  for (let i = 0; i < 5; i++) assert.equal(await caged.ask('lookUp', 'x.wild.test'), 'ENOTFOUND');
  assert.deepEqual(namesSeen(), ['x.wild.test']);
  assert.equal(await caged.ask('fetch', 'http://listed.test/'), 'page of listed.test');
  assert.equal(await caged.ask('fetch', 'http://wiki/'), 'page of wiki');
});

test('a look-up that hangs stops neither other traffic nor the exit', { skip }, async (t) => {
  const world = network.world(t);
  network.setZone({ 'silent.test': { silent: true } });
  const caged = world.client(allow('silent.test', 'allowed.test'));
  const query = '\0\x01\x01\0\0\x01\0\0\0\0\0\0\x06silent\x04test\0\0\x01\0\x01';
  await caged.ask('sendDatagram', '127.0.0.53', 53, query);
  await waitFor('the look-up', () => namesSeen().includes('silent.test'));
  assert.equal(await caged.ask('fetch', 'http://allowed.test/'), 'page of allowed.test');
  caged.closeInput();
  assertExit(await caged.wait(15_000));
});

test('broken DNS bytes end that exchange alone', { skip }, async (t) => {
  const caged = network.world(t).client(allow('allowed.test'));
  const header = '\0\x01\x01\0\0\x01\0\0\0\0\0\0';
  for (const bytes of ['x', header, `${header}\xc0\x0c\0\x01\0\x01`, '\xff'.repeat(2000)]) {
    await caged.ask('sendDatagram', '127.0.0.53', 53, bytes);
    const framed = String.fromCharCode(bytes.length >> 8, bytes.length & 255) + bytes;
    assert.match(await caged.ask('talk', '127.0.0.53', 53, [framed, { until: '?' }]), /^(RESET)?$/);
  }
  assert.equal(await caged.ask('fetch', 'http://allowed.test/'), 'page of allowed.test');
});

test('UDP and raw sockets go nowhere', { skip }, async (t) => {
  const world = network.world(t);
  const caged = world.client(allow('*'));
  assert.equal(await caged.ask('udp', 'allowed.test', 443, 'caged'), 'ECONNREFUSED');
  assert.equal(await world.clientBare().ask('udp', 'allowed.test', 443, 'bare'), 'bare');
  assert.deepEqual(network.seen('udp'), [{ kind: 'udp', text: 'bare' }]);
  await world.denial({ host: 'allowed.test', port: 443, rule: 'network.mode' });

  const raw = [tool('python3'), '-c', 'import socket as s; s.socket(s.AF_INET, s.SOCK_RAW, 1)'];
  assertExit(await world.runBare(raw, { via: ['unshare', '--map-root-user', '--net'] }));
  assert.match(
    assertExit(await world.run(allow('*'), raw), 1).stderr,
    /PermissionError|not supported/,
  );
});

test('a stand-in address looks public, and belongs to one name', { skip }, async (t) => {
  const world = network.world(t);
  const code = `import ipaddress, socket
found = [{a[4][0] for a in socket.getaddrinfo(n, 80)} for n in ("allowed.test", "other.test")]
print(len(found[0] | found[1]), all(ipaddress.ip_address(a).is_global for a in found[0]))`;
  const result = await world.run(allow('*'), [tool('python3'), '-c', code]);
  assert.equal(assertExit(result).stdout, '4 True\n');
  assertReset(await world.client(allow('*')).ask('fetch', 'http://29.77.9.9/'));
});

test('the far side may speak first, and either side may half-close', { skip }, async (t) => {
  const caged = network.world(t).client(allow('allowed.test:25', 'allowed.test:7001'));
  const steps = [{ until: 'ready' }, 'EHLO', { until: 'EHLO' }, ' me\r\n', END];
  assert.equal(await caged.ask('talk', 'allowed.test', 25, steps), '220 ready\r\nEHLO me\r\n');
  assert.equal(await caged.ask('talk', 'allowed.test', 7001, ['12345', END]), 'got 5');
});

test('bytes arrive whole, with more slow readers than there are pipes', { skip }, async (t) => {
  const caged = network.world(t).client([...allow('allowed.test:7000'), '--cpus', '2']);
  assert.equal(await caged.ask('echoRandom', 'allowed.test', 7000, 1, 40 * MEBIBYTE), true);
  assert.equal(await caged.ask('echoRandom', 'allowed.test', 7000, 20, 6 * MEBIBYTE), true);
});

test('a far side that does not read holds the server back', { skip }, async (t) => {
  const caged = network.world(t).client(allow('allowed.test:7002'));
  const taken = await caged.ask('fill', 'allowed.test', 7002, 400 * MEBIBYTE);
  assert.ok(taken < 100 * MEBIBYTE, `${taken} bytes were taken`);
});

test('what a server sends just before it exits is delivered', { skip }, async (t) => {
  const command = ['bash', '-c', 'echo goodbye >/dev/tcp/allowed.test/7001'];
  assertExit(await network.world(t).run(allow('allowed.test:7001'), command));
  await waitFor('the bytes', () => network.seen('bytes')[0]?.text === 'goodbye\n', 10_000);
});

test('a dead destination resets, and a dead address is passed over', { skip }, async (t) => {
  const world = network.world(t);
  await network.administer('ip route add unreachable 198.51.100.99; echo');
  network.setZone({
    'lost.test': { A: ['198.51.100.99'] },
    'patchy.test': { A: [SILENT, '198.51.100.99', WEB], AAAA: ['2001:db8::99'] },
  });
  const caged = world.client(
    allow('allowed.test:9', 'allowed.test:7003', 'lost.test', 'patchy.test'),
  );
  const wait = { until: 'never' };
  assertReset(await caged.ask('talk', 'allowed.test', 9, [wait]));
  assertReset(await caged.ask('talk', 'lost.test', 80, [wait]));
  assertReset(await caged.ask('talk', 'allowed.test', 7003, ['\xff', wait]));
  assert.equal(await caged.ask('fetch', 'http://patchy.test/'), 'page of patchy.test');
});

test('a reset waits for the first bytes, as an earlier one hangs fetch()', { skip }, async (t) => {
  const code = `import select, socket, sys, time
start = time.monotonic()
peer = socket.create_connection((sys.argv[1], 9))
select.select([peer], [], [], 30)
print(0.4 < time.monotonic() - start < 30)`;
  const world = network.world(t);
  for (const host of ['allowed.test', WEB]) {
    const result = await world.run(allow('allowed.test:9'), [tool('python3'), '-c', code, host]);
    assert.equal(assertExit(result).stdout, 'True\n');
  }
});

test('1,000 connections can be open, and they hold no pipes', { skip }, async (t) => {
  const caged = network.world(t).client([...allow('allowed.test:7000'), '--cpus', '2'], {
    via: ['prlimit', '--nofile=1024:'],
  });
  assert.equal(await caged.ask('hold', 'allowed.test', 7000, 1000), 1000);

  // An ordinary user cannot look into the supervisor.
  if (process.geteuid() !== 0) return;
  const folder = `/proc/${processTree(caged.pid)[0]}/fd`;
  const count = () => fs.readdirSync(folder).length;
  assert.ok(count() > 2000 && count() < 2100, `${count()} descriptors`);
  await caged.ask('release');
  await waitFor('the descriptors to close', () => count() < 100);
});

test('connections are capped, and a closed one makes room', { skip }, async (t) => {
  const world = network.world(t);
  const caged = world.client([...allow('allowed.test:7000'), '--open-files', '500'], {
    via: ['prlimit', '--nofile=556'],
  });
  assert.equal(await caged.ask('hold', 'allowed.test', 7000, 130), 100);
  await world.denial({ host: 'allowed.test', port: 7000, rule: 'cap' });
  await caged.ask('release');
  await waitFor('room', async () => (await caged.ask('hold', 'allowed.test', 7000, 1)) === 1);
});

test('unfinished requests cannot fill the supervisor’s memory', { skip }, async (t) => {
  const world = network.world(t);
  const caged = world.client([...allow('allowed.test:7000', 'allowed.test'), '--cpus', '2']);
  await caged.ask('begin', 'allowed.test', 7000, 320, `GET / HTTP/1.1\r\nX: ${'x'.repeat(60_000)}`);
  await world.denial({ port: 7000, rule: 'cap' });
  assert.equal(await caged.ask('fetch', 'http://allowed.test/'), 'page of allowed.test');
});

test(
  'the room for a long request is given back',
  { skip: skip || needsReleaseBuild() },
  async (t) => {
    const caged = network.world(t).client([...allow('allowed.test:7000'), '--cpus', '2']);
    await caged.ask('hold', 'allowed.test', 7000, 1);
    const mebibytes = () => parseInt(parseStatus(procFile(caged.pid, 'status')).RssAnon) / 1024;
    const before = mebibytes();
    const text = `GET / HTTP/1.1\r\nX: ${'x'.repeat(60_000)}\r\n\r\nG`;
    await caged.ask('begin', 'allowed.test', 7000, 500, text, true);
    assert.ok(mebibytes() - before < 16, `it grew by ${mebibytes() - before} MiB`);
  },
);

test('look-ups and their log lines are capped', { skip }, async (t) => {
  const world = network.world(t);
  const code = `import socket
for i in range(2000):
    for domain in ("wild.test", "denied.test"):
        try: socket.getaddrinfo(f"n{i}.{domain}", 80, socket.AF_INET)
        except OSError: pass`;
  const flags = [...allow('*.wild.test'), '--cpus', '2', '--nice', '0'];
  const start = performance.now();
  const command = [tool('python3'), '-c', code];
  const { stderr } = assertExit(await world.run(flags, command, { timeoutMs: 300_000 }));
  const allowance = 1001 + (performance.now() - start) / 10;
  const count = namesSeen().length;
  assert.ok(count >= 1000 && count <= allowance, `${count} names went out`);
  assert.ok(stderr.split('\n').length < 500 && world.log().length < 500);
});
