// The gateway's door: the token, Host and Origin, bad input, and the caps.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { assertRefusal, Gateway, scripted, tiny, TOKEN } from './gateway/harness.js';
import { assertExit, waitFor, World } from './lib/index.js';

const start = (t, options) => Gateway.start(new World(t), { one: tiny() }, options);
const statusOf = (text) => Number(text.split(' ')[1]);
const metricsStatus = async (gateway, headers) =>
  (await gateway.fetch('GET', '/metrics', { headers })).status;

test('all but /health needs the token', async (t) => {
  const gateway = await start(t);
  const wrong = [TOKEN.slice(0, -1), `${TOKEN}x`, 'x'.repeat(2000), ''].map((x) => `Bearer ${x}`);
  for (const authorization of [undefined, TOKEN, `Basic ${TOKEN}`, ...wrong]) {
    for (const path of ['/mcp/one', '/mcp/unknown', '/metrics', `/mcp?access_token=${TOKEN}`]) {
      const response = await gateway.fetch('GET', path, { headers: { authorization } });
      assertRefusal(response, 401, -31020);
      assert.match(response.headers['www-authenticate'], /^Bearer/);
    }
  }
  assert.equal(await metricsStatus(gateway, { authorization: `bearer  ${TOKEN}` }), 200);
  const health = await gateway.fetch('GET', '/health', { headers: { authorization: undefined } });
  assert.deepEqual([health.status, health.text], [200, 'ok\n']);

  const stranger = await gateway.socket(
    'POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\nExpect: 100-continue\r\n\r\n',
  );
  assert.equal(statusOf(await stranger.closed()), 401);
  assert.ok(!gateway.child.stderr.includes(TOKEN));
});

test('a token is made once and kept private; a variable or --no-auth replaces it', async (t) => {
  const world = new World(t);
  const servers = { one: tiny() };
  const first = await Gateway.start(world, servers, { token: false });
  const file = `${world.store}/gateway/token`;
  assert.equal(fs.statSync(file).mode & 0o777, 0o600);
  assert.match(world.read(file), /^[0-9a-f]{64}\n$/);
  assert.ok(first.child.stderr.includes(file));
  assert.equal(await metricsStatus(first), 401);
  const made = { authorization: `Bearer ${world.read(file).trim()}` };
  assert.equal(
    await metricsStatus(await Gateway.start(world, servers, { token: false }), made),
    200,
  );

  const env = { MCPCAGE_TOKEN: TOKEN };
  const byVariable = await Gateway.start(world, servers, { token: false, env });
  assert.deepEqual(
    [await metricsStatus(byVariable), await metricsStatus(byVariable, made)],
    [200, 401],
  );

  const open = await Gateway.start(world, servers, { token: false, flags: ['--no-auth'] });
  assert.match(open.child.stderr, /warning: with --no-auth/);
  assert.equal(await metricsStatus(open, { authorization: undefined }), 200);
});

test('Host and Origin are checked', async (t) => {
  const flags = ['--accept-host=MCP.example.com', '--accept-origin=https://app.example.com'];
  const gateway = await start(t, { flags });
  for (const [headers, status] of [
    [{ host: 'localhost:1' }, 200],
    [{ host: '[::1]' }, 200],
    [{ host: 'mcp.example.com:443' }, 200],
    [{ host: 'evil.example' }, 403],
    [{ host: 'localhost.evil.example' }, 403],
    [{ origin: 'http://localhost:5173' }, 200],
    [{ origin: 'https://app.example.com' }, 200],
    [{ origin: 'http://app.example.com' }, 403],
    [{ origin: 'http://localhost@evil.example' }, 403],
    [{ origin: 'http://192.0.2.1' }, 403],
    [{ origin: 'null' }, 403],
  ]) {
    assert.equal(await metricsStatus(gateway, headers), status, JSON.stringify(headers));
  }
  const preflight = (origin) =>
    gateway.fetch('OPTIONS', '/mcp', { headers: { origin, authorization: undefined } });
  const { status, headers } = await preflight('https://app.example.com');
  assert.deepEqual(
    [status, headers['access-control-allow-origin']],
    [204, 'https://app.example.com'],
  );
  assert.equal(
    (await preflight('http://localhost')).headers['access-control-allow-origin'],
    undefined,
  );
});

test('bad input gets its status and error, and disturbs no session', async (t) => {
  const gateway = await start(t);
  const session = await gateway.session('one');
  const { mark } = await session.result('ping');
  const ping = { id: 1, method: 'ping' };
  const post = (body, headers) =>
    gateway.fetch('POST', '/mcp/one/', { body, headers: { ...session.headers, ...headers } });
  const withParams = (params) => `{"jsonrpc":"2.0","id":1,"method":"ping","params":${params}}`;

  for (const body of [
    '',
    '{"jsonrpc":"2.0",',
    '{} {}',
    '[{},]',
    withParams('{"a":"line\nbreak"}'),
    withParams('{"a":"\\x"}'),
    Buffer.from(withParams('{"a":"\xff"}'), 'latin1'),
    withParams(`{"a":${'['.repeat(5000)}${']'.repeat(5000)}}`),
  ]) {
    const response = await post(body);
    assertRefusal(response, 400, -32700);
    assert.ok(!('id' in response.reply));
  }
  for (const body of [
    '{}',
    '[]',
    '[1]',
    '{"jsonrpc":"2.0","id":1,"\\u0069d":2,"method":"ping"}',
    withParams('[]'),
    { ...ping, jsonrpc: '1.0' },
    { ...ping, id: null },
    { ...ping, id: 1.5 },
    { ...ping, id: 'x'.repeat(2000) },
    { ...ping, method: 7 },
    { ...ping, extra: true },
    { ...ping, result: {} },
    { ...ping, method: 'initialize' },
    [ping, ping],
    Array(101).fill({ method: 'note' }),
  ]) {
    assertRefusal(await post(body), 400, -32600);
  }
  for (const [headers, status, code] of [
    [{ 'mcp-session-id': undefined }, 400, -31023],
    [{ 'mcp-session-id': '0'.repeat(32) }, 404, -31023],
    [{ 'mcp-session-id': [session.id, session.id] }, 400, -31020],
    [{ 'mcp-protocol-version': '1999-01-01' }, 400, -31020],
    [{ accept: 'application/json' }, 406, -31020],
    [{ 'content-type': 'text/plain' }, 415, -31020],
    [{ 'content-encoding': 'gzip' }, 415, -31020],
  ]) {
    assertRefusal(await post(ping, headers), status, code);
  }
  assertRefusal(await gateway.fetch('PUT', '/mcp'), 405, -31020);
  assertRefusal(await gateway.fetch('GET', '/mcp/../one'), 404, -31020);
  for (const bytes of [
    'hello\r\n\r\n',
    'GET /health HTTP/1.1\nHost: localhost\n\n',
    'GET /mcp HTTP/1.0\r\n\r\n',
    gateway.head('/mcp', 'Content-Length: 2', 'Transfer-Encoding: chunked'),
    `${gateway.head('/mcp', 'Transfer-Encoding: chunked')}zz\r\n`,
  ]) {
    assert.equal(statusOf(await (await gateway.socket(bytes)).closed()), 400, bytes);
  }
  assert.equal((await session.result('ping')).mark, mark);
});

test('chunks, 100-continue, pipelining and HTTP/1.0 work', async (t) => {
  const gateway = await start(t);
  const session = `Mcp-Session-Id: ${(await gateway.session('one')).id}`;
  const ping = (id) => JSON.stringify({ jsonrpc: '2.0', id, method: 'ping' });
  const chunked = [...ping(1)].map((letter) => `1;a=b\r\n${letter}\r\n`).join('');
  const connection = await gateway.socket(
    gateway.head('/mcp', session, 'Transfer-Encoding: chunked', 'Expect: 100-continue'),
  );
  await waitFor('100', () => statusOf(connection.text) === 100);
  const batch = `[${ping(2)}]`;
  const old = gateway
    .head('/mcp', session, `Content-Length: ${batch.length}`)
    .replace('1.1', '1.0');
  connection.socket.write(`${chunked}0\r\nA: b\r\n\r\n${old}${batch}`);
  assert.match(
    await connection.closed(),
    /"id":1,.*\r\n\r\nevent: message\ndata: .*"id":2,.*}\n\n$/s,
  );
});

test('sizes and slow senders meet their caps', async (t) => {
  const gateway = await start(t, { flags: ['--max-body=64K', '--client-timeout=1s'] });
  const cases = [
    [413, gateway.head('/mcp', 'Content-Length: 65537')],
    [
      413,
      `${gateway.head('/mcp', 'Transfer-Encoding: chunked')}8000\r\n${'x'.repeat(0x8000)}\r\n8001\r\n`,
    ],
    [431, gateway.head('/mcp', `Padding: ${'x'.repeat(16384)}`)],
    [431, gateway.head('/mcp', ...Array(130).fill('A: b'))],
    [408, 'POST /mcp HTTP/1.1\r\n'],
    [408, `${gateway.head('/mcp', 'Content-Length: 10')}{`],
    [NaN, ''],
  ];
  const answer = async ([, bytes]) => statusOf(await (await gateway.socket(bytes)).closed());
  assert.deepEqual(
    await Promise.all(cases.map(answer)),
    cases.map(([status]) => status),
  );

  const drip = await gateway.socket('GET /health HTTP/1.1\r\nA: ');
  const timer = setInterval(() => drip.socket.write('x'), 100);
  t.after(() => clearInterval(timer));
  assert.equal(statusOf(await drip.closed()), 408);
});

test('a client that reads nothing is dropped, and its server goes on', async (t) => {
  const flags = ['--client-timeout=1s'];
  const gateway = await Gateway.start(new World(t), { one: scripted() }, { flags });
  const session = await gateway.session('one');
  (await session.listen()).incoming.pause();
  const lines = [{ method: 'notifications/resources/updated', params: { uri: '$PAD' } }];
  await session.post({ method: 'say', params: { lines, pad: 1e6, times: 20 } });
  await waitFor(
    'the stream to be dropped',
    async () => (await gateway.metrics()).http_connections === 1,
  );
  assert.ok(await session.result('tools/list'));
});

test('a server that reads nothing is sent no more than a bound', async (t) => {
  const flags = ['--max-body=128K'];
  const gateway = await Gateway.start(new World(t), { one: scripted() }, { flags });
  const session = await gateway.session('one');
  await session.post({ method: 'freeze' });
  const note = { method: 'note', params: { pad: 'x'.repeat(120_000) } };
  const refusal = await waitFor('a refusal', async () => {
    const response = await (await session.post(note)).end();
    return response.status !== 202 && response;
  });
  assertRefusal(refusal, 503, -31022, /not reading/);
});

test('sessions and connections meet their caps, and strangers crowd out nobody', async (t) => {
  const gateway = await start(t, { flags: ['--max-sessions=2', '--max-connections=2'] });
  const sessions = [await gateway.session('one'), await gateway.session('one')];
  const full = await gateway.initialize('one');
  assertRefusal(full, 503, -31022, /--max-sessions/);
  assert.equal(full.headers['retry-after'], '1');

  const stream = await sessions[0].listen();
  const strangers = [];
  for (let count = 0; count < 100; count++) strangers.push(await gateway.socket('GET '));
  await strangers[0].closed();
  const last = await sessions[1].listen();
  assert.deepEqual([last.status, stream.isOver], [200, false]);
  assertRefusal(await sessions[0].ask('ping'), 503, -31022, /--max-connections/);
  assertExit(await gateway.world.mcpcage(['health', gateway.url('')]));

  last.hangUp();
  await waitFor('a free place', async () => (await sessions[1].delete()).status === 200);
  await gateway.session('one');
});

test('a wrong start names its cause', async (t) => {
  const world = new World(t);
  const gateway = await Gateway.start(world, { one: tiny() });
  const config = ['--config', world.path('etc/config.yaml')];
  const unset = { version: 1, servers: { one: tiny({ env: { A: '${UNSET}' } }) } };
  const absent = { version: 1, servers: { one: tiny({ envFile: world.path('absent.env') }) } };
  for (const [args, code, pattern] of [
    [[], 1, /no config file/],
    [['--config', world.write('empty.yaml', 'version: 1')], 1, /has no servers/],
    [['--config', world.write('unset.yaml', JSON.stringify(unset))], 1, /UNSET/],
    [['--config', world.write('env.yaml', JSON.stringify(absent))], 1, /env file .*absent\.env/],
    [[...config, 'onr'], 1, /no server 'onr'.*'one'/s],
    [[...config, '--token-file', world.write('short', 'abc')], 1, /16 to 512/],
    [[...config, '--token-file', world.path('absent')], 1, /cannot read the token/],
    [[...config, '--listen', `127.0.0.1:${gateway.port}`], 1, /in use.*--listen/s],
    [['--listen', '3100'], 2, /127\.0\.0\.1:3100/],
    [['--max-body', '4'], 2, /--max-body/],
    [['--max-sessions', '0'], 2, /--max-sessions/],
    [['--client-timeout', 'unlimited'], 2, /--client-timeout/],
    [['--accept-origin', 'https://a.example/path'], 2, /without a path/],
    [['--token-file', '/dev/fd/3'], 2, /is a descriptor.*\n.*MCPCAGE_TOKEN/],
    [['--token-file', '/dev/stdin'], 2, /is a descriptor/],
    [['--no-auth', '--token-file', 'x'], 2, /rule each other out/],
  ]) {
    assert.match(assertExit(await world.mcpcage(['serve', ...args]), code).stderr, pattern);
  }

  const health = async (url) => assertExit(await world.mcpcage(['health', url]), 1).stderr;
  assert.match(await health(gateway.url('/metrics')), /status 401/);
  assert.match(await health('https://127.0.0.1'), /plain HTTP/);
  await gateway.stop();
  assert.match(await health(gateway.url('/health')), /no answer.*refused/);
});
