// Requests of revision 2026-07-28, which share a sandbox and must not see each other.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { assertRefusal, Gateway, hasSeen, META, MODERN, scripted } from './gateway/harness.js';
import { World } from './lib/index.js';
import { freePort } from './oauth/desktop.js';

const RESULT = { id: '$ID', result: {} };
const LOGGING = { [`${META}logLevel`]: 'info' };
const log = (data) => ({ method: 'notifications/message', params: { data } });
const progress = (message) => ({
  method: 'notifications/progress',
  params: { progressToken: '$TOKEN', message },
});
const news = (method) => ({ method, params: { _meta: { [`${META}subscriptionId`]: '$ID' } } });

async function start(t, options) {
  const gateway = await Gateway.start(new World(t), { one: scripted() }, options);
  const ask = (method, more) => gateway.askStateless('one', method, more);
  return {
    gateway,
    ask,
    result: async (method) => (await ask(method)).reply.result,
    say: (about, ...lines) => ask('say', { params: { lines, about } }),
    /** A request that stays open, and has had its first message. */
    async begin(tag, meta) {
      const params = { tag, lines: [progress(tag)] };
      const open = await gateway.stateless('one', 'say', {
        params,
        meta: { progressToken: 1, ...meta },
      });
      assert.deepEqual((await open.next()).params, { progressToken: 1, message: tag });
      return open;
    },
  };
}

test('clients that use the same id and token get only their own messages', async (t) => {
  const { gateway, begin, say, result } = await start(t);
  const [first, second] = [await begin('first'), await begin('second')];
  await gateway.fetch('POST', '/mcp', {
    headers: { 'mcp-protocol-version': MODERN },
    body: { method: 'notifications/cancelled', params: { requestId: 1 } },
  });
  const guesses = [
    { id: 1, result: {} },
    { ...progress('guess'), params: { progressToken: 1 } },
  ];
  await say('second', ...guesses, { method: 'to/nobody' });
  await say('second', progress('more'), { id: '$ID', result: { whose: 'second' } });
  await say('first', { id: '$ID', result: { whose: 'first' } });

  assert.deepEqual((await first.end()).reply, {
    jsonrpc: '2.0',
    id: 1,
    result: { whose: 'first' },
  });
  assert.deepEqual((await second.end()).reply.result, { whose: 'second' });
  assert.deepEqual([first.messages.length, second.messages.length], [2, 3]);
  assert.equal(first.headers['mcp-session-id'], undefined);
  assert.ok(!(await result('seen')).seen.some(({ method }) => /cancelled/.test(method)));
  assert.equal((await gateway.metrics())['sandbox_starts_total{server="one"}'], 1);
});

test('hanging up cancels that request and no other', async (t) => {
  const server = await start(t);
  const [gone, kept] = [await server.begin('gone'), await server.begin('kept')];
  gone.hangUp();
  const cancel = await hasSeen(server, ({ method }) => method === 'notifications/cancelled');
  const request = await hasSeen(server, ({ params }) => params.tag === 'gone');
  assert.equal(cancel.params.requestId, request.id);
  await server.say('gone', progress('late'), RESULT);
  await server.say('kept', RESULT);
  assert.equal((await kept.end()).messages.length, 2);
});

test('a subscription gets its own news under its own id, and ends in good order', async (t) => {
  const server = await start(t);
  const listen = async (tag) => {
    const opening = server.gateway.stateless('one', 'subscriptions/listen', { params: { tag } });
    await hasSeen(server, ({ params }) => params.tag === tag);
    await server.say(tag, news(`for/${tag}`));
    return opening;
  };
  const streams = { a: await listen('a'), b: await listen('b') };
  await server.gateway.stop();

  for (const [tag, stream] of Object.entries(streams)) {
    const _meta = { [`${META}subscriptionId`]: 1 };
    assert.deepEqual((await stream.end()).messages, [
      { jsonrpc: '2.0', method: `for/${tag}`, params: { _meta } },
      { jsonrpc: '2.0', id: 1, result: { resultType: 'complete', _meta } },
    ]);
  }
});

test('a log message reaches no client, since it may be about another’s request', async (t) => {
  const server = await start(t);
  const params = { lines: [log('about an earlier call'), progress('mine'), RESULT] };
  const { messages } = await server.ask('say', { params, meta: { ...LOGGING, progressToken: 1 } });
  assert.deepEqual(
    messages.map(({ method, id }) => method ?? id),
    ['notifications/progress', 1],
  );
});

test('methods that would reach other clients’ state never get to the server', async (t) => {
  const { ask, result } = await start(t);
  for (const method of ['initialize', 'logging/setLevel', 'tasks/list', 'tasks/result']) {
    assertRefusal(await ask(method), 404, -32601);
  }
  assert.deepEqual(
    (await result('seen')).seen.map(({ method }) => method),
    ['server/discover'],
  );
});

test('headers must agree with the body, and errors get their status', async (t) => {
  const { gateway, ask } = await start(t);
  const call = (args, headers) =>
    ask('tools/call', {
      params: { name: 'query', arguments: args },
      headers: { 'mcp-name': 'query', ...headers },
    });
  const encoded = (text) => `=?base64?${Buffer.from(text).toString('base64')}?=`;
  await ask('tools/list');

  for (const [args, headers] of [
    [{}, { 'mcp-name': encoded('query') }],
    [{ region: null }, {}],
    [{ region: 'Zürich ' }, { 'mcp-param-region': encoded('Zürich ') }],
    [{ page: { count: 42 } }, { 'mcp-param-count': '42.0' }],
  ]) {
    assert.ok((await call(args, headers)).reply.result, JSON.stringify(headers));
  }
  for (const [args, headers] of [
    [{}, { 'mcp-name': 'other' }],
    [{}, { 'mcp-name': undefined }],
    [{}, { 'mcp-name': '=?base64?cXVlcnk?=' }],
    [{}, { 'mcp-method': 'tools/list' }],
    [{}, { 'mcp-method': undefined }],
    [{}, { 'mcp-protocol-version': '2025-11-25' }],
    [{}, { 'mcp-protocol-version': undefined }],
    [{}, { 'mcp-param-region': 'eu' }],
    [{ region: 'eu' }, {}],
    [{ region: 'eu' }, { 'mcp-param-region': 'us' }],
    [{ page: { count: 42 } }, { 'mcp-param-count': '43' }],
  ]) {
    const response = await call(args, headers);
    assertRefusal(response, 400, -32020);
    assert.equal(response.reply.id, 1);
  }

  const future = await ask('tools/list', {
    meta: { [`${META}protocolVersion`]: '2099-01-01' },
    headers: { 'mcp-protocol-version': '2099-01-01' },
  });
  assertRefusal(future, 400, -32022);
  assert.deepEqual(future.reply.error.data, { supported: [MODERN], requested: '2099-01-01' });
  assertRefusal(await ask('seen', { meta: { [`${META}clientCapabilities`]: 1 } }), 400, -32602);
  for (const [code, status] of [
    [-32601, 404],
    [-32021, 400],
    [-32603, 200],
  ]) {
    const lines = [{ id: '$ID', error: { code, message: 'no' } }];
    assertRefusal(await ask('say', { params: { lines } }), status, code, /^no$/);
  }
  for (const method of ['GET', 'DELETE']) {
    const headers = { 'mcp-protocol-version': MODERN };
    assertRefusal(await gateway.fetch(method, '/mcp', { headers }), 405, -31020);
  }
});

test('a server of the older era is never shared, and its clients are sent to sessions', async (t) => {
  const old = (ON_DISCOVER, more) => scripted({ env: { ON_DISCOVER }, ...more });
  const gateway = await Gateway.start(new World(t), {
    refuse: old('refuse'),
    exit: old('exit'),
    ignore: old('ignore', { timeouts: { startup: '300ms' } }),
  });
  for (const name of ['refuse', 'exit', 'ignore', 'refuse']) {
    assertRefusal(await gateway.askStateless(name, 'tools/list'), 400, -31024, /'initialize'/);
  }
  await Promise.all([gateway.session('refuse'), gateway.session('exit')]);
  const metrics = await gateway.metrics();
  assert.equal(metrics['sandbox_starts_total{server="refuse"}'], 2);
  assert.equal(metrics['crashes_total{server="exit"}'], 0);
});

test('the fallback finds a published port free again', async (t) => {
  const network = { mode: 'none', publish: [await freePort()] };
  const one = scripted({ env: { ON_DISCOVER: 'refuse' }, network });
  const gateway = await Gateway.start(new World(t), { one });
  assertRefusal(await gateway.askStateless('one', 'server/discover'), 400, -31024);
  await gateway.session('one');
});

test('--sessions-only shares nothing', async (t) => {
  const { gateway, ask } = await start(t, { flags: ['--sessions-only'] });
  assertRefusal(await ask('server/discover'), 400, -31024);
  assert.equal((await gateway.metrics())['sandbox_starts_total{server="one"}'], 0);
});

test('when the shared sandbox crashes, the next request gets a new one', async (t) => {
  const { ask, begin } = await start(t);
  const waiting = await begin('waiting');
  assertRefusal(await ask('exit', { params: { status: 3 } }), 200, -31021, /status 3/);
  assert.equal((await waiting.end()).reply.error.code, -31021);
  assert.equal((await ask('seen')).reply.result.seen.length, 1);
});
