// The startup, request and lifetime timeouts, as a client sees them.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { assertExit, fixture, NODE, sleep, waitFor, World } from './lib/index.js';
import {
  assertNothingButPong,
  assertSmallPeak,
  line,
  orderOutput,
  startPuppet,
} from './lib/puppet.js';

const [STARTUP, REQUEST, LIFETIME] = [-31001, -31002, -31003];
const MB = 1024 * 1024;

// Long enough for a running server to answer in time on a loaded machine.
const TIMEOUT_MS = 2000;
const TIMED = ['--request-timeout', `${TIMEOUT_MS}ms`, '--cpus', 'unlimited'];

async function assertTimesOut(child, id) {
  const answer = await child.receive();
  assert.deepEqual([answer.id, answer.error?.code], [id, REQUEST]);
  return answer;
}

/** Lets a whole timeout pass, and checks that nothing else strikes within it. */
async function outlastTimeout(child) {
  child.send({ id: 'marker', method: 'hang' });
  await assertTimesOut(child, 'marker');
}

describe('startup and lifetime', { concurrency: 4 }, () => {
  test('a server that never answers is ended, and each request hears why', async (t) => {
    const world = new World(t);
    const child = world.spawn(['--startup-timeout', '300ms'], ['sleep', '60']);
    child.write(line({ id: 0, method: 'initialize' }) + line({ id: 'b', method: 'ping' }));
    const { stdout, stderr } = assertExit(await child.wait(), 124);
    const answers = stdout.trimEnd().split('\n').map(JSON.parse);
    assert.deepEqual(
      answers.map(({ id, error }) => [id, error.code, error.data.limit, error.data.value]),
      [0, 'b'].map((id) => [id, STARTUP, 'timeouts.startup', 300]),
    );
    for (const text of [answers[0].error.message, stderr]) {
      assert.match(text, /300ms.*--startup-timeout/s);
    }
    assert.ok(world.log().some((event) => event.limit === 'timeouts.startup'));
  });

  test('the startup clock waits for a request, and no probe is sent', async (t) => {
    const child = await startPuppet(new World(t), ['--startup-timeout', `${TIMEOUT_MS}ms`]);
    await sleep(TIMEOUT_MS + 200);
    assert.doesNotMatch(child.stderr, /^got /m);
    await assertNothingButPong(child);
    await sleep(TIMEOUT_MS + 200);
    await assertNothingButPong(child);
  });

  test('the lifetime answers unread requests too, after closing half a line', async (t) => {
    const world = new World(t);
    const params = { padding: 'x'.repeat(10_000) };
    const ids = Array.from({ length: 100 }, (_, id) => id);
    const requests = ids.map((id) => line({ method: id ? 'm' : 'tasks/result', params, id }));
    const input = fs.openSync(world.write('requests', requests.join('')));
    world.defer(() => fs.closeSync(input));
    const flags = ['--timeout', '3s', '--startup-timeout', 'unlimited'];
    const server = ['sh', '-c', `printf '{"half":'; sleep 60`];
    const child = world.spawn(flags, server, { stdio: [input, 'pipe', 'pipe'] });

    const [half, ...rest] = assertExit(await child.wait(), 124)
      .stdout.trimEnd()
      .split('\n');
    const answers = rest.map(JSON.parse);
    assert.equal(half, '{"half":');
    assert.deepEqual(answers.map(({ id }) => id).sort(), ids.sort());
    for (const { error } of answers) {
      assert.equal(error.code, LIFETIME);
      assert.match(error.message, /3s.*--timeout/);
    }
  });

  test("the lifetime adds nothing to a plain command's output", async (t) => {
    const result = await new World(t).run(['--timeout', '2s'], ['sh', '-c', 'printf a; sleep 60']);
    assert.equal(assertExit(result, 124).stdout, 'a');
  });
});

describe('requests', { concurrency: 4 }, () => {
  test('one error, a cancellation, and no late reply', async (t) => {
    const world = new World(t);
    const child = await startPuppet(world, TIMED);
    child.send({ id: 7, method: 'tools/call' });
    const answer = await assertTimesOut(child, 7);
    const { reached, ...data } = answer.error.data;
    assert.deepEqual(Object.keys(answer), ['jsonrpc', 'id', 'error']);
    assert.match(answer.error.message, /tools\/call.*2s.*--request-timeout/);
    assert.ok(reached >= TIMEOUT_MS);
    assert.deepEqual(data, {
      limit: 'timeouts.request',
      value: TIMEOUT_MS,
      unit: 'ms',
      flag: '--request-timeout',
    });
    await child.waitForStderr(/^got .*notifications\/cancelled.*"requestId":7,/m);
    assert.match(child.stderr, /^mcpcage: .*request timeout/m);
    assert.ok(world.log().some((event) => event.limit === 'timeouts.request'));

    orderOutput(child, line({ id: 7, result: {} }), line({ id: '7', result: {} }));
    await assertNothingButPong(child);
  });

  test('initialize is never cancelled', async (t) => {
    const child = await startPuppet(new World(t), TIMED);
    child.send({ id: 0, method: 'initialize' });
    await assertTimesOut(child, 0);
    await assertNothingButPong(child);
    await child.waitForStderr(/^got .*ping/m);
    assert.doesNotMatch(child.stderr, /notifications\/cancelled/);
  });

  test('a late reply of 20 MB with its id last is dropped, and a timely one passes', async (t) => {
    const child = await startPuppet(new World(t), TIMED);
    const huge = (id) => ['{"result":{"text":"', 20 * MB, `"},"jsonrpc":"2.0","id":${id}}\n`];
    child.send([
      { id: 1, method: 'hang' },
      { id: 2, method: 'tasks/result' },
    ]);
    await assertTimesOut(child, 1);
    orderOutput(child, ...huge(1), ...huge(2));
    const { id, result } = await child.receive();
    assert.deepEqual([id, result.text.length], [2, 20 * MB]);
    assertSmallPeak(child);
  });

  test('each request of a batch has its own fate', async (t) => {
    const child = await startPuppet(new World(t), TIMED);
    const reply = (id) => ({ jsonrpc: '2.0', id, result: {} });
    child.send([
      { id: 1, method: 'hang' },
      { id: '1', method: 'tasks/result' },
      { id: 2, method: 'ping' },
    ]);
    assert.deepEqual(await child.receive(), reply(2));
    await assertTimesOut(child, 1);
    orderOutput(child, `${JSON.stringify([reply(1), reply('1')])}\n`);
    assert.deepEqual(await child.receive(), [reply('1')]);
  });

  test('progress keeps its request alive, for as long as it comes', async (t) => {
    const child = await startPuppet(new World(t), TIMED);
    const progress = line({ method: 'notifications/progress', params: { progressToken: 't' } });
    child.send({ id: 1, method: 'hang', params: { _meta: { progressToken: 't' } } });
    child.send({ id: 2, method: 'hang' });
    let message;
    do {
      orderOutput(child, progress);
      await sleep(100);
    } while ((message = await child.receive()).method);
    assert.equal(message.id, 2);
    while ((message = await child.receive()).method);
    assert.deepEqual([message.id, message.error.code], [1, REQUEST]);
  });

  test('cancelled requests, and those that stay open by design, get no error', async (t) => {
    const child = await startPuppet(new World(t), TIMED);
    child.send({ id: 1, method: 'subscriptions/listen' });
    child.send({ id: 2, method: 'tasks/result' });
    child.send({ id: 3, method: 'hang' });
    child.send({ method: 'notifications/cancelled', params: { requestId: 3 } });
    await outlastTimeout(child);
  });

  test('the clock stands still while the user is being asked', async (t) => {
    const child = await startPuppet(new World(t), [...TIMED, '--startup-timeout', '1m']);
    child.send({ id: 1, method: 'hang' });
    orderOutput(child, line({ id: 1, method: 'elicitation/create' }));
    assert.equal((await child.receive()).method, 'elicitation/create');
    await sleep(TIMEOUT_MS + 200);
    await assertNothingButPong(child);
    child.send({ id: 1, result: { action: 'decline' } });
    await assertTimesOut(child, 1);
  });

  test("an error waits for the end of the server's line", async (t) => {
    // The line gets as long again as the timeout, and the next order must come within that.
    const flags = ['--request-timeout', '5s', '--startup-timeout', '1m', '--cpus', 'unlimited'];
    const child = await startPuppet(new World(t), flags);
    child.send({ id: 1, method: 'hang' });
    orderOutput(child, '{"method":');
    await waitFor('half a line', () => child.stdout === '{"method":');
    await sleep(5600);
    orderOutput(child, '"a"}\n{"method":');
    assert.deepEqual(await child.receive(), { method: 'a' });
    await assertTimesOut(child, 1);
    orderOutput(child, '"b"}\n');
    assert.deepEqual(await child.receive(), { method: 'b' });
  });

  test('but not for ever', async (t) => {
    const child = await startPuppet(new World(t), TIMED);
    child.send({ id: 1, method: 'hang' });
    orderOutput(child, '{"id":1,');
    assert.equal(await child.readLine(), '{"id":1,');
    await assertTimesOut(child, 1);
    orderOutput(child, '"result":{}}\n');
    await assertNothingButPong(child);
  });

  test("a cancellation waits for the end of the client's line", async (t) => {
    const child = await startPuppet(new World(t), TIMED);
    child.write(`${line({ id: 1, method: 'hang' })}{"method":`);
    await assertTimesOut(child, 1);
    child.write('"a"}\n');
    await child.waitForStderr(/^got \{"method":"a"\}\ngot .*notifications\/cancelled/m);
  });

  test('a request too large for a server that has stopped reading times out too', async (t) => {
    const world = new World(t);
    const child = await startPuppet(world, [...TIMED, '--read', world.mkdir('signals')]);
    await assertNothingButPong(child);
    child.send({ method: 'puppet/freeze', params: { untilExists: world.path('signals/thaw') } });
    await child.waitForStderr(/^frozen$/m);
    child.send({ method: 'm', params: { text: 'x'.repeat(2 * MB) }, id: 1 });
    assert.match((await assertTimesOut(child, 1)).error.message, /did not read/);
    world.write('signals/thaw');
    await child.waitForStderr(/^got .*xxx$/m);
    await assertNothingButPong(child);
  });
});

const SLOW = [NODE, fixture('slow_server.js')];
const CLIENTS = {
  'v1 client': { sdk: 'v1' },
  'v2 client, with a handshake': { sdk: 'v2' },
  'v2 client, without one': {
    sdk: 'v2',
    clientOptions: { versionNegotiation: { mode: { pin: '2026-07-28' } } },
  },
};

describe('the official clients show our errors', { concurrency: 3 }, () => {
  for (const [name, options] of Object.entries(CLIENTS)) {
    test(`${name}: request`, async (t) => {
      // The server's own start counts against its first request.
      const flags = ['--request-timeout', '8s', '--cpus', 'unlimited'];
      const session = await new World(t).connect(flags, SLOW, options);
      const strays = [];
      session.client.onerror = (error) => strays.push(error);
      await assert.rejects(session.call('hang'), { code: REQUEST, message: /--request-timeout/ });
      assert.equal((await session.call('quick')).text, 'done');
      await waitFor('the cancellation', () => /the call was cancelled/.test(session.stderr));
      assert.deepEqual(strays, []);
    });

    test(`${name}: lifetime`, async (t) => {
      const flags = ['--timeout', '8s', '--cpus', 'unlimited'];
      const call = async () => (await new World(t).connect(flags, SLOW, options)).call('hang');
      await assert.rejects(call, { code: LIFETIME, message: /8s.*--timeout/ });
    });
  }

  for (const sdk of ['v1', 'v2']) {
    test(`${sdk} client: startup`, async (t) => {
      const flags = ['--startup-timeout', '200ms'];
      await assert.rejects(new World(t).connect(flags, ['sleep', '60'], { sdk }), {
        code: STARTUP,
        message: /no first reply within 200ms/,
      });
    });
  }
});
