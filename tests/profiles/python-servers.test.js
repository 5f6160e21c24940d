// The servers that only PyPI has, each from the uvx line of its README. MCPCAGE_TEST_WHEELS names a
// folder with their wheels, and those of all that they need.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { connectEntry, wrapEntry } from '../e2e/clients/machine.js';
import { assertExit, CONDA, needsConda, World } from '../e2e/lib/index.js';
import { needsTestNetwork, TestNetwork, WEB } from '../e2e/network/testnet.js';

const WHEELS = process.env.MCPCAGE_TEST_WHEELS;
const skip = WHEELS ? needsConda('uvx') : 'MCPCAGE_TEST_WHEELS names no folder of their wheels';
const network = TestNetwork.shared({ names: ['sentry.io'] });

async function connectWrapped(world, profile, args = [], env = {}) {
  world.env.PATH = `${CONDA}/bin:${world.env.PATH}`;
  const name = `mcp-server-${profile}`;
  const { entry, flags } = await wrapEntry(world, { command: 'uvx', args: [name, ...args] });
  assert.ok(flags.startsWith(`--profile ${profile}`), flags);
  const index = { UV_FIND_LINKS: path.resolve(WHEELS), UV_OFFLINE: '1' };
  return connectEntry(world, entry, {
    env: { MCP_STARTUP_TIMEOUT_MS: '120000', ...index, ...env },
  });
}

const denials = (world) => world.log().filter((event) => event.level === 'denial');

test('git: commits as the user, in the one repository', { skip }, async (t) => {
  const world = new World(t);
  world.write('~/.gitconfig', '[user]\nname = Tester\nemail = tester@example.test\n');
  const repo_path = world.mkdir('~/shop');
  const git = async (...args) => {
    const result = await world.runBare(['git', '-C', repo_path, ...args]);
    assertExit(result);
    return result.stdout;
  };
  await git('init');
  await git('commit', '--allow-empty', '--message=first');
  world.write('~/shop/list', 'bread\n');

  const session = await connectWrapped(world, 'git', ['--repository', repo_path]);
  for (const [tool, args] of [
    ['git_status', {}],
    ['git_create_branch', { branch_name: 'errand' }],
    ['git_checkout', { branch_name: 'errand' }],
    ['git_add', { files: ['list'] }],
    ['git_commit', { message: 'Buy bread' }],
    ['git_log', {}],
  ]) {
    const result = await session.call(tool, { repo_path, ...args });
    assert.ok(!result.isError, `${tool}: ${result.text}`);
  }
  assert.equal(await git('log', '-1', '--format=%an: %s', 'errand'), 'Tester: Buy bread\n');
  assert.deepEqual(denials(world), []);
});

test('time', { skip }, async (t) => {
  const world = new World(t);
  const session = await connectWrapped(world, 'time');
  const noon = { source_timezone: 'UTC', time: '12:00', target_timezone: 'Asia/Tokyo' };
  assert.match((await session.call('convert_time', noon)).text, /T21:00:00\+09:00/);
  assert.deepEqual(denials(world), []);
});

test('sqlite: makes its database, and writes to it', { skip }, async (t) => {
  const world = new World(t);
  const file = `${world.mkdir('~/shop')}/stock.db`;
  const session = await connectWrapped(world, 'sqlite', ['--db-path', file]);
  await session.call('create_table', { query: 'CREATE TABLE stock (item TEXT)' });
  await session.call('write_query', { query: "INSERT INTO stock VALUES ('bread')" });
  assert.match((await session.call('read_query', { query: 'SELECT * FROM stock' })).text, /bread/);
  assert.ok(fs.readFileSync(file).includes('bread'));
  assert.deepEqual(denials(world), []);
});

test('sentry: reaches sentry.io', { skip: skip || needsTestNetwork() }, async (t) => {
  const world = network.world(t);
  network.setZone({ 'sentry.io': { A: [WEB] } });
  const env = { ...network.trust, SENTRY_TOKEN: 'token-of-the-test' };
  const session = await connectWrapped(world, 'sentry', [], env);
  await session.call('get_sentry_issue', { issue_id_or_url: '1' });
  const request = network.seen('http').find((seen) => seen.site === 'sentry.io');
  assert.ok(JSON.stringify(request ?? {}).includes(env.SENTRY_TOKEN), session.stderr);
  assert.deepEqual(denials(world), []);
});
