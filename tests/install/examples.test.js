// The programs in examples/, which start a confined server from the official SDKs.
import assert from 'node:assert/strict';
import test from 'node:test';

import {
  assertExit,
  BUILD,
  condaTool,
  needsConda,
  needsThorough,
  NODE,
  officialServer,
  ROOT,
  SYSTEM_PATH,
  World,
} from '../e2e/lib/index.js';
import { REGISTRY_ENV } from './lib/installed.js';

/** Checks the types too. Gives the command that runs the result. */
async function compileTypeScript(world) {
  const options = '--strict --skipLibCheck --target es2022 --module nodenext --types node';
  const tsc = [NODE, 'node_modules/typescript/bin/tsc', ...options.split(' ')];
  const command = [...tsc, '--outDir', world.mkdir('app'), 'examples/client.ts'];
  const result = await world.runBare(command, { cwd: ROOT, timeoutMs: 120_000 });
  assert.equal(result.stdout, '');
  assertExit(result);
  world.write('app/package.json', '{"type": "module"}');
  world.symlink('app/node_modules', `${ROOT}/node_modules`);
  return [NODE, world.path('app/client.js')];
}

test("the Python example's types are sound", { skip: needsConda('mypy') }, async (t) => {
  const world = new World(t);
  const command = [condaTool('mypy'), '--strict', `${ROOT}/examples/client.py`];

  assert.match((await world.runBare(command, { timeoutMs: 120_000 })).stdout, /^Success/);
});

const EXAMPLES = {
  TypeScript: { prepare: compileTypeScript, skip: false },
  Python: {
    prepare: () => [condaTool('python'), `${ROOT}/examples/client.py`],
    skip: needsConda('python'),
  },
};

for (const [language, { prepare, skip }] of Object.entries(EXAMPLES)) {
  test(`the ${language} example`, { skip }, async (t) => {
    const world = new World(t);
    const example = await prepare(world);
    const run = async (server, changes) => {
      const env = { PATH: `${BUILD}:${SYSTEM_PATH}`, MCP_STARTUP_TIMEOUT_MS: '120000', ...changes };
      const result = await world.runBare([...example, ...server], { env, timeoutMs: 300_000 });
      return assertExit(result).stdout;
    };
    const confined = /^notes\/today.txt: read: Buy milk.\nsecret.txt: blocked: ENOENT/;

    assert.match(await run(officialServer('filesystem')), confined);

    await t.test('reads the secret where nothing confines it', async () => {
      world.script('bare/mcpcage', 'while [ "$1" != -- ]; do shift; done; shift; exec "$@"');
      const shown = await run(officialServer('filesystem'), { PATH: world.path('bare') });
      assert.match(shown, /^secret.txt: read: The key is under the mat.$/m);
    });

    await t.test('gets its server from npm', { skip: needsThorough() }, async () => {
      assert.match(await run([], REGISTRY_ENV), confined);
    });
  });
}
