// A connection is tied to its name. allowed.test and other.test share one address.
import assert from 'node:assert/strict';
import { Duplex } from 'node:stream';
import { test } from 'node:test';
import tls from 'node:tls';

import { assertExit, needsTools } from './lib/index.js';
import { allow, assertReset, needsTestNetwork, TestNetwork, WEB } from './network/testnet.js';

const skip = needsTestNetwork();
const network = TestNetwork.shared();
const END = { end: true };
const GROUPS = 'X25519:P-384'; // Port 8443 takes only the second, so it asks for a retry.
const PAGE = { until: 'page of allowed.test' };
const OTHER_PAGE = { until: 'page of other.test' };
const get = (site, more = '') => `GET / HTTP/1.1\r\nHost: ${site}\r\n${more}\r\n`;
const post = (framing) => `POST / HTTP/1.1\r\nHost: allowed.test\r\n${framing}\r\n\r\n`;
const sitesSeen = () => network.seen('http').map(({ site }) => site);
const namesSeen = () => network.seen('tls').map(({ name }) => name);

/** The first record that Node's own TLS client sends. */
function clientHello(servername) {
  return new Promise((resolve) => {
    const wire = new Duplex({ read() {}, write: (bytes) => resolve(bytes.toString('latin1')) });
    tls.connect({ socket: wire, servername, ecdhCurve: GROUPS });
  });
}

const pieces = (text, size) => text.match(new RegExp(`[^]{1,${size}}`, 'g'));

function inSmallRecords(hello) {
  const record = (part) => `${hello.slice(0, 3)}\0${String.fromCharCode(part.length)}${part}`;
  return pieces(hello.slice(5), 3).map(record).join('');
}

test('a false TLS server name is refused', { skip }, async (t) => {
  const world = network.world(t);
  const caged = world.client(allow('allowed.test', 'api.allowed.test'));
  const shake = (client, servername) =>
    client.ask('handshake', 'allowed.test', 443, { servername });

  assertReset(await shake(caged, 'other.test'));
  assertReset(await shake(caged, 'api.allowed.test'));
  assert.deepEqual(namesSeen(), []);
  await world.denial({ host: 'allowed.test', port: 443, rule: 'otherSite' });
  assert.equal(await shake(caged, 'ALLOWED.test.'), 'pong');
  assert.equal(await shake(caged, ''), 'pong');
  assert.equal(await shake(world.clientBare(), 'other.test'), 'pong');
});

test('a hello is read however it is split', { skip }, async (t) => {
  const world = network.world(t);
  const [bare, caged] = [world.clientBare(), world.client(allow('allowed.test'))];
  const forms = [
    (hello) => [...pieces(hello.slice(0, 8), 1), ...pieces(hello.slice(8), 50)],
    (hello) => [inSmallRecords(hello)],
    (hello) => pieces(inSmallRecords(hello), 77),
  ];
  const send = (client, steps) =>
    client.ask('talk', 'allowed.test', 443, [...steps, { until: '\x16\x03\x03' }]);

  for (const form of forms) {
    network.forget();
    await send(caged, form(await clientHello('allowed.test')));
    assertReset(await send(caged, form(await clientHello('other.test'))));
    assert.deepEqual(namesSeen(), ['allowed.test']);
    assert.equal((await send(bare, form(await clientHello('other.test'))))[0], '\x16');
  }
});

test('the hellos after a retry and after PostgreSQL’s request are read', { skip }, async (t) => {
  const world = network.world(t);
  const caged = world.client(allow('allowed.test:8443', 'allowed.test:7000'));
  const [good, bad] = [await clientHello('allowed.test'), await clientHello('other.test')];
  const named = { servername: 'allowed.test', ecdhCurve: GROUPS };
  assert.equal(await caged.ask('handshake', 'allowed.test', 8443, named), 'pong');

  // The echo plays the far side, so that the client can choose what that says.
  const sslRequest = '\0\0\0\x08\x04\xd2\x16\x2f';
  const afterRequest = (hello) => ['talk', 'allowed.test', 7000, [sslRequest, hello, END]];
  assert.equal(await caged.ask(...afterRequest(good)), sslRequest + good);
  assert.doesNotMatch(await caged.ask(...afterRequest(bad)), /other\.test/);
  await world.denial({ port: 7000, rule: 'otherSite' });

  // The second hello is sent at once, ahead of the request for it.
  const changeCipherSpec = '\x14\x03\x03\0\x01\x01';
  const steps = [good + changeCipherSpec + bad, { until: 'never' }];
  await caged.ask('talk', 'allowed.test', 8443, steps);
  assert.ok(!namesSeen().includes('other.test'));
  await world.denial({ port: 8443, rule: 'otherSite' });
});

test('another site is refused in any request of a connection', { skip }, async (t) => {
  const world = network.world(t);
  const [bare, caged] = [world.clientBare(), world.client(allow('allowed.test'))];
  const other = get('other.test');
  const attempts = [
    [other],
    pieces(other, 1),
    ['\r\n\r\n', other],
    ['GET / HTTP/1.1\r\nhOsT:\t other.test \r\n\r\n'],
    [get('allowed.test'), PAGE, other],
    [get('allowed.test') + other],
    [`${post('Content-Length: 3')}abc`, PAGE, other],
    [`${post('Transfer-Encoding: chunked')}3;x=y\r\nabc\r\n0\r\nX: y\r\n\r\n`, PAGE, other],
    [get('allowed.test', 'Upgrade: websocket\r\n'), PAGE, other],
    [get('other.test', 'Host: allowed.test\r\n')],
    ['GET /\r\nHost: other.test\r\n\r\n'],
    pieces('OPTIONS * RTSP/1.0\r\nHost: other.test\r\n\r\n', 4),
  ];
  for (const steps of attempts) {
    network.forget();
    const order = ['talk', 'allowed.test', 80, [...steps, OTHER_PAGE]];
    assert.match(await caged.ask(...order), /RESET$/, JSON.stringify(steps));
    assert.ok(!sitesSeen().includes('other.test'));
    assert.match(await bare.ask(...order), /page of other\.test/, JSON.stringify(steps));
  }

  const absolute = ['GET http://other.test/ HTTP/1.1\r\nHost: allowed.test\r\n\r\n', PAGE];
  assert.match(await bare.ask('talk', 'allowed.test', 80, absolute), /page of/);
  assertReset(await caged.ask('talk', 'allowed.test', 80, absolute));
  await caged.waitForStderr(/HTTP Host names another site, other\.test/);
});

test('bodies and upgraded connections pass unchanged', { skip }, async (t) => {
  const caged = network.world(t).client(allow('allowed.test'));
  for (const isChunked of [false, true]) {
    assert.equal(await caged.ask('upload', 'http://allowed.test/hash', 9e6, isChunked), true);
  }
  const body = get('other.test');
  const quoting = [post(`Content-Length: ${body.length}`) + body, PAGE];
  assert.match(await caged.ask('talk', 'allowed.test', 80, quoting), /page of allowed\.test/);

  const upgrade = get('Allowed.Test.:80', 'Connection: upgrade\r\nUpgrade: echo\r\n');
  const steps = [upgrade, { until: '\r\n\r\n' }, '\x81\x02hi', { until: '\x02hi' }];
  assert.ok((await caged.ask('talk', 'allowed.test', 80, steps)).endsWith('\r\n\r\n\x81\x02hi'));
});

test('a request may name the stand-in that it dialled, and no other', { skip }, async (t) => {
  const caged = network.world(t).client(allow('allowed.test', 'other.test'));
  const own = await caged.ask('lookUp', 'allowed.test', 4);
  const other = await caged.ask('lookUp', 'other.test', 4);
  assert.equal(await caged.ask('fetch', `http://${own}/`), `page of ${own}`);
  assertReset(await caged.ask('talk', own, 80, [get(other), { until: 'page of' }]));
});

test('RTSP, which a server may take for HTTP, needs a rule by address', { skip }, async (t) => {
  const world = network.world(t);
  const request = 'OPTIONS rtsp://allowed.test/ RTSP/1.0\r\nCSeq: 1\r\n\r\n';
  const order = ['talk', 'allowed.test', 7000, [request, END]];
  const byName = world.client(allow('allowed.test:7000'));
  assertReset(await byName.ask(...order));
  await byName.waitForStderr(/without an HTTP version.*\n.*add --allow-host 203\.0\.113\.10:7000/);
  const byBoth = world.client(allow('allowed.test:7000', `${WEB}:7000`));
  assert.equal(await byBoth.ask(...order), request);
});

test('a rule by address allows any site there that is not denied', { skip }, async (t) => {
  const caged = network.world(t).client([...allow(WEB), '--deny-host', 'other.test']);
  assert.match(await caged.ask('talk', WEB, 80, [get('allowed.test'), PAGE]), /page of/);
  assertReset(await caged.ask('talk', WEB, 80, [get('other.test'), OTHER_PAGE]));
  assertReset(await caged.ask('handshake', WEB, 443, { servername: 'other.test' }));
});

test(
  'HTTP/2 without TLS needs a rule by address',
  { skip: skip || needsTools('curl') },
  async (t) => {
    const world = network.world(t);
    const curl = ['curl', '-sS', '--http2-prior-knowledge', '-H', 'Host: other.test'];
    const direct = [...curl, 'http://allowed.test:8082/'];
    assert.equal(assertExit(await world.runBare(direct)).stdout, 'page of other.test');
    const refused = await world.run(allow('allowed.test:8082'), direct);
    assert.match(refused.stderr, /add --allow-host 203\.0\.113\.10:8082/);
    assert.deepEqual(sitesSeen(), ['other.test']);
    assertExit(await world.run(allow('allowed.test:8082', `${WEB}:8082`), direct));

    const offering = ['curl', '-sS', '--http2', 'http://allowed.test/'];
    const result = await world.run(allow('allowed.test'), offering);
    assert.equal(assertExit(result).stdout, 'page of allowed.test');
    assert.deepEqual(network.seen('upgrade'), []);
  },
);

test('broken TLS or HTTP bytes end that connection alone', { skip }, async (t) => {
  const world = network.world(t);
  const caged = world.client(allow('allowed.test:7000'));
  assert.equal(await caged.ask('hold', 'allowed.test', 7000, 1), 1);
  const samples = [
    '\x16\x03\x01\0\x08\x01\0\0\x04abcd',
    `\x15\x03\x01\0\x02\x01\x5a${await clientHello('other.test')}`,
    'GET / HTTP/1.1\nHost: allowed.test\n\n',
    post('Content-Length: 1\r\nTransfer-Encoding: chunked'),
    get('allowed.test', `X: ${'x'.repeat(70_000)}\r\n`),
  ];
  for (const bytes of samples) {
    assertReset(await caged.ask('talk', 'allowed.test', 7000, [bytes, END]));
  }
  await world.denial({ host: 'allowed.test', port: 7000, rule: 'unreadable' });
  assert.equal(await caged.ask('hold', 'allowed.test', 7000, 1), 2);
});
