// The official conformance suite, against a server on the official SDK behind the gateway.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { Gateway, MODERN, sdkServer } from './gateway/harness.js';
import { needsReleaseBuild, ROOT, World } from './lib/index.js';

const SUITE = `${ROOT}/node_modules/@modelcontextprotocol/conformance/dist/index.js`;
const NEW_NODE =
  parseInt(process.versions.node) >= 22 ? process.execPath : `${ROOT}/.cache/node/bin/node`;
const skip =
  !fs.existsSync(NEW_NODE) && 'needs Node 22 or later: install micromamba, then run scripts/setup';

// The suite does not score these. They need a server that has the feature, and ours lacks it.
const NOT_IN_THE_FIXTURE = /^(tasks-.*|json-schema-2020-12)$/;

async function failingScenarios(t, revision, leastCount) {
  const world = new World(t);
  // The suite has no way to send a token, and leaves its sessions open.
  const flags = ['--no-auth', '--idle-timeout=10s'];
  const gateway = await Gateway.start(world, { one: sdkServer() }, { flags, token: false });
  if (revision === MODERN) await gateway.askStateless('one', 'server/discover');
  const { stdout, stderr } = await world.runBare(
    [NEW_NODE, SUITE, 'server', '--url', gateway.url('/mcp'), '--requirements', revision],
    { timeoutMs: 600_000 },
  );
  const verdicts = [...stdout.matchAll(/^[✓✗] (\S+): \d+ passed, (\d+) failed/gm)];
  assert.ok(verdicts.length >= leastCount, stdout + stderr);
  return verdicts
    .filter(([, name, failed]) => failed !== '0' && !NOT_IN_THE_FIXTURE.test(name))
    .map(([, name]) => name);
}

// Each of its scenarios starts a Node of its own, which is too dear to repeat with the sanitizers.
test('2025-11-25', { skip: skip || needsReleaseBuild() }, async (t) => {
  assert.deepEqual(await failingScenarios(t, '2025-11-25', 30), []);
});

test(MODERN, { skip }, async (t) => {
  // One scenario gives a call only half a second, which a busy machine can miss.
  let failing = await failingScenarios(t, MODERN, 37);
  if (failing.join() === 'server-stateless') failing = await failingScenarios(t, MODERN, 37);
  assert.deepEqual(failing, []);
});
