// --oauth: the token folder, links, the callback port, and the time to log in.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import test from 'node:test';

import {
  assertExit,
  fixture,
  isAlive,
  listen,
  needsTools,
  NODE,
  processTree,
  ROOT,
  sleep,
  waitFor,
  World,
} from './lib/index.js';
import { addDesktop, browse, freePort } from './oauth/desktop.js';
import { startProvider } from './oauth/provider.js';
import { Registry } from './packages/registry.js';
import { UNHURRIED } from './packages/store.js';

const NEEDS_NPM = { skip: needsTools('npm') };
const FASTMCP = path.join(ROOT, '.cache/fastmcp');
const OAUTH = ['--oauth', '--name', 'a', ...UNHURRIED];
const LINK = 'https://login.example.test/authorize?state=SECRET';

const events = (world, event) => world.log('a').filter((entry) => entry.event === event);
const withCallback = (port) =>
  `${LINK}&redirect_uri=${encodeURIComponent(`http://localhost:${port}/back`)}`;
const isReachable = (port) =>
  fetch(`http://127.0.0.1:${port}/`, { headers: { connection: 'close' } }).then(
    () => true,
    () => false,
  );

/** Runs a server that asks for each of these links in turn. */
async function ask(world, flags, links, options) {
  const script = ['sh', '-c', 'for link; do xdg-open "$link"; done', 'sh', ...links];
  return assertExit(await world.run([...OAUTH, ...flags], script, options));
}

function fileHolding(folder, text) {
  return fs
    .readdirSync(folder, { recursive: true })
    .map((name) => path.join(folder, name))
    .find((file) => fs.statSync(file).isFile() && fs.readFileSync(file, 'utf8').includes(text));
}

test('mcp-remote logs in once, and only that server has the token', NEEDS_NPM, async (t) => {
  const world = new World(t);
  const opened = addDesktop(world);
  const provider = await startProvider(world);
  const flags = [...OAUTH, '--allow-host', provider.host, '--startup-timeout', '2m'];
  const command = ['npx', '-y', 'mcp-remote', provider.url, `${await freePort()}`];
  const registry = await Registry.start(world);
  registry.publishReal('mcp-remote');
  assertExit(await world.mcpcage(['install', ...flags, '--', ...command]));
  registry.close();

  const [first, page] = await Promise.all([
    world.connect(flags, command),
    waitFor('a link', () => opened()[0]).then(browse),
  ]);
  assert.match(page, /Authorization successful/);
  assert.equal((await first.call('whoami')).text, 'logged in');
  await first.close();

  const second = await world.connect(flags, command);
  assert.equal((await second.call('whoami')).text, 'logged in');
  assert.equal(provider.tokens.length, 1);
  assert.equal(opened().length, 1);

  const [token] = provider.tokens;
  const folder = path.join(world.serverFolder('a'), 'oauth');
  const file = fileHolding(folder, token);
  const search = ['sh', '-c', `grep -rls ${token} "$MCPCAGE_OAUTH_DIR" ~ ${world.root} || :`];
  const other = ['--oauth', '--name', 'b', '--read', world.root];
  assert.equal(fs.statSync(folder).mode & 0o777, 0o700);
  assert.match(assertExit(await world.run(OAUTH, search)).stdout, /_tokens\.json/); // The controls.
  assert.match(await world.probeBare(['read', file]), /^ok/);
  assert.equal(assertExit(await world.run(other, search)).stdout, '');
  assert.equal(await world.probe(other, ['read', file]), 'ENOENT');
});

test(
  'FastMCP logs in once',
  { skip: !fs.existsSync(FASTMCP) && 'needs FastMCP: install micromamba, then run scripts/setup' },
  async (t) => {
    const world = new World(t);
    const opened = addDesktop(world);
    const provider = await startProvider(world);
    const python = path.join(fs.realpathSync(FASTMCP), 'bin/python');
    const script = world.write('client/main.py', fs.readFileSync(fixture('fastmcp_client.py')));
    const command = [python, script, provider.url, `${await freePort()}`];
    const run = () => world.run([...OAUTH, '--allow-host', provider.host], command);

    const [first] = await Promise.all([run(), waitFor('a link', () => opened()[0]).then(browse)]);
    assert.equal(assertExit(first).stdout, 'logged in\n');
    assert.equal(assertExit(await run()).stdout, 'logged in\n');
    assert.equal(provider.tokens.length, 1);
    assert.ok(fileHolding(path.join(world.serverFolder(), 'oauth/fastmcp'), provider.tokens[0]));
  },
);

test('tokens from before --oauth, and from an old mcp-remote, are kept', async (t) => {
  const world = new World(t);
  const outside = world.write('elsewhere/fastmcp/key', 'not its own');
  const before = `cd; for v in 0.1.9 0.1.29; do
      mkdir -p .mcp-auth/mcp-remote-$v; echo $v >.mcp-auth/mcp-remote-$v/tokens; done
    mkdir .local; ln -s ${world.path('elsewhere')} .local/share`;
  const after = 'cd "$MCP_REMOTE_CONFIG_DIR"; cat mcp-remote-v1/tokens mcp-remote-0.1.9/tokens';

  assertExit(await world.run(['--name', 'a'], ['sh', '-c', before]));
  assert.equal(assertExit(await world.run(OAUTH, ['sh', '-c', after])).stdout, '0.1.29\n0.1.9\n');
  assert.equal(events(world, 'tokens-moved').length, 1);
  assert.ok(fs.existsSync(outside));
});

test('a link is shown and opened, and the log keeps only its origin', async (t) => {
  const world = new World(t);
  const opened = addDesktop(world);
  const link = `${LINK}&a=$(id);b='c'&pad=${'x'.repeat(7000)}`;
  const { stdout, stderr } = await ask(world, [], [link]);

  assert.equal(await waitFor('the opener', () => opened()[0]), link);
  assert.equal(stdout, '');
  assert.ok(stderr.includes(`\nmcpcage: ${link}\n`));
  assert.doesNotMatch(stderr, /noise/);
  assert.deepEqual(
    events(world, 'link').map((entry) => [entry.origin, entry.opened]),
    [['https://login.example.test', true]],
  );
  assert.doesNotMatch(JSON.stringify(world.log()), /SECRET/);
});

test('nothing but a link gets through, and only three a minute', async (t) => {
  const world = new World(t);
  const opened = addDesktop(world);
  const bad = [
    'file:///etc/passwd',
    '--help',
    `${LINK}\n${LINK}`,
    `${LINK}\x1b[2J`,
    'https://bank.example.test@login.example.test/',
    LINK + 'x'.repeat(20000),
  ];
  const good = [1, 2, 3, 4].map((number) => `${LINK}${number}`);
  const { stderr } = await ask(world, [], [...bad, ...good]);

  await waitFor('the opener', () => opened().length >= 3);
  assert.deepEqual(opened().sort(), good.slice(0, 3));
  assert.deepEqual(stderr.match(/https:\S*SECRET.*/g), good.slice(0, 3));
  assert.doesNotMatch(stderr, /passwd|bank|\[2J/);
  assert.equal(events(world, 'link-denied').length, 5); // Two have the same reason.
});

test('a link is only shown where opening it would pass a wall', async (t) => {
  const world = new World(t);
  const opened = addDesktop(world);
  const allow = ['--allow-host', 'login.example.test'];
  const cases = [
    [['--no-browser'], LINK, /open it yourself/],
    [[], LINK, /open it yourself/, { env: { DISPLAY: undefined } }],
    [['--net', 'none'], LINK, /the server has no network/],
    [allow, 'https://other.example.test/', /add --allow-host other\.example\.test:443/],
    [[], 'http://127.0.0.1:631/admin', /leads to this host/],
  ];

  for (const [flags, link, advice, options] of cases) {
    const { stderr } = await ask(world, flags, [link], options);
    assert.match(stderr, advice);
    assert.ok(stderr.includes(link));
  }
  await ask(world, allow, [`${LINK}-control`]);
  await waitFor('the opener', () => opened().length);
  assert.deepEqual(opened(), [`${LINK}-control`]);
});

test('the opener runs nothing that a server could have written', async (t) => {
  const world = new World(t);
  const opened = addDesktop(world);
  const planted = path.dirname(world.script('project/bin/xdg-open', 'exit'));
  world.script('desktop/xdg-open', `echo "$PATH" >>${world.path('opened')}`);

  const env = { PATH: `${planted}:.:${world.env.PATH}` };
  await ask(world, ['--write', world.path('project')], [LINK], { env });
  assert.ok((await waitFor('the opener', () => opened()[0])).startsWith(world.path('desktop:')));
});

test('the callback port is published for the time of a login', async (t) => {
  const world = new World(t);
  const [first, second] = [await freePort(), await freePort()];
  const script = `
    for (const port of [${first}, ${second}]) {
      http.createServer((_, response) => response.end('back')).listen(port, '127.0.0.1');
    }
    console.log('listening');
    readline.createInterface(process.stdin)
      .on('line', (link) => child_process.execFileSync(process.env.BROWSER, [link]));`;
  const start = async (...flags) => {
    const server = world.spawn([...OAUTH, '--net', 'none', ...flags], [NODE, '-e', script]);
    await server.readLine();
    return server;
  };

  const server = await start();
  assert.equal(await isReachable(first), false);
  server.write(`${withCallback(first)}\n`);
  assert.equal(await browse(`http://localhost:${first}/back`), 'back');
  server.write(`http://localhost:${second}/its-own-page\n`);
  assert.equal(await browse(`http://localhost:${second}/`), 'back');
  assert.equal(await isReachable(first), false);
  assert.deepEqual(
    events(world, 'callback-published').map(({ port }) => port),
    [first, second],
  );

  (await start('--login-timeout', '100ms')).write(`${withCallback(first)}\n`);
  await waitFor('the time to pass', () => events(world, 'callback-withdrawn').length);
  assert.equal(await isReachable(first), false);
});

test('a login is not opened when its callback would go elsewhere', async (t) => {
  const world = new World(t);
  addDesktop(world);
  const taken = await listen(world, http.createServer());
  const command = ['sh', '-c', 'xdg-open "$0"; xdg-open "$1"; read done'];
  const flags = [...OAUTH, '--allow-host', 'login.example.test'];
  const server = world.spawn(flags, [...command, withCallback(taken), withCallback(80)]);

  await server.waitForStderr(/Address already in use[^]*below 1024[^]*localhost%3A80%2F/);
  assert.deepEqual(
    events(world, 'link').map((entry) => entry.opened),
    [false, false],
  );
});

test('a link gives the person time to log in, and only once', async (t) => {
  const world = new World(t);
  const start = async (script, ...flags) => {
    const all = [...OAUTH, '--startup-timeout', '100ms', ...flags];
    const server = world.spawn(all, ['sh', '-c', `${script}; echo ready >&2; exec sleep 100`]);
    await server.waitForStderr(script === ':' ? /ready/ : /SECRET/);
    server.send({ id: 1, method: 'initialize' });
    return server;
  };

  const patient = await start(`xdg-open '${LINK}'`);
  const twice = await start(`xdg-open '${LINK}'; xdg-open '${LINK}'`, '--login-timeout', '400ms');
  assertExit(await (await start(':')).wait(), 124); // The control.
  assert.equal((await twice.receive()).error.data.value, 500);
  await sleep(100);
  assert.ok(isAlive(patient.pid));
  assert.equal(patient.stdout, '');
});

test('nothing is left of a killed run', async (t) => {
  const world = new World(t);
  addDesktop(world);
  const port = await freePort();
  const command = ['sh', '-c', 'xdg-open "$0"; read done', withCallback(port)];
  const server = world.spawn([...OAUTH, '--allow-host', 'other.example.test'], command);
  await server.waitForStderr(/SECRET/);
  const runs = () => fs.readdirSync(path.join(world.serverFolder(), 'browser'));
  const tree = processTree(server.pid);

  await ask(world, [], []);
  assert.equal(runs().length, 1); // That of the copy that still runs.
  server.kill();
  await waitFor('the tree to end', () => !tree.some(isAlive));
  assert.equal(await isReachable(port), false);
  await ask(world, [], []);
  assert.deepEqual(runs(), []);
});

test('explain shows it, and without the flag there is none of it', async (t) => {
  const world = new World(t);
  addDesktop(world);
  const given = await world.explain([...OAUTH, '--env', 'FASTMCP_HOME=/tmp'], ['true']);
  const plain = await world.explain([], ['true']);
  const origin = (name) => given.environment.find((each) => each.name === name).origin;

  assert.ok(given.files.some((file) => file.path === '/oauth' && file.access === 'write'));
  assert.equal(origin('MCP_REMOTE_CONFIG_DIR'), 'requiresOAuth');
  assert.equal(origin('FASTMCP_HOME'), '--env');
  assert.ok(given.notes.some((note) => note.includes(world.path('desktop/xdg-open'))));
  assert.doesNotMatch(JSON.stringify([plain.files, plain.environment]), /BROWSER|mcp-browser/);
  assert.equal(fs.existsSync(world.store), false);
});

for (const isolation of ['landlock', 'firejail', 'none']) {
  test(`tokens and links work under ${isolation}`, async (t) => {
    const world = new World(t);
    const opened = addDesktop(world);
    const flags = ['--isolation', isolation, '--fallback', 'none'];
    const plain = await world.run(flags, ['true']);
    if (plain.code !== 0) return t.skip(`needs ${isolation}: ${plain.stderr.split('\n')[0]}`);

    const script = 'echo token >"$MCPCAGE_OAUTH_DIR/file" && "$BROWSER" "$0"';
    const file = path.join(world.serverFolder('a'), 'oauth/file');
    assertExit(await world.run([...OAUTH, ...flags], ['sh', '-c', script, LINK]));
    assert.equal(await waitFor('the opener', () => opened()[0]), LINK);
    assert.equal(fs.readFileSync(file, 'utf8'), 'token\n');
    assert.equal(
      await world.probe([...flags, '--oauth', '--name', 'b'], ['read', file]),
      isolation === 'none' ? 'ok token' : 'EACCES',
    );
  });
}
