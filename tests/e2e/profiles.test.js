// Profiles, with the real servers that the other tests install too. The rest are in tests/profiles.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { test } from 'node:test';

import { connectEntry, machine, wrapEntry } from './clients/machine.js';
import { assertExit, needsTools, officialServer, ROOT, tool } from './lib/index.js';

const FOLDER = '~/.config/mcpcage/profiles';
const REMEMBER = { entities: [{ name: 'teal', entityType: 'colour', observations: [] }] };
const SLOW_MACHINE = { env: { MCP_STARTUP_TIMEOUT_MS: '120000' } };

async function option(world, flags, key, options) {
  const { policy } = await world.explain(flags, ['true'], options);
  return policy.find((each) => each.key === key);
}

test('each shipped file is built in, applies cleanly, and has its row in the docs', async (t) => {
  const world = machine(t);
  const listed = JSON.parse(assertExit(await world.mcpcage(['profiles', '--json'])).stdout);
  const files = fs
    .readdirSync(path.join(ROOT, 'profiles'))
    .filter((name) => name.endsWith('.yaml'));
  const docs = fs.readFileSync(path.join(ROOT, 'docs/profiles.md'), 'utf8');
  assert.deepEqual(listed.map(({ name }) => `${name}.yaml`).sort(), files.sort());

  for (const { name, tested, packages } of listed) {
    assert.ok(docs.includes(`\n| \`${name}\` |`), `${name} has no row`);
    assert.ok(tested, `the docs say that every profile is tested, but ${name} is not`);
    assert.deepEqual((await world.explain(['--profile', name], ['true'])).warnings, [], name);
    for (const [, each, version] of tested.matchAll(/(\S+) (\d[\d.]+)/g)) {
      const manifest = path.join(ROOT, 'node_modules', each, 'package.json');
      if (!packages.includes(each) || !fs.existsSync(manifest)) continue;
      assert.equal(version, JSON.parse(fs.readFileSync(manifest)).version, name);
    }
  }
  const { stdout } = assertExit(await world.mcpcage(['profiles', 'github']));
  assert.equal(stdout, fs.readFileSync(path.join(ROOT, 'profiles/github.yaml'), 'utf8'));
});

test("a user's profile is picked by wrap, can extend a shipped one, and is out of reach", async (t) => {
  const world = machine(t);
  const file = world.write(
    `${FOLDER}/mine.yaml`,
    `version: 1
extends: strict
packages: [my-server]
arguments: [{from: --out, grant: write}]
policy: {limits.pids: 40, env: [SET, UNSET], filesystem.read: [~/shop, ~/absent]}`,
  );
  world.write(`${FOLDER}/github.yaml`, 'version: 1\nextends: github\npolicy: {limits.pids: 50}');

  const mine = ['--profile', 'Mine'];
  assert.equal((await option(world, mine, 'limits.pids')).origin, 'profile mine');
  assert.equal((await option(world, mine, 'network.mode')).origin, 'profile strict');
  assert.equal((await option(world, mine, 'filesystem.read')).text, world.path('~/shop'));
  assert.equal((await option(world, mine, 'env', { env: { SET: '1' } })).text, 'SET');
  assert.equal((await option(world, ['--profile', 'github'], 'limits.pids')).value, 50);

  const flagsOf = async (...args) => (await wrapEntry(world, { command: 'npx', args })).flags;
  assert.equal(await flagsOf('my-server@2', '--out', '~/notes'), '--profile mine --write ~/notes');
  assert.equal(await flagsOf('@modelcontextprotocol/server-github'), '--profile github');
  assert.match(await world.probeBare(['read', file]), /^ok/);
  assert.equal(await world.probe(['--write', '~/.config'], ['read', file]), 'ENOENT');
});

test('a bad profile stops only its own servers, and says where it is wrong', async (t) => {
  const world = machine(t);
  const faults = {
    key: ['version: 1\npolicy:\n  limits: {memroy: 1G}', /key\.yaml:3:12: .*\n.*'memory'/],
    value: ['version: 1\npolicy: {limits.memory: 12}', /value\.yaml:2:25: limits\.memory/],
    newer: ['version: 2', /newer mcpcage/],
    command: ['version: 1\npolicy: {command: sh}', /cannot set command/],
    rule: ['version: 1\narguments: [{from: -d, grant: wirte}]', /did you mean 'write'/],
    egg: ['version: 1\nextends: hen', /circle/],
    hen: ['version: 1\nextends: egg', /circle/],
  };
  for (const [name, [text]] of Object.entries(faults)) world.write(`${FOLDER}/${name}.yaml`, text);
  world.symlink(`${FOLDER}/linked.yaml`, world.write('~/shop/linked.yaml', 'version: 1'));
  world.write(`${FOLDER}/strict.yaml`, 'version: 1');

  for (const [name, [, pattern]] of Object.entries({
    ...faults,
    linked: ['', /where a server could be let in/],
    gihtub: ['', /did you mean 'github'/],
    '../config': ['', /not a profile's name/],
  })) {
    assert.match(assertExit(await world.run(['--profile', name], ['true']), 125).stderr, pattern);
  }
  assert.equal((await option(world, ['--profile', 'strict'], 'limits.pids')).value, 32);
  assert.match(assertExit(await world.mcpcage(['profiles']), 1).stderr, /strict\.yaml is ignored/);
  assertExit(await world.mcpcage(['wrap', '--yes']), 1);
});

test('memory keeps its graph in its workspace, or where its entry says', async (t) => {
  const world = machine(t);
  const [command, ...args] = officialServer('memory');

  for (const file of [undefined, world.path('~/notes/graph.jsonl')]) {
    const { entry } = await wrapEntry(world, { command, args, env: { MEMORY_FILE_PATH: file } });
    const session = await connectEntry(world, entry, SLOW_MACHINE);
    await session.call('create_entities', REMEMBER);
    assert.match(world.read(file ?? `${world.serverFolder()}/workspace/memory.jsonl`), /teal/);
    await session.close();
  }
});

test('memory keeps its graph under landlock, which has no /workspace', async (t) => {
  const world = machine(t);
  const flags = ['--profile', 'memory', '--isolation', 'landlock'];
  const refusal = await world.run(flags, ['true']);
  if (refusal.code !== 0) return t.skip(refusal.stderr);
  const session = await world.connect(
    ['--name', 'a', ...flags],
    officialServer('memory'),
    SLOW_MACHINE,
  );
  await session.call('create_entities', REMEMBER);
  assert.match(world.read(`${world.serverFolder('a')}/workspace/memory.jsonl`), /teal/);
});

test('the official memory server runs under strict', async (t) => {
  const session = await machine(t).connect(
    ['--profile', 'strict'],
    officialServer('memory'),
    SLOW_MACHINE,
  );
  assert.match((await session.call('read_graph')).text, /entities/);
});

test('Playwright loads a local page under browser', { skip: needsTools('chromium') }, async (t) => {
  const world = machine(t);
  const secret = world.write('~/secret.txt', 'not for the browser');
  const site = http.createServer((request, response) => {
    response.setHeader('content-type', 'text/html');
    response.end(
      '<h1 id="a">Sum</h1><script>a.append(` ${6 * 7}, ${a.offsetHeight > 0}`)</script>',
    );
  });
  await once(site.listen(0, '127.0.0.1'), 'listening');
  world.defer(() => site.close());
  const host = `localhost:${site.address().port}`;

  const flags = ['--profile', 'browser', '--allow-host', host, '--read', '~/notes'];
  const server = ['playwright-mcp', '--executable-path', tool('chromium')];
  const patient = ['--allow-unrestricted-file-access', '--timeout-action', '60000'];
  const session = await world.connect(
    [...flags, '--nice', '0'],
    [...server, ...patient],
    SLOW_MACHINE,
  );
  const visit = async (url) => {
    const result = await session.call('browser_navigate', { url });
    return (result.isError ? result : await session.call('browser_snapshot')).text;
  };

  assert.match(await visit(`http://${host}/`), /heading "Sum 42, true"/);
  const { content } = await session.call('browser_take_screenshot', { type: 'png' });
  assert.ok(content.some((part) => part.type === 'image'));
  assert.match(await visit(`file://${world.path('~/notes/today')}`), /a note/); // The control.
  assert.match(await visit(`file://${secret}`), /ERR_FILE_NOT_FOUND/);
});
