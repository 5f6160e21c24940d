// The official clients and servers, through the gateway.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { entry, Gateway, MODERN, sdkServer } from './gateway/harness.js';
import { officialServer, resultText, SDK_VERSIONS, waitFor, World } from './lib/index.js';

const AUTO = { versionNegotiation: { mode: 'auto' } };
const SAMPLED = { role: 'assistant', model: 'none', content: { type: 'text', text: 'an answer' } };

async function connect(gateway, name, sdk) {
  const { CreateMessageRequestSchema } = await import('@modelcontextprotocol/sdk/types.js');
  const sampling = sdk === 'v1' ? CreateMessageRequestSchema : 'sampling/createMessage';
  return gateway.connect(name, {
    sdk,
    clientOptions: { capabilities: { sampling: {} }, ...AUTO },
    prepare: (client) => client.setRequestHandler(sampling, () => SAMPLED),
  });
}

async function callWithProgress({ client }, sdk, name, args) {
  const steps = [];
  const options = [{ onprogress: ({ progress }) => steps.push(progress) }];
  if (sdk === 'v1') options.unshift(undefined);
  return { steps, text: resultText(await client.callTool({ name, arguments: args }, ...options)) };
}

for (const sdk of SDK_VERSIONS) {
  test(`the ${sdk} client uses real servers, with sampling and progress`, async (t) => {
    const world = new World(t);
    const notes = world.mkdir('notes');
    const gateway = await Gateway.start(world, {
      everything: entry(officialServer('everything')),
      files: entry([...officialServer('filesystem'), '/'], { filesystem: { write: [notes] } }),
    });
    // Both are of the older era, so the v2 client has to fall back.
    const [everything, files] = await Promise.all(
      ['everything', 'files'].map((name) => connect(gateway, name, sdk)),
    );
    assert.match(everything.transport.sessionId, /^[0-9a-f]{32}$/);

    const hasSampling = async () =>
      (await everything.client.listTools()).tools.some(({ name }) => /sampling/.test(name));
    await waitFor('the tools that follow the handshake', hasSampling);
    const sampled = await everything.call('trigger-sampling-request', { prompt: 'a question' });
    assert.match(sampled.text, /an answer/);
    const long = ['trigger-long-running-operation', { duration: 0.3, steps: 3 }];
    const { steps, text } = await callWithProgress(everything, sdk, ...long);
    assert.deepEqual(steps.slice(0, 2), [1, 2]);
    assert.match(text, /completed/);

    await files.call('write_file', { path: `${notes}/today`, content: 'written' });
    assert.equal(world.read('notes/today'), 'written');
    assert.ok((await files.call('read_text_file', { path: world.write('~/secret') })).isError);

    await files.transport.terminateSession();
    assert.equal((await gateway.metrics())['sessions{server="files"}'], 0);
  });
}

test('the v2 client speaks the stateless era, with sampling and progress', async (t) => {
  const gateway = await Gateway.start(new World(t), { one: sdkServer() });
  const clients = await Promise.all([1, 2].map(() => connect(gateway, 'one', 'v2')));
  await Promise.all(
    clients.map(async (each) => {
      assert.equal(each.client.getNegotiatedProtocolVersion(), MODERN);
      assert.match((await each.call('test_sampling', { prompt: 'a question' })).text, /an answer/);
      const { steps } = await callWithProgress(each, 'v2', 'test_tool_with_progress', {});
      assert.deepEqual(steps, [0, 50, 100]);
      await each.client.listTools();
      assert.equal((await each.call('test_custom_headers', { region: 'Zürich' })).text, 'Zürich');
    }),
  );
  assert.equal((await gateway.metrics())['sandbox_starts_total{server="one"}'], 1);
});
