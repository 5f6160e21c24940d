// Which variables a server gets, and where their values must not show.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import https from 'node:https';
import test from 'node:test';

import {
  assertExit,
  denied,
  listen,
  needsTools,
  NODE,
  processesMentioning,
  testOnce,
  World,
} from './lib/index.js';

async function variables(promise) {
  const entries = assertExit(await promise)
    .stdout.split('\0')
    .slice(0, -1);
  return Object.fromEntries(entries.map((entry) => entry.split(/=(.*)/s, 2)));
}

const ENV = ['env', '-0'];

testOnce('a server gets a minimal environment', async (t) => {
  const world = new World(t);
  const kept = { LANG: 'C.UTF-8', LC_TIME: 'C', TZ: 'Europe/Paris' };
  const env = { ...kept, GITHUB_TOKEN: 'x', SSH_AUTH_SOCK: '/x', DISPLAY: ':9', NODE_OPTIONS: '' };

  assert.equal((await variables(world.runBare(ENV, { env }))).GITHUB_TOKEN, 'x');
  const { PATH, HOME, USER, LOGNAME, TMPDIR, PWD, ...rest } = await variables(
    world.run([], ENV, { env }),
  );
  assert.deepEqual(rest, kept);
  assert.match(PATH, /(^|:)\/usr\/bin(:|$)/);
  assert.deepEqual([HOME, TMPDIR, PWD ?? '/workspace'], [world.home, '/tmp', '/workspace']);
  assert.ok(USER && USER === LOGNAME);
});

test('--env passes a variable on, or sets one', async (t) => {
  const world = new World(t);
  const odd = 'a=b "c"\n$HOME ü';
  const flags = ['--env', 'PASSED', '--env', `SET=${odd}`, '--env', 'EMPTY='];
  const seen = await variables(world.run(flags, ENV, { env: { PASSED: odd, OTHER: 'x' } }));

  assert.deepEqual([seen.PASSED, seen.SET, seen.EMPTY, seen.OTHER], [odd, odd, '', undefined]);
});

testOnce('an env file sets variables, and stays out of reach itself', async (t) => {
  const world = new World(t);
  const file = world.write('~/server.env', '\ufeff# Keys\r\nONE=1\r\n\r\nTWO="two words"\r\n');
  const flags = ['--env-file', file];
  const seen = await variables(world.run(flags, ENV));

  assert.deepEqual([seen.ONE, seen.TWO], ['1', 'two words']);
  assert.equal(await world.probe(flags, ['read', file]), denied('ENOENT'));
  const missing = await world.run(['--env-file', world.path('missing.env')], ENV);
  assert.match(assertExit(missing, 125).stderr, /missing\.env/);
});

test("a server's variables do not act on the programs outside its sandbox", async (t) => {
  const world = new World(t);
  const trace = world.path('trace');
  const traces = () => fs.readdirSync(world.root).filter((name) => name.startsWith('trace'));

  assertExit(await world.run(['--env', 'LD_DEBUG=libs', '--env', `LD_DEBUG_OUTPUT=${trace}`], ENV));
  assert.deepEqual(traces(), []);
  await world.runBare(ENV, { env: { LD_DEBUG: 'libs', LD_DEBUG_OUTPUT: trace } });
  assert.notDeepEqual(traces(), []);
});

test("values show in no process's arguments, nor in the log, --verbose or explain", async (t) => {
  const world = new World(t);
  const secret = randomUUID();
  const flags = [
    ...['--name', 'secrets', '--verbose', '--env', 'PASSED', '--env', `SET=${secret}`],
    ...['--env-file', world.write('secret.env', `FILED=${secret}\n`)],
    ...['--config', world.write('config.yaml', `version: 1\ndefaults: {env: {KEY: "${secret}"}}`)],
  ];
  const env = { PASSED: secret, HTTPS_PROXY: `http://me:${secret}@127.0.0.1:9` };
  const command = ['sh', '-c', 'echo "$PASSED $SET $FILED $KEY"; exec cat'];

  const control = world.spawnBare(['sh', '-c', 'echo; read -r line', secret]);
  await control.readLine();
  assert.deepEqual(processesMentioning(secret), [control.pid]);
  await control.dispose();

  const child = world.spawn(flags, command, { env });
  assert.equal(await child.readLine(), Array(4).fill(secret).join(' '));
  assert.deepEqual(processesMentioning(secret), []);
  child.closeInput();
  assert.ok(!assertExit(await child.wait()).stderr.includes(secret));
  assert.notDeepEqual(world.log(), []);
  assertExit(await world.runBare(['grep', '-r', secret, world.store]), 1);

  for (const format of [[], ['--json']]) {
    const explain = ['explain', ...format, ...flags, '--', ...command];
    const { stdout, stderr } = assertExit(await world.mcpcage(explain, { env }));
    assert.match(stdout, /PASSED/);
    assert.ok(!(stdout + stderr).includes(secret));
  }
});

testOnce('proxy variables are passed on in full mode alone', async (t) => {
  const world = new World(t);
  const proxy = 'http://127.0.0.1:9';
  const env = { HTTPS_PROXY: proxy, http_proxy: proxy, NO_PROXY: 'localhost' };
  const passed = async (flags) =>
    Object.entries(await variables(world.run(flags, ENV, { env }))).filter(([name]) => name in env);

  assert.deepEqual(Object.fromEntries(await passed([])), env);
  assert.deepEqual(await passed(['--net', 'none']), []);
  assert.deepEqual(await passed(['--allow-host', 'allowed.test']), []);
});

testOnce("the user's own CA works inside", { skip: needsTools('openssl', 'curl') }, async (t) => {
  const world = new World(t);
  const [key, cert] = [world.path('~/ca.key'), world.path('~/ca.pem')];
  const request = '-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=stand-in';
  const files = ['-addext', 'subjectAltName=IP:127.0.0.1', '-keyout', key, '-out', cert];
  assertExit(await world.runBare(['openssl', 'req', ...request.split(' '), ...files]));
  const credentials = { key: world.read(key), cert: world.read(cert) };
  const server = https.createServer(credentials, (_, response) => response.end('trusted'));
  const url = `https://127.0.0.1:${await listen(world, server)}/`;
  const clients = {
    NODE_EXTRA_CA_CERTS: [NODE, '-e', `fetch('${url}').then((r) => r.text()).then(console.log)`],
    CURL_CA_BUNDLE: ['curl', '-sS', url],
    SSL_CERT_FILE: [
      'python3',
      '-c',
      `import urllib.request as u; print(u.urlopen('${url}').read())`,
    ],
  };

  for (const [name, command] of Object.entries(clients)) {
    const env = { [name]: cert };
    assert.match((await world.run([], command)).stderr, /self.signed/, name);
    assert.match(assertExit(await world.run([], command, { env })).stdout, /trusted/);
    assert.equal(await world.probe([], ['read', key], { env }), denied('ENOENT'));
    assert.equal(await world.probe([], ['write', cert, 'changed'], { env }), denied('EROFS'));
  }
});

testOnce('npx without a network turns to its cache, and a miss is explained', async (t) => {
  const world = new World(t);

  const flags = ['--net', 'none', '--as-typed'];
  const result = assertExit(await world.run(flags, ['npx', '-y', 'not-downloaded']), 1);
  assert.match(result.stderr, /ENOTCACHED/);
  assert.match(result.stderr, /run this server once with --net full/);
});
