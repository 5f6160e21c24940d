// Flags, variables and the config file, from the command line to the running server.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';

import { assertExit, commandLine, processTree, ROOT, World } from './lib/index.js';

const CONFIG = '~/.config/mcpcage/config.yaml';

function option(explanation, key) {
  return explanation.policy.find((entry) => entry.key === key);
}

test('a server of the default config file runs with its grants and variables', async (t) => {
  const world = new World(t);
  world.write('~/notes/today', 'hello\n');
  world.write('~/.config/mcpcage/keys.env', '\ufeffFROM_FILE="a b"\r\nBOTH=file\r\n');
  const lines = [
    '\ufeffversion: 1',
    'defaults: {hostname: cage}',
    'servers:',
    '  notes:',
    '    command: sh',
    `    args: [-c, 'cat /notes/today; uname -n; echo "$FROM_FILE,$BOTH,$URL,$OTHER"']`,
    '    envFile: keys.env',
    '    env: {BOTH: entry, URL: "db://${PASSWORD}"}',
    '    filesystem: {read: [{source: ~/notes, target: /notes}]}',
  ];
  world.write(CONFIG, lines.join('\r\n'));
  const result = await world.mcpcage(['run', 'notes'], { env: { PASSWORD: 'p', OTHER: 'o' } });
  assert.equal(assertExit(result).stdout, 'hello\ncage\na b,entry,db://p,\n');
});

test('explain says which level each value came from', async (t) => {
  const world = new World(t);
  const file = world.write(
    CONFIG,
    'version: 1\ndefaults: {limits: {nice: 5, cpus: 3}, network.allowedPorts: []}\n' +
      'servers: {a: {limits: {memory: 1G}}}\n',
  );
  const env = { MCP_CPU_CORES_MAX: '2', MCP_MEMORY_MAX_MB: '64' };
  const flags = ['--name', 'a', '--profile', 'strict', '--timeout=1h'];
  const explanation = await world.explain(flags, ['true'], { env });
  const expected = {
    'limits.openFiles': [1024, 'default'],
    'limits.memoryReservation': [null, 'default'],
    'network.allowedPorts': [[], `${file}:2:62`],
    'limits.pids': [32, 'profile strict'],
    'limits.nice': [5, `${file}:2:27`],
    'limits.cpus': [2, 'MCP_CPU_CORES_MAX'],
    'limits.memory': [2 ** 30, `${file}:3:32`],
    'timeouts.lifetime': [3_600_000, '--timeout'],
  };
  for (const [key, pair] of Object.entries(expected)) {
    const { value, origin } = option(explanation, key);
    assert.deepEqual([value, origin], pair, key);
  }
});

test('a config file in the working folder is read only when it is named', async (t) => {
  const world = new World(t);
  const secret = world.write('data/secret', 'text');
  const grant = `version: 1\ndefaults: {filesystem: {read: [${path.dirname(secret)}]}}\n`;
  for (const name of ['config.yaml', 'mcpcage.yaml', 'mcpcage/config.yaml']) {
    world.write(name, grant);
  }
  const options = { env: { XDG_CONFIG_HOME: '.' } };
  assert.equal(await world.probe(['--config', 'config.yaml'], ['read', secret]), 'ok text');
  assert.equal(await world.probe([], ['read', secret], options), 'ENOENT');
});

test("a variable's value reaches the server, and shows nowhere else", async (t) => {
  const world = new World(t);
  const value = 'hunter2-value';
  const flags = ['--verbose', '--env', `A=${value}`, `--env=B=${value}`];
  const server = world.spawn(flags, ['sh', '-c', 'echo "$A $B"; cat']);
  assert.equal(await server.readLine(), `${value} ${value}`);
  const commandLines = processTree(server.pid).flatMap(commandLine);
  assert.ok(commandLines.includes('A='));
  server.closeInput();
  const { stderr } = assertExit(await server.wait());
  const shown = [commandLines, stderr, world.log(), await world.explain(flags, ['true'])];
  assert.ok(!JSON.stringify(shown).includes(value));
});

test('two projects with the same relative command line do not share a home', async (t) => {
  const world = new World(t);
  const visit = async (project) => {
    world.write(`${project}/server.sh`, 'echo >> ~/visits; wc -l < ~/visits');
    const result = await world.run([], ['sh', 'server.sh'], { cwd: world.path(project) });
    return Number(assertExit(result).stdout);
  };
  assert.deepEqual([await visit('a/app'), await visit('a/app'), await visit('b/app')], [1, 2, 1]);
});

test('a wrong policy runs nothing, and says what to write', async (t) => {
  const world = new World(t);
  const cases = [
    [['--memory', '512'], /--memory: '512' has no unit: it could mean 512M or 512B/],
    [['--allow-host', 'https://a.example/v1'], /did you mean 'a\.example'\?/],
    [['--deny-tools', 'rm'], /did you mean '--deny-tool'\?/],
    [['--config', 'missing.yaml'], /cannot read missing\.yaml/],
  ];
  for (const [flags, message] of cases) {
    const result = assertExit(await world.run(flags, ['echo', 'ran']), 125);
    assert.equal(result.stdout, '');
    assert.match(result.stderr, message);
  }
});

test('a restriction that the network mode undoes gives a warning', async (t) => {
  const world = new World(t);
  world.write(CONFIG, 'version: 1\ndefaults: {network: {deniedHosts: [a.example]}}\n');
  const { stderr } = assertExit(await world.run(['--net', 'full'], ['true']));
  assert.match(stderr, /network\.deniedHosts \(.*:2:36\) has no effect/);
});

test('check accepts the example', async (t) => {
  const result = await new World(t).mcpcage(['check', path.join(ROOT, 'examples/config.yaml')]);
  assert.match(assertExit(result).stdout, /is valid: 3 servers\n$/);
  assert.equal(result.stderr, '');
});

test("check lists every server's problems, each with its place", async (t) => {
  const world = new World(t);
  world.write('broken.json', '{');
  const lines = [
    'version: 1',
    'defaults: {limits: {pids: 0}}',
    'servers:',
    '  a: {comand: x}',
    '  b: {env: {A: "${UNSET}"}, requiresOAuth: maybe}',
    '  c: {seccomp: {deny: [mkdir, no_such_call]}}',
    '  d: {seccomp: {profile: broken.json}}',
    '  e: {network: {publish: [8080]}}',
  ];
  world.write('c.yaml', lines.join('\n'));
  const { stderr } = assertExit(await world.mcpcage(['check', 'c.yaml']), 1);
  const places = [...stderr.matchAll(/^mcpcage: c\.yaml:(\d+:\d+): /gm)].map((match) => match[1]);
  assert.deepEqual(places.sort(), ['2:27', '4:7', '5:13', '5:44', '6:31', '7:26', '8:27']);
  assert.match(stderr, /did you mean 'command'\?[^]*found 7 problems\n$/);
  assert.ok(!world.exists('store'));
});

test('check says when there is no file', async (t) => {
  const { stderr } = assertExit(await new World(t).mcpcage(['check']), 1);
  assert.match(stderr, /there is no config file at .*\/mcpcage\/config\.yaml/);
});
