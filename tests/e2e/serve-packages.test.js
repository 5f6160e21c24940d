// A server whose package is installed as its first clients wait.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { assertRefusal, entry, Gateway } from './gateway/harness.js';
import { fixture, needsTools, waitFor, World } from './lib/index.js';
import { Registry } from './packages/registry.js';
import { installs } from './packages/store.js';

const skip = needsTools('npm');

test('clients of both eras wait for one install', { skip }, async (t) => {
  const world = new World(t);
  const registry = await Registry.start(world);
  const files = { 'server.py': fs.readFileSync(fixture('gateway/scripted_server.py')) };
  const main = `require('child_process').spawnSync('/usr/bin/python3',
    ['-S', __dirname + '/server.py'], { stdio: 'inherit' })`;
  registry.publish('hello', { main, files });
  let release;
  registry.gate = new Promise((resolve) => (release = resolve));
  const gateway = await Gateway.start(world, { one: entry(['npx', '-y', 'hello']) });

  const clients = [gateway.session('one'), gateway.askStateless('one', 'tools/list')];
  await waitFor('the download', () => registry.requests.some((name) => name.endsWith('.tgz')));
  await gateway.waitForMetric('requests_waiting{server="one"}', 2);
  release();
  const [session, stateless] = await Promise.all(clients);
  assert.equal(stateless.reply.result.tools.length, 1);
  assert.equal((await session.result('tools/list')).tools.length, 1);
  assert.equal(installs(world).length, 1);
  assert.equal(registry.requests.filter((name) => name.endsWith('.tgz')).length, 1);

  await session.delete();
  await gateway.waitForMetric('sandboxes{server="one"}', 1);
  assert.equal((await gateway.metrics())['crashes_total{server="one"}'], 0);
});

test('clients of both eras are told why an install failed', { skip }, async (t) => {
  const world = new World(t);
  await Registry.start(world);
  const gateway = await Gateway.start(world, { one: entry(['npx', '-y', 'absent']) });
  const cause = /cannot install absent/;
  assertRefusal(await gateway.initialize('one'), 200, -31007, cause);
  assertRefusal(await gateway.askStateless('one', 'tools/list'), 200, -31021, cause);
  await gateway.waitForMetric('crashes_total{server="one"}', 2);
});
