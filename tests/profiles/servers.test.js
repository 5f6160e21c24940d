// Each real server is wrapped as a user's would be, and must then do its work with no denial.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';

import { connectEntry, wrapEntry } from '../e2e/clients/machine.js';
import { assertExit, condaTool, IS_ROOT, needsConda, NODE, ROOT, World } from '../e2e/lib/index.js';
import { LAN, needsTestNetwork, TestNetwork, WEB } from '../e2e/network/testnet.js';

const TOKEN = 'token-of-the-test';
const SLOW_MACHINE = { MCP_STARTUP_TIMEOUT_MS: '120000' };

// Profile, package, the variable for the token, the host that gets it, and a call.
const SERVICES = [
  ['github', '@modelcontextprotocol/server-github', 'GITHUB_PERSONAL_ACCESS_TOKEN', 'api.github.com', 'search_repositories', { query: 'q' }],
  ['gitlab', '@modelcontextprotocol/server-gitlab', 'GITLAB_PERSONAL_ACCESS_TOKEN', 'gitlab.com', 'search_repositories', { search: 'q' }],
  ['slack', '@modelcontextprotocol/server-slack', 'SLACK_BOT_TOKEN', 'slack.com', 'slack_list_channels', {}],
  ['google-maps', '@modelcontextprotocol/server-google-maps', 'GOOGLE_MAPS_API_KEY', 'maps.googleapis.com', 'maps_geocode', { address: 'q' }],
  ['brave-search', '@modelcontextprotocol/server-brave-search', 'BRAVE_API_KEY', 'api.search.brave.com', 'brave_web_search', { query: 'q' }],
  ['brave-search', '@brave/brave-search-mcp-server', 'BRAVE_API_KEY', 'api.search.brave.com', 'brave_web_search', { query: 'q' }],
  ['context7', '@upstash/context7-mcp', 'CONTEXT7_API_KEY', 'context7.com', 'resolve-library-id', { query: 'q', libraryName: 'q' }],
  ['notion', '@notionhq/notion-mcp-server', 'NOTION_TOKEN', 'api.notion.com', 'API-get-self', {}],
  ['tavily', 'tavily-mcp', 'TAVILY_API_KEY', 'api.tavily.com', 'tavily_search', { query: 'q' }],
]; // prettier-ignore

const HOSTS = SERVICES.map((service) => service[3]);
const network = TestNetwork.shared({ names: [...HOSTS, 'lan.test'] });
const skip = needsTestNetwork();

/** Wraps an entry for an installed package, and checks that its profile names that version. */
async function wrapPackage(world, profile, name, args = [], env = {}) {
  const folder = path.join(import.meta.dirname, 'node_modules', name);
  const { version, bin } = JSON.parse(fs.readFileSync(path.join(folder, 'package.json')));
  const script = path.join(folder, Object.values(bin)[0]);
  const { entry } = await wrapEntry(world, { command: NODE, args: [script, ...args], env });
  assert.equal(entry.args[entry.args.indexOf('--profile') + 1], profile);
  const { tested } = JSON.parse((await world.mcpcage(['profiles', '--json', profile])).stdout);
  assert.ok(tested?.includes(`${name} ${version}`), `${profile} should name ${name} ${version}`);
  return entry;
}

function assertNoDenial(world) {
  assert.deepEqual(
    world.log().filter((event) => event.level === 'denial'),
    [],
  );
}

/** The stand-in's page is not what the server expects, so only the request counts. */
async function assertTokenArrives(world, entry, host, tool, args, inherited) {
  const env = { ...network.trust, ...SLOW_MACHINE, ...inherited };
  const session = await connectEntry(world, entry, { env });
  await session.call(tool, args).catch(() => {});
  const request = network.seen('http').find((seen) => seen.site === host);
  assert.ok(JSON.stringify(request ?? {}).includes(TOKEN), session.stderr);
  assertNoDenial(world);
}

for (const [profile, name, variable, host, tool, args] of SERVICES) {
  test(`${profile}: ${name} reaches ${host}`, { skip }, async (t) => {
    const world = network.world(t);
    network.setZone({ [host]: { A: [WEB] } });
    const entry = await wrapPackage(world, profile, name, [], { SLACK_TEAM_ID: 'T1' });
    await assertTokenArrives(world, entry, host, tool, args, { [variable]: TOKEN });
  });
}

test("gitlab: a company's own instance, at a private address", { skip }, async (t) => {
  const world = network.world(t);
  const [profile, name, variable, , tool, args] = SERVICES[1];
  const env = { [variable]: TOKEN, GITLAB_API_URL: 'https://lan.test/api/v4' };
  const entry = await wrapPackage(world, profile, name, [], env);
  await assertTokenArrives(world, entry, 'lan.test', tool, args);
});

test('postgres', { skip: skip || needsConda('initdb', 'postgres') }, async (t) => {
  const world = network.world(t);
  const via = IS_ROOT ? ['unshare', '--map-user=1', '--map-group=1'] : []; // It refuses root.
  const initdb = ['--no-sync', '--username=app', `--pwfile=${world.write('password', TOKEN)}`];
  assertExit(await world.runBare([condaTool('initdb'), ...initdb, 'data'], { via }));
  world.write('data/pg_hba.conf', 'host all all all scram-sha-256\n');
  const settings = [`--listen_addresses=${LAN}`, '--unix_socket_directories='];
  const server = world.spawnBare([condaTool('postgres'), '-D', 'data', ...settings], {
    via,
    isFar: true,
  });
  world.defer(() => {
    server.kill('SIGINT');
    return server.wait();
  });
  await server.waitForStderr(/ready to accept connections/);

  const url = `postgresql://app:${TOKEN}@lan.test/postgres`;
  const entry = await wrapPackage(world, 'postgres', '@modelcontextprotocol/server-postgres', [
    url,
  ]);
  const session = await connectEntry(world, entry, { env: SLOW_MACHINE });
  assert.match((await session.call('query', { sql: 'select 6 * 7 as n' })).text, /"n": 42/);
  assertNoDenial(world);
});

test('redis', async (t) => {
  const world = new World(t);
  let received = '';
  const standIn = net.createServer((socket) => {
    socket.on('error', () => {});
    socket.setEncoding('utf8').on('data', (text) => {
      received += text;
      socket.write('+OK\r\n'.repeat(text.match(/^\*\d+\r$/gm)?.length ?? 0));
    });
  });
  await once(standIn.listen(0, '127.0.0.1'), 'listening');
  world.defer(() => standIn.close());

  const url = `redis://127.0.0.1:${standIn.address().port}`;
  const entry = await wrapPackage(world, 'redis', '@modelcontextprotocol/server-redis', [url]);
  const session = await connectEntry(world, entry, { env: SLOW_MACHINE });
  await session.call('set', { key: 'colour', value: 'teal' });
  assert.match(received, /SET.*colour.*teal/s);
  assertNoDenial(world);
});

// Logins have their tests in tests/e2e.
test('remote', async (t) => {
  const world = new World(t);
  const standIn = http.createServer(async (request, response) => {
    if (request.method !== 'POST') return void response.writeHead(404).end();
    const { id, method, params } = await json(request);
    if (id === undefined) return void response.writeHead(202).end();
    const serverInfo = { name: 'far', version: '1' };
    const result =
      method === 'initialize'
        ? { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo }
        : { content: [{ type: 'text', text: 'from afar' }] };
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ jsonrpc: '2.0', id, result }));
  });
  await once(standIn.listen(0, '127.0.0.1'), 'listening');
  world.defer(() => standIn.close());

  const command = path.join(ROOT, 'node_modules/.bin/mcp-remote');
  const args = [`http://127.0.0.1:${standIn.address().port}/mcp`];
  const { entry, flags } = await wrapEntry(world, { command, args });
  assert.equal(flags, '--profile remote');
  const session = await connectEntry(world, entry, { env: SLOW_MACHINE });
  assert.equal((await session.call('any')).text, 'from afar');
  assert.ok(world.exists(`${world.serverFolder()}/oauth`));
});

test('sequential-thinking', async (t) => {
  const world = new World(t);
  const name = '@modelcontextprotocol/server-sequential-thinking';
  const entry = await wrapPackage(world, 'sequential-thinking', name);
  const session = await connectEntry(world, entry, { env: SLOW_MACHINE });
  const thought = { thought: 'a', thoughtNumber: 1, totalThoughts: 1, nextThoughtNeeded: false };
  assert.match((await session.call('sequentialthinking', thought)).text, /HistoryLength": 1/);
});

test('fetch: public pages only', { skip: skip || needsConda('mcp-server-fetch') }, async (t) => {
  const world = network.world(t);
  const command = condaTool('mcp-server-fetch');
  const { entry } = await wrapEntry(world, { command });
  const env = { ...network.trust, ...SLOW_MACHINE };
  const bare = await world.connectBare([command], { env });
  const caged = await connectEntry(world, entry, { env });
  const fetch = (session, url) => session.call('fetch', { url });

  assert.match((await fetch(caged, 'https://other.test/')).text, /page of other\.test/);
  assertNoDenial(world);
  assert.match((await fetch(bare, 'https://lan.test/')).text, /page of lan\.test/);
  assert.equal((await fetch(caged, 'https://lan.test/')).isError, true);
  await world.denial({ host: 'lan.test' });
});
