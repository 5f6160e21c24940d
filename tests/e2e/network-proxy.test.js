// An upstream proxy. It is on a private address, and only it knows proxied.test.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { assertExit } from './lib/index.js';
import { allow, assertReset, LAN, needsTestNetwork, TestNetwork } from './network/testnet.js';

const skip = needsTestNetwork();
const network = TestNetwork.shared();
const PROXY = 'http://agent:p%40ss%20w0rd@proxy.test:3128';
const SECRET = /w0rd|YWdlbnQ6/;
const asked = () => network.seen('proxy').map(({ method, target }) => `${method} ${target}`);
const behind = (env = { HTTP_PROXY: PROXY, HTTPS_PROXY: PROXY }) => ({
  env: { ...network.trust, ...env },
});

test('the rules come first, then the proxy', { skip }, async (t) => {
  const world = network.world(t);
  assert.equal(await world.clientBare().ask('fetch', 'https://proxied.test/'), 'ENOTFOUND');
  const caged = world.client(allow('proxied.test', 'lan.test'), behind({ HTTPS_PROXY: PROXY }));
  assert.equal(await caged.ask('fetch', 'https://proxied.test/'), 'page of proxied.test');

  assert.equal(await caged.ask('fetch', 'https://other.test/'), 'ENOTFOUND');
  assertReset(await caged.ask('fetch', 'https://lan.test/'));
  assert.equal(await caged.ask('talk', LAN, 3128, [{ end: true }]), 'REFUSED');
  assert.deepEqual(asked(), ['CONNECT proxied.test:443']);
  assertReset(await caged.ask('handshake', 'proxied.test', 443, { servername: 'other.test' }));
});

test('each plain HTTP request goes to HTTP_PROXY in its own form', { skip }, async (t) => {
  const world = network.world(t);
  const caged = world.client(allow('proxied.test'), behind({ http_proxy: PROXY }));
  const request = (line, site = 'proxied.test') => `${line} HTTP/1.1\r\nHost: ${site}\r\n\r\n`;
  const talk = (...steps) => caged.ask('talk', 'proxied.test', 80, steps);
  const page = { until: 'page of' };

  assert.match(
    await talk(request('GET /ping'), { until: 'pong' }, request('GET /b'), page),
    /page/,
  );
  assert.deepEqual(asked(), ['GET http://proxied.test/ping', 'GET http://proxied.test/b']);
  assert.equal(await caged.ask('upload', 'http://proxied.test/hash', 3e6, true), true);

  network.forget();
  assertReset(await talk(request('GET /', 'other.test'), page));
  assertReset(await talk(request('GET http://other.test/'), page));
  assertReset(await talk(request('CONNECT proxied.test:22'), page));
  assertReset(await talk(request('TRACE /'), page));
  assert.deepEqual(asked(), []);
});

test('other protocols get a tunnel, also where the far side speaks first', { skip }, async (t) => {
  const caged = network.world(t).client(allow('proxied.test:25', 'proxied.test:80'), behind());
  assert.equal(await caged.ask('talk', 'proxied.test', 25, [{ until: '\n' }]), '220 ready\r\n');
  const upgrade =
    'GET / HTTP/1.1\r\nHost: proxied.test\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n';
  const steps = [upgrade, { until: '\r\n\r\n' }, '\x81hi', { until: '\x81hi' }];
  assert.match(await caged.ask('talk', 'proxied.test', 80, steps), /\x81hi$/);
  assert.deepEqual(asked(), ['CONNECT proxied.test:25', 'CONNECT proxied.test:80']);
});

test('NO_PROXY goes direct, and so does what has no proxy of its kind', { skip }, async (t) => {
  const env = { https_proxy: PROXY, no_proxy: 'localhost, .allowed.test' };
  const caged = network.world(t).client(allow('*'), behind(env));
  assert.equal(await caged.ask('fetch', 'https://allowed.test/'), 'page of allowed.test');
  assert.equal(await caged.ask('fetch', 'http://other.test/'), 'page of other.test');
  assert.deepEqual(asked(), []);
  assert.equal(await caged.ask('fetch', 'https://other.test/'), 'page of other.test');
  assert.equal(await caged.ask('fetch', 'http://proxied.test/'), 'page of proxied.test');
  assert.deepEqual(asked(), ['CONNECT other.test:443', 'CONNECT proxied.test:80']);
});

test('the credentials stay outside', { skip }, async (t) => {
  const world = network.world(t);
  const flags = [...allow('proxied.test'), '--verbose'];
  assert.match(JSON.stringify(await world.clientBare(behind()).ask('environment')), SECRET);
  const caged = world.client(flags, behind());
  assert.equal(await caged.ask('fetch', 'http://proxied.test/'), 'page of proxied.test');
  assert.doesNotMatch(JSON.stringify(await caged.ask('environment')), /proxy/i);

  const explained = JSON.stringify(await world.explain(flags, ['true'], behind()));
  assert.match(explained, /http:\/\/proxy\.test:3128/);
  const shown = [explained, caged.stderr, world.log(), network.seen('http')];
  assert.doesNotMatch(JSON.stringify(shown), SECRET);
});

test(
  'a proxy that refuses or is down is reported, and nothing goes direct',
  { skip },
  async (t) => {
    const world = network.world(t);
    for (const [url, cause] of [
      ['agent:wrong@proxy.test:3128', /proxy\.test:3128 failed: it answered 407/],
      ['http://proxy.test:9', /proxy\.test:9 failed: Connection refused/],
    ]) {
      const caged = world.client(allow('allowed.test'), behind({ HTTPS_PROXY: url }));
      assertReset(await caged.ask('fetch', 'https://allowed.test/'));
      await caged.waitForStderr(cause);
    }
    assert.deepEqual(network.seen('tls'), []);
  },
);

test('a proxy URL that cannot be used is an error', { skip }, async (t) => {
  const world = network.world(t);
  for (const url of ['socks5://agent:w0rd@proxy.test:1080', 'http://agent:w0rd@proxy.test:x']) {
    const result = await world.run(allow('*'), ['echo', 'ran'], behind({ HTTPS_PROXY: url }));
    assert.equal(assertExit(result, 125).stdout, '');
    assert.match(result.stderr, /cannot use the proxy in HTTPS_PROXY.*\n.*set HTTPS_PROXY to http/);
    assert.doesNotMatch(result.stderr, SECRET);
  }
});
