// Real servers and the official clients, under the default policy.
import assert from 'node:assert/strict';
import test from 'node:test';

import { CreateMessageRequestSchema } from '@modelcontextprotocol/sdk/types.js';

import {
  backend,
  condaTool,
  fixture,
  needsConda,
  officialServer,
  SDK_VERSIONS,
  testOnce,
  World,
} from './lib/index.js';

// A busy machine can take longer over a start than the default allows.
const PATIENT = ['--startup-timeout', '2m'];

for (const sdk of backend.hasOwnTree ? SDK_VERSIONS : SDK_VERSIONS.slice(0, 1)) {
  test(`server-filesystem reaches its grant and no more, with the ${sdk} client`, async (t) => {
    const world = new World(t);
    const notes = world.mkdir('~/notes');
    const secret = { path: world.write('~/private/secret', 'the secret') };
    const server = [...officialServer('filesystem'), world.home];

    const bare = await world.connectBare(server, { sdk });
    assert.equal((await bare.call('read_text_file', secret)).text, 'the secret');

    const caged = await world.connect([...PATIENT, '--write', notes], server, { sdk });
    assert.deepEqual(await caged.client.listTools(), await bare.client.listTools());
    await caged.call('write_file', { path: `${notes}/new`, content: 'written' });
    assert.equal(world.read('~/notes/new'), 'written');
    const refused = await caged.call('read_text_file', secret);
    assert.ok(refused.isError);
    assert.match(refused.text, backend.hasOwnTree ? /ENOENT|does not exist/ : /EACCES/);
  });
}

test('server-everything: tools, resources, prompts, progress and sampling', async (t) => {
  const world = new World(t);
  const { client, call, transport } = await world.connect(PATIENT, officialServer('everything'), {
    clientOptions: { capabilities: { sampling: {} } },
    env: { CLIENT_SECRET: 'not-for-servers' },
  });

  assert.match((await call('echo', { message: 'héllo ✓' })).text, /héllo ✓/);
  assert.match((await call('get-sum', { a: 20, b: 22 })).text, /42/);
  const environment = JSON.parse((await call('get-env')).text);
  assert.equal(environment.HOME, backend.hasOwnTree ? world.home : `${world.serverFolder()}/home`);
  assert.equal(environment.CLIENT_SECRET, undefined);

  const { resources } = await client.listResources();
  const { contents } = await client.readResource({ uri: resources[0].uri });
  assert.ok(contents[0].text.length > 0);
  assert.ok((await client.getPrompt({ name: 'simple-prompt' })).messages.length > 0);

  // The client drops progress that it reads together with the reply, so listen below it.
  const steps = [];
  const { onmessage } = transport;
  transport.onmessage = (message, ...rest) => {
    if (message.method === 'notifications/progress') steps.push(message.params.progress);
    onmessage(message, ...rest);
  };
  await client.callTool(
    { name: 'trigger-long-running-operation', arguments: { duration: 0.6, steps: 3 } },
    undefined,
    { onprogress: () => {} },
  );
  assert.deepEqual(steps, [1, 2, 3]);

  client.setRequestHandler(CreateMessageRequestSchema, () => ({
    model: 'stand-in',
    role: 'assistant',
    content: { type: 'text', text: 'from the client' },
  }));
  assert.match((await call('trigger-sampling-request', { prompt: 'Hi' })).text, /from the client/);
});

test('server-memory keeps its state between runs, apart from other servers', async (t) => {
  const world = new World(t);
  const start = (name) =>
    world.connect(
      [...PATIENT, '--name', name, '--env', 'MEMORY_FILE_PATH=/workspace/memory.jsonl'],
      officialServer('memory'),
    );
  const entities = async (session) => JSON.parse((await session.call('read_graph')).text).entities;
  const entity = { name: 'kettle', entityType: 'thing', observations: ['is on'] };

  const first = await start('mine');
  await first.call('create_entities', { entities: [entity] });
  await first.close();

  assert.deepEqual(await entities(await start('mine')), [entity]);
  assert.deepEqual(await entities(await start('other')), []);
});

test('a server on the Python SDK works', { skip: needsConda('python') }, async (t) => {
  const world = new World(t);
  const secret = { path: world.write('~/secret', 'the secret') };
  const server = [condaTool('python'), fixture('sdk_server.py')];

  const bare = await world.connectBare(server);
  assert.equal((await bare.call('read_file', secret)).text, 'the secret');

  const caged = await world.connect(PATIENT, server);
  assert.equal((await caged.call('add', { a: 20, b: 22 })).text, '42');
  assert.match(
    (await caged.call('read_file', secret)).text,
    backend.hasOwnTree ? /No such file/ : /Permission denied/,
  );
});

testOnce(
  'a package runner gets time for its download, unless the user says otherwise',
  async (t) => {
    const world = new World(t);
    const startup = async (flags, command) => {
      const { stdout } = await world.mcpcage(['explain', ...flags, '--', ...command]);
      return /timeouts\.startup\s+(\S+)/.exec(stdout)[1];
    };

    assert.equal(await startup([], ['npx', '-y', 'some-server']), '2m');
    assert.equal(await startup(['--startup-timeout', '3s'], ['npx', '-y', 'some-server']), '3s');
    assert.equal(await startup([], officialServer('memory')), '10s');
  },
);
