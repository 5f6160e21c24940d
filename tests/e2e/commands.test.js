// ps, stop, logs and the help.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { assertExit, isAlive, MCPCAGE, processTree, waitFor, World } from './lib/index.js';

async function startServer(world, name, { flags = [], script = 'exec cat' } = {}) {
  const server = world.spawn(['--name', name, ...flags], ['sh', '-c', `echo up; ${script}`]);
  assert.equal(await server.readLine(), 'up');
  return server;
}

async function ps(world, ...flags) {
  return JSON.parse(assertExit(await world.mcpcage(['ps', '--json', ...flags])).stdout);
}

async function logs(world, ...args) {
  const { stdout } = assertExit(await world.mcpcage(['logs', '--json', ...args]));
  return stdout.split('\n').slice(0, -1).map(JSON.parse);
}

test('ps shows each run with its use beside its limits', async (t) => {
  const world = new World(t);
  assert.deepEqual(await ps(world), []);
  assert.ok(!world.exists('store'));

  const server = await startServer(world, 'b', { flags: ['--memory', '100M', '--net', 'none'] });
  await startServer(world, 'a');
  const [first, second] = await ps(world);
  assert.equal(first.name, 'a');
  assert.deepEqual([second.name, second.pid, second.network], ['b', server.pid, 'none']);
  const { limit, current, peak } = second.limits.memory;
  assert.equal(limit, 100 * 2 ** 20);
  assert.ok(current > 0 && peak >= current, `${current} of a peak of ${peak}`);

  const { stdout } = assertExit(await world.mcpcage(['ps']));
  assert.match(stdout, new RegExp(`^b  pid ${server.pid}  up \\w+  network none$`, 'm'));
  assert.match(stdout, /^ {2}memory +[\d.]+[KM] +[\d.]+[KM] +100M {2}\S+$/m);
});

test('ps forgets a run that was killed', async (t) => {
  const world = new World(t);
  const server = await startServer(world, 'a');
  server.kill('SIGKILL');
  await server.wait();
  assert.deepEqual(await ps(world), []);
  assert.deepEqual(fs.readdirSync(path.join(world.store, 'runs')), []);
  // A later start clears away the killed run's cgroups.
  assertExit(await world.run([], ['true']));
});

test('stop returns once every copy is gone, and spares other servers', async (t) => {
  const world = new World(t);
  const copies = [
    await startServer(world, 'notes'),
    await startServer(world, 'notes', { script: 'trap "" TERM; cat' }),
  ];
  await startServer(world, 'notes-2');
  const inside = copies.flatMap((copy) => processTree(copy.pid).slice(1));

  const { stdout } = assertExit(await world.mcpcage(['stop', 'notes']));
  assert.equal(stdout, 'stopped 2 copies of notes\n');
  assert.deepEqual(inside.filter(isAlive), []);
  assert.match((await copies[0].wait()).stderr, /mcpcage stop/);
  assert.deepEqual(
    (await ps(world)).map((run) => run.name),
    ['notes-2'],
  );

  const again = assertExit(await world.mcpcage(['stop', 'notes']), 1);
  assert.match(again.stderr, /no server 'notes' is running\nmcpcage: did you mean 'notes-2'\?/);
  assertExit(await world.mcpcage(['stop', 'notes-2']));
});

test('--store and --config lead to the store, even past a slip in the file', async (t) => {
  const world = new World(t);
  world.env.MCP_PACKAGE_STORE_DIR = undefined;
  world.write('c.yaml', 'version: 1\nstore: other\nservers: {a: {typo: 1}}\n');
  await startServer(world, 'a', { flags: ['--store', 'other'] });
  assert.deepEqual(await ps(world), []);
  assert.equal((await ps(world, '--store=other')).length, 1);
  assertExit(await world.mcpcage(['stop', 'a', '--config', 'c.yaml']));
});

test('logs shows the events of all runs, and --denied only the denials', async (t) => {
  const world = new World(t);
  const flags = ['--name', 'a', '--allow-host', 'localhost:1'];
  assertExit(await world.run(flags, ['sh', '-c', 'exit 3']), 3);
  // The broker answers a denied name itself, so no look-up leaves the sandbox.
  await world.run(flags, ['getent', 'hosts', 'blocked.invalid']);

  const entries = await logs(world, 'a');
  const events = entries.filter((entry) => entry.level === 'info').map((entry) => entry.event);
  assert.deepEqual(events, ['start', 'exit', 'start', 'exit']);
  assert.ok(entries.every((entry) => entry.server === 'a' && Date.parse(entry.time) > 0));

  const denials = await logs(world, 'a', '--denied');
  assert.ok(denials.every((entry) => entry.level === 'denial'));
  assert.match(denials[0].message, /blocked\.invalid/);
  const { stdout } = assertExit(await world.mcpcage(['logs', 'a', '--denied']));
  assert.match(stdout, /^\S+Z \[\d+\] denied: .*\n {4}.*--allow-host blocked\.invalid/);

  for (const name of ['b', '../servers/a']) {
    const { stderr } = assertExit(await world.mcpcage(['logs', name]), 1);
    assert.match(stderr, /has run with the store .*\nmcpcage: these have: a\n/);
  }
});

test('a refused policy is logged under the name that the server has when it runs', async (t) => {
  const world = new World(t);
  assertExit(await world.run([], ['true']));
  const { stderr } = assertExit(await world.run(['--memory', '0'], ['true']), 125);
  assertExit(await world.run(['--memroy', '1G'], ['true']), 125);
  assertExit(await world.run([], ['true'], { env: { MCP_CPU_CORES_MAX: 'half' } }), 125);
  const [zero, ...others] = world.log().filter((entry) => entry.event === 'refused');
  assert.equal(stderr, `mcpcage: ${zero.message}\nmcpcage: ${zero.mend}\n`);
  assert.match(others[0].message, /unknown option '--memroy'/);
  assert.match(others[1].message, /^MCP_CPU_CORES_MAX/);

  world.env.MCP_PACKAGE_STORE_DIR = undefined;
  world.env.MCPCAGE_CONFIG = world.write('c.yaml', 'version: 1\nstore: s\nservers: {a: {x: 1}}');
  assertExit(await world.mcpcage(['run', '--env', 'TOKEN', 'a']), 125);
  assert.match((await logs(world, 'a'))[0].message, /c\.yaml:3:15: unknown key 'x'/);
});

test('a refusal is not logged under a word that may be no name', async (t) => {
  const world = new World(t);
  const doubtful = [
    ['--env', 'TOKEN', 'hunter2'],
    ['--token', 'hunter2'],
    ['node', 'x.js', '--name', 'a'],
    ['node', '--verbose'],
    ['--name', '../a', '--', 'true'],
  ];
  for (const args of doubtful) {
    const { stderr } = assertExit(await world.mcpcage(['run', ...args]), 125);
    assert.doesNotMatch(stderr, /hunter2/);
    assert.ok(!world.exists('store'), args.join(' '));
  }
});

test('logs --follow shows new events, and ends with its reader', async (t) => {
  const world = new World(t);
  const server = await startServer(world, 'a');
  const follower = world.spawnBare([MCPCAGE, 'logs', 'a', '--follow', '--json']);
  await waitFor('the start', () => follower.stdout.includes('"event":"start"'));
  server.closeInput();
  await waitFor('the exit', () => follower.stdout.includes('"event":"exit"'));
  follower.process.stdout.destroy();
  assertExit(await follower.wait());
});

test('each command has its help, and wrong usage exits with 2', async (t) => {
  const world = new World(t);
  const general = assertExit(await world.mcpcage(['--help'])).stdout;
  for (const command of ['run', 'explain', 'check', 'ps', 'stop', 'logs']) {
    assert.match(general, new RegExp(`^ {2}${command} `, 'm'));
    const { stdout } = assertExit(await world.mcpcage([command, '--help']));
    assert.ok(stdout.startsWith(`Usage: mcpcage ${command} `));
    assert.doesNotMatch(stdout, /^.{81}/m);
  }
  const { stdout } = await world.mcpcage(['run', '--help']);
  assert.match(stdout, /--memory SIZE +memory \(default: 512M\) \[MCP_MEMORY_MAX_MB\]/);

  const wrong = [
    ['stop'],
    ['logs'],
    ['ps', 'a'],
    ['ps', '--store'],
    ['check', 'a', 'b'],
    ['explain'],
  ];
  for (const args of wrong) assertExit(await world.mcpcage(args), 2);
  const { stderr } = assertExit(await world.mcpcage(['logs', 'a', '--folow']), 2);
  assert.match(stderr, /did you mean '--follow'\?/);
});
