// `import`: other sandboxes' policies.
import assert from 'node:assert/strict';
import test from 'node:test';

import { assertExit, World } from './lib/index.js';

/** Imports `settings`, checks the result, and gives the flags that use it. */
async function imported(world, format, settings) {
  const file = world.write('policy.json', JSON.stringify(settings, null, 2));
  const { stdout, stderr } = assertExit(await world.mcpcage(['import', format, file, '--name=s']));
  const config = world.write('imported.yaml', stdout);
  assertExit(await world.mcpcage(['check', config]));
  for (const line of stderr.trim().split('\n'))
    assert.ok(stdout.includes(line.replace('mcpcage:', '#')), line);
  return { flags: ['--config', config, '--name', 's'], stderr };
}

async function networkOf(world, flags) {
  const { policy } = await world.explain(flags, ['true']);
  const text = (key) => policy.find((option) => option.key === `network.${key}`).text;
  return ['mode', 'allowedHosts', 'deniedHosts', 'allowedPorts'].map(text).join(' | ');
}

test("srt's file rules hold after an import", async (t) => {
  const world = new World(t);
  for (const name of ['project/code', 'project/locked', 'project/private/key', 'docs/page', 'rest'])
    world.write(`~/${name}`, `${name}\n`);
  const { flags, stderr } = await imported(world, 'srt', {
    network: { allowedDomains: [], deniedDomains: ['*'] },
    filesystem: {
      denyRead: ['~', '~/project/private/**'],
      allowRead: ['~/docs', '~/project'],
      allowWrite: ['home/project'],
      denyWrite: ['~/project/locked'],
    },
  });
  const script = `cd; cat project/private/key rest docs/page
    for file in project/code project/locked docs/page; do echo >>$file && echo wrote $file; done`;

  const caged = await world.run(flags, ['sh', '-c', script]);
  assert.equal(caged.stdout, 'docs/page\nwrote project/code\n');
  assert.match((await world.runBare(['sh', '-c', script])).stdout, /key\nrest\n[^]*wrote docs/);
  assert.match(stderr, /note: line \d+: home\/project is taken from this folder/);
  assert.match(await networkOf(world, flags), /^none /);
});

test('whatever in srt has no equal is listed, the wider first', async (t) => {
  const world = new World(t);
  const { flags, stderr } = await imported(world, 'srt', {
    network: {
      allowedDomains: ['*.example.com', 'db.example.org:5432'],
      deniedDomains: ['bad.example.com'],
      allowAllUnixSockets: true,
      allowLocalBinding: false,
      httpProxyPort: 8080,
    },
    filesystem: {
      denyRead: ['~/project/**/*.pem'],
      allowWrite: [world.mkdir('~/project')],
      denyWrite: ['~/project/.env'],
    },
    'later\x1b[2J': 1,
  });

  assert.match(stderr, /^mcpcage: WIDER: line \d+: denyWrite ~\/project\/.env: it is not there/);
  assert.match(stderr, /WIDER: line \d+: ~\/project\/\*\*\/\*.pem: a pattern cannot be hidden/);
  assert.match(stderr, /WIDER: line \d+: httpProxyPort/);
  assert.match(stderr, /narrower: line \d+: allowAllUnixSockets/);
  assert.match(stderr, /unknown: line \d+: later\\x1b/);
  assert.doesNotMatch(stderr, /allowLocalBinding/);
  assert.equal(
    await networkOf(world, flags),
    'partial | *.example.com, db.example.org:5432 | bad.example.com | 80, 443',
  );
});

test("ToolHive's mounts and outbound rules are carried over", async (t) => {
  const world = new World(t);
  const odd = world.mkdir('${HOME}');
  world.write('data/file', 'text');
  const { flags, stderr } = await imported(world, 'toolhive', {
    read: [`${world.path('data')}:/data`, 'volume://cache:/cache'],
    write: [odd],
    network: { outbound: { allow_host: ['.example.com'], allow_port: [443] } },
    privileged: true,
  });

  const script = `cat /data/file; touch /data/new '${odd}/new'`;
  assert.equal((await world.run(flags, ['sh', '-c', script])).stdout, 'text');
  assert.ok(world.exists(`${odd}/new`) && !world.exists('data/new'));
  assert.match(stderr, /narrower: line \d+: privileged/);
  assert.match(stderr, /narrower: line \d+: volume:\/\/cache/);
  assert.equal(await networkOf(world, flags), 'partial | example.com, *.example.com | none | 443');

  const open = { network: { outbound: { insecure_allow_all: true } } };
  const of = async (profile) =>
    networkOf(world, (await imported(world, 'toolhive', profile)).flags);
  assert.match(await of(open), /^partial \| \* /);
  assert.match(await of({}), /^none /);
});

test('a file that is broken, or of the other format, is refused with its line', async (t) => {
  const world = new World(t);
  for (const [format, text, message] of [
    ['srt', '{\n"network": {\n"allowedDomains": [', /bad:4:1: /],
    ['srt', '{"filesystem":\n{"denyRead": "~/.ssh"}}', /bad:2:14: denyRead takes a list/],
    ['srt', '{"network": {"outbound": {}}}', /import toolhive/],
    ['toolhive', '{"network": {"allowedDomains": []}}', /a permission profile of ToolHive/],
    ['toolhive', '{"network": {"outbound": {"allow_port": [0]}}}', /bad:1:42: allow_port/],
    ['toolhive', '', /bad:1: /],
  ]) {
    const result = await world.mcpcage(['import', format, world.write('bad', text)]);
    assert.match(assertExit(result, 1).stderr, message);
    assert.equal(result.stdout, '');
  }
  assertExit(await world.mcpcage(['import', 'docker', 'bad']), 2);
});
