// The official conformance suite, against a server on the official SDK behind the gateway.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { Gateway, MODERN, sdkServer } from './gateway/harness.js';
import { needsFirstPass, ROOT, World } from './lib/index.js';

const SUITE = `${ROOT}/node_modules/@modelcontextprotocol/conformance/dist/index.js`;
const NEW_NODE =
  parseInt(process.versions.node) >= 22 ? process.execPath : `${ROOT}/.cache/node/bin/node`;
const PATIENCE = `${ROOT}/tests/e2e/gateway/patient-suite.js`;
const skip =
  needsFirstPass() ||
  (!fs.existsSync(NEW_NODE) &&
    'needs Node 22 or later: install micromamba, then run scripts/setup');

// The suite scores none of these. docs/serve.md says why they are not passed.
const EXCUSED = /^(tasks-.*|json-schema-2020-12|server-sse-polling)$/;

for (const [revision, required] of [
  ['2025-11-25', 30],
  [MODERN, 37],
]) {
  test(`the suite passes for ${revision}`, { skip }, async (t) => {
    const world = new World(t);
    // The suite has no way to send a token, and leaves its sessions open.
    const flags = ['--no-auth', '--idle-timeout=10s'];
    const gateway = await Gateway.start(world, { one: sdkServer() }, { flags, token: false });
    if (revision === MODERN) await gateway.askStateless('one', 'server/discover');
    const options = ['--url', gateway.url('/mcp'), '--requirements', revision, '--timeout=120000'];
    const { code, stdout, stderr } = await world.runBare(
      [NEW_NODE, '--import', PATIENCE, SUITE, 'server', ...options],
      { timeoutMs: 400_000 },
    );
    const report = stdout + stderr + gateway.child.stderr;
    const verdicts = [...stdout.matchAll(/^[✓✗] (\S+): (\d+) passed, (\d+) failed/gm)].filter(
      ([, name]) => !EXCUSED.test(name),
    );
    assert.equal(code, 0, report);
    assert.ok(verdicts.length >= required, report);
    for (const [line, , passed, failed] of verdicts) {
      assert.ok(passed > 0 && failed === '0', `${line}\n${report}`);
    }
  });
}
