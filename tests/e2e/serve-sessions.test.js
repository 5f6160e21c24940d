// Sessions through the gateway: which stream carries what, and how a session ends.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { assertRefusal, Gateway, hasSeen, scripted, tiny } from './gateway/harness.js';
import { processTree, waitFor, World } from './lib/index.js';

const RESULT = { id: '$ID', result: {} };
const log = (data) => ({ method: 'notifications/message', params: { data } });
const start = (t, options) => Gateway.start(new World(t), { one: scripted() }, options);

test('each session has its own sandbox, and gets only its own replies', async (t) => {
  const gateway = await Gateway.start(new World(t), { a: tiny(), b: tiny() });
  const sessions = await Promise.all(['a', 'a', 'a', 'b'].map((name) => gateway.session(name)));
  const marks = await Promise.all(
    sessions.map(async (session, index) => {
      const ask = async (id) => {
        const echo = `${index}-${id}`;
        const { reply } = await (await session.post({ id, method: 'x', params: { echo } })).end();
        assert.deepEqual([reply.id, reply.result.echo], [id, echo]);
        return reply.result.mark;
      };
      return [...new Set(await Promise.all([1, 2, 3, '1', 'two'].map(ask)))];
    }),
  );
  assert.equal(new Set(marks.flat()).size, 4);
  assert.equal(marks.flat().length, 4);

  const ping = { id: 1, method: 'ping' };
  const elsewhere = await gateway.fetch('POST', '/mcp/b', { ...sessions[0], body: ping });
  assertRefusal(elsewhere, 404, -31023);
  assertRefusal(await gateway.fetch('POST', '/mcp', { body: ping }), 404, -31020, /a, \/mcp\/b/);
});

test('progress follows its token, and questions and news find a stream', async (t) => {
  const gateway = await start(t);
  const session = await gateway.session('one');
  const tell = (...lines) => session.post({ method: 'say', params: { lines, about: 'slow' } });
  const standalone = await session.listen();
  const _meta = { progressToken: 'mine' };
  const opening = session.post({ id: 'slow', method: 'wait', params: { tag: 'slow', _meta } });
  await hasSeen(session, (message) => message.id === 'slow');

  const progress = { method: 'notifications/progress', params: { progressToken: '$TOKEN' } };
  const newer = await (
    await session.post({ id: 'newer', method: 'say', params: { lines: [progress], about: 'slow' } })
  ).end();
  assert.deepEqual(newer.messages, [{ jsonrpc: '2.0', id: 'newer', result: {} }]);
  const slow = await opening;
  assert.equal((await slow.next()).params.progressToken, 'mine');

  assert.equal((await tell({ id: 'q', method: 'sampling/createMessage' })).status, 202);
  assert.equal((await slow.next()).id, 'q');
  assert.equal((await session.post({ id: 'q', result: { said: 'so' } })).status, 202);
  await hasSeen(session, (message) => message.result?.said === 'so');

  await tell({ method: 'notifications/tools/list_changed' }, RESULT, log('afterwards'));
  assert.equal((await slow.end()).reply.id, 'slow');
  assert.equal(slow.messages.length, 3);
  assert.equal((await standalone.next()).method, 'notifications/tools/list_changed');
  assert.equal((await standalone.next()).params.data, 'afterwards');

  const replacement = await session.listen();
  await standalone.end();
  await tell(log('again'));
  assert.equal((await replacement.next()).params.data, 'again');
});

test('what has no stream waits for the next, up to a bound', async (t) => {
  const gateway = await start(t);
  const session = await gateway.session('one');
  const question = { id: 'q', method: 'roots/list', params: { pad: '$PAD' } };
  await session.post({ method: 'say', params: { lines: [log('early'), question], pad: 300_000 } });
  await gateway.child.waitForStderr(/one\[\d+\]: error: mcpcage: the client has no stream open/);
  assert.equal((await (await session.listen()).next()).params.data, 'early');
});

test('cancelling ends the stream, and hanging up cancels nothing', async (t) => {
  const session = await (await start(t)).session('one');
  const begin = (id) => session.post({ id, method: 'say', params: { lines: [log(id)], tag: id } });
  const cancelled = await begin('cancelled');
  const dropped = await begin('dropped');
  assertRefusal(await (await begin('dropped')).end(), 400, -32600, /still waits/);

  dropped.hangUp();
  await session.post({ method: 'notifications/cancelled', params: { requestId: 'cancelled' } });
  assert.equal((await cancelled.end()).messages.length, 1);
  const late = await session.ask('say', { lines: [RESULT], about: 'cancelled' });
  assert.equal(late.messages.length, 1);
  const { seen } = await session.result('seen');
  const cancels = seen.filter(({ method }) => method === 'notifications/cancelled');
  assert.deepEqual(
    cancels.map(({ params }) => params.requestId),
    ['cancelled'],
  );
});

test('line breaks, batches, noise and loose ids pass safely', async (t) => {
  const session = await (await start(t)).session('one');
  const pretty = JSON.stringify({ jsonrpc: '2.0', id: 5, method: 'seen' }, null, 2);
  assert.equal((await (await session.post(pretty.replaceAll('\n', '\r\n'))).end()).reply.id, 5);

  const lines = [
    'Listening on stdio',
    '{"level":"info"}',
    '{"jsonrpc":"2.0",\r"method":"notifications/message"}',
    '[{"jsonrpc":"2.0","method":"in/batch"},7,{"jsonrpc":"2.0","id":"77","result":{}}]',
  ];
  const odd = await (await session.post({ id: 77, method: 'say', params: { lines } })).end();
  assert.deepEqual(
    odd.messages.map(({ method, id }) => method ?? id),
    ['notifications/message', 'in/batch', '77'],
  );

  const batch = [{ id: 1, method: 'seen' }, { method: 'note' }, { id: 2, method: 'tools/list' }];
  const replies = (await (await session.post(batch)).end()).messages;
  assert.deepEqual(
    replies.map(({ id }) => id),
    [1, 2],
  );
});

test('DELETE answers what waits, and leaves no process', async (t) => {
  const gateway = await start(t);
  const session = await gateway.session('one');
  const waiting = await session.post({ id: 1, method: 'say', params: { lines: [log('begun')] } });
  await session.post({ method: 'freeze' });
  assert.ok(processTree(gateway.child.pid).length > 3);

  assert.equal((await session.delete()).status, 200);
  assert.equal((await waiting.end()).reply.error.code, -31005);
  assertRefusal(await session.ask('seen'), 404, -31023);
  assertRefusal(await session.delete(), 404, -31023);
  // That leaves the gateway and its steward.
  await waitFor('the sandbox to go', () => processTree(gateway.child.pid).length === 2);
  assert.equal((await gateway.metrics())['crashes_total{server="one"}'], 0);
});

test('an idle session ends, unless its client holds a stream open', async (t) => {
  const gateway = await Gateway.start(
    new World(t),
    { one: tiny() },
    { flags: ['--idle-timeout=2s'] },
  );
  const held = await gateway.session('one');
  const stream = await held.listen();
  const idle = await gateway.session('one');
  await gateway.askStateless('one', 'tools/list');

  await gateway.waitForMetric('sandboxes{server="one"}', 1);
  assertRefusal(await idle.ask('ping'), 404, -31023);
  assert.equal((await held.ask('ping')).status, 200);
  assert.equal(stream.isOver, false);
});

test('a reply beyond the cap fails only its request', async (t) => {
  const session = await (await start(t, { flags: ['--max-reply=1M'] })).session('one');
  const lines = ['{"jsonrpc":"2.0","result":{"text":"$PAD"},"id":"$ID"}'];
  assertRefusal(await session.ask('say', { lines, pad: 2e6 }), 200, -31025, /1M.*--max-reply/);
  assert.equal((await session.result('say', { lines, pad: 1e6 })).text.length, 1e6);
});

test('a slow reader holds back its own server alone, and loses nothing', async (t) => {
  const gateway = await start(t, { flags: ['--client-timeout=5m'] });
  const [slow, other] = await Promise.all([gateway.session('one'), gateway.session('one')]);
  const stream = await slow.listen();
  stream.incoming.pause();
  const news = { method: 'notifications/resources/updated', params: { uri: '$PAD' } };
  await slow.post({ method: 'say', params: { lines: [news], pad: 1e6, times: 40 } });
  let isAnswered = false;
  const behind = slow.ask('tools/list').finally(() => (isAnswered = true));

  for (let count = 0; count < 200; count++) assert.ok(await other.result('tools/list'));
  assert.equal(isAnswered, false);
  stream.incoming.resume();
  assert.ok((await behind).reply.result);
  await waitFor('all the news', () => stream.messages.length === 40);
});
