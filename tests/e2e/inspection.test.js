// Seeing what mcpcage does: --verbose, the log, and explain.
import assert from 'node:assert/strict';
import test from 'node:test';

import { assertExit, World } from './lib/index.js';

const INPUT = '{"jsonrpc":"2.0","method":"note"}\nnot JSON\r\n\nno newline';

test('a run that works says nothing', async (t) => {
  const world = new World(t);
  const { stdout, stderr } = assertExit(await world.run([], ['cat'], { input: INPUT }));

  assert.deepEqual([stdout, stderr], [INPUT, '']);
});

const WAYS_TO_ASK = {
  '--verbose': [['--verbose'], {}],
  MCP_SANDBOX_VERBOSE: [[], { MCP_SANDBOX_VERBOSE: 'true' }],
  DEBUG: [[], { DEBUG: 'express:*,mcp:sandbox' }],
};

for (const [way, [flags, env]] of Object.entries(WAYS_TO_ASK)) {
  test(`${way} shows each step on standard error, and leaves the output alone`, async (t) => {
    const world = new World(t);
    const { stdout, stderr } = assertExit(await world.run(flags, ['cat'], { env, input: INPUT }));
    const lines = stderr.trimEnd().split('\n');

    assert.equal(stdout, INPUT);
    assert.ok(lines.length >= 3, stderr);
    for (const line of lines) assert.match(line, /^mcpcage: /);
  });
}

test("the server's standard error is passed on as it is", async (t) => {
  const world = new World(t);
  const result = await world.run([], ['sh', '-c', 'cat >&2'], { input: INPUT });

  assert.deepEqual([result.stdout, result.stderr], ['', INPUT]);
});

test('the log has the start and the end of a run', async (t) => {
  const world = new World(t);
  assertExit(await world.run(['--name', 'logged'], ['sh', '-c', 'exit 3']), 3);
  const events = world.log('logged');

  for (const { time, server } of events) {
    assert.ok(Date.parse(time) > 0, time);
    assert.equal(server, 'logged');
  }
  assert.match(events.map(({ event }) => event).join(), /start.*exit/);
});

test('explain runs nothing, and changes nothing on disk', async (t) => {
  const world = new World(t);
  const project = world.mkdir('~/project');
  world.write('~/project/.git/config');
  const flags = ['--name', 'same', '--write', project];
  const command = ['touch', `${project}/ran`];
  const list = ['find', world.root, '-printf', '%p %m %s %T@ %C@\n'];
  const snapshot = async () => assertExit(await world.runBare(list)).stdout;

  async function explainChangesNothing() {
    const before = await snapshot();
    const { stdout } = assertExit(await world.mcpcage(['explain', ...flags, '--', ...command]));
    assert.ok(stdout.includes(project));
    assert.ok(JSON.stringify(await world.explain(flags, command)).includes(project));
    assert.equal(await snapshot(), before);
  }

  await explainChangesNothing();
  assert.ok(!world.exists(world.store));
  assertExit(await world.run(flags, command));
  assert.ok(world.exists(world.store) && world.exists(`${project}/ran`));
  await explainChangesNothing();
});

test("explain's JSON lets no control code of a file's name reach the terminal", async (t) => {
  const world = new World(t);
  const key = world.mkdir('project/\u009b2J/.ssh');
  const args = ['explain', '--json', '--read', world.path('project'), '--', 'true'];
  const { stdout } = assertExit(await world.mcpcage(args));

  assert.ok(JSON.parse(stdout).files.some(({ path }) => path === key));
  assert.ok(!stdout.includes('\u009b'));
});
