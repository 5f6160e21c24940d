// Real programs, with no proxy variable, reach an allowed host and fail on another.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { assertExit, condaTool, IS_ROOT, needsConda, needsTools, NODE, tool } from './lib/index.js';
import { allow, needsTestNetwork, TestNetwork, WEB } from './network/testnet.js';

const skip = needsTestNetwork();
const network = TestNetwork.shared();

/** `commandFor(host)` works on both hosts unconfined, and on the allowed one alone in a sandbox. */
async function assertReachesOnlyAllowed(
  world,
  commandFor,
  expected,
  flags = allow('allowed.test'),
) {
  const options = { env: { ...network.trust, GIT_SSL_CAINFO: network.certificate } };
  assert.match(assertExit(await world.runBare(commandFor('other.test'), options)).stdout, expected);
  const allowed = await world.run(flags, commandFor('allowed.test'), options);
  assert.match(assertExit(allowed).stdout, expected);
  assert.doesNotMatch(allowed.stderr, /mcpcage:/);

  network.forget();
  const refused = await world.run(flags, commandFor('other.test'), options);
  assert.notEqual(refused.code, 0);
  assert.match(refused.stderr, /blocked a look-up of other\.test/);
  assert.deepEqual([...network.seen('dns'), ...network.seen('http')], []);
}

const FETCHERS = {
  "Node's fetch()": () => [
    NODE,
    '--input-type=module',
    '--eval=console.log(await (await fetch(process.argv[1])).text())',
  ],
  Python: () => [
    tool('python3'),
    '-c',
    'import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read())',
  ],
  curl: () => ['curl', '-sS'],
  'curl over IPv4': () => ['curl', '-sS', '-4'],
};

for (const [name, command] of Object.entries(FETCHERS)) {
  test(name, { skip: skip || needsTools('python3', 'curl') }, async (t) => {
    const world = network.world(t);
    for (const scheme of ['http', 'https']) {
      await assertReachesOnlyAllowed(
        world,
        (host) => [...command(), `${scheme}://${host}/`],
        /page of/,
      );
    }
  });
}

test('git', { skip: skip || needsTools('git') }, async (t) => {
  const world = network.world(t);
  const setUp = `git init -q work && cd work && echo cloned >file && git add file &&
    git -c user.name=t -c user.email=t@test commit -qm first &&
    git clone -q --bare . "$0" && git -C "$0" update-server-info`;
  assertExit(await world.runBare(['sh', '-c', setUp, network.path('files/repo.git')]));
  const clone = (host) => [
    ...['sh', '-c', 'cd "$(mktemp -d)" && git clone -q "$0" . && cat file'],
    `https://${host}/files/repo.git`,
  ];
  await assertReachesOnlyAllowed(world, clone, /^cloned/);
});

test('psql', { skip: skip || needsConda('initdb', 'postgres', 'psql') }, async (t) => {
  const world = network.world(t);
  // PostgreSQL does not run as root, so root appears as another user to it.
  const via = IS_ROOT ? ['unshare', '--map-user=1', '--map-group=1'] : [];
  const initdb = [condaTool('initdb'), '--no-sync', '--auth=trust', '--username=app', 'data'];
  assertExit(await world.runBare(initdb, { via }));
  world.write('data/pg_hba.conf', 'host all all all trust\n');
  const settings = {
    listen_addresses: WEB,
    unix_socket_directories: '',
    ssl: 'on',
    ssl_cert_file: network.certificate,
    ssl_key_file: network.path('key.pem'),
  };
  const options = Object.entries(settings).map(([key, value]) => `--${key}=${value}`);
  const server = world.spawnBare([condaTool('postgres'), '-D', 'data', ...options], {
    via,
    isFar: true,
  });
  world.defer(() => {
    server.kill('SIGINT');
    return server.wait();
  });
  await server.waitForStderr(/ready to accept connections/);

  const query = 'select ssl from pg_stat_ssl where pid = pg_backend_pid()';
  for (const [mode, expected] of [
    ['disable', /^f$/m],
    ['require', /^t$/m],
  ]) {
    const psql = (host) => [
      condaTool('psql'),
      '-Atc',
      query,
      `postgres://app@${host}/postgres?sslmode=${mode}`,
    ];
    await assertReachesOnlyAllowed(world, psql, expected, allow('allowed.test:5432'));
  }
});

test('mcp-server-fetch', { skip: skip || needsConda('mcp-server-fetch') }, async (t) => {
  const world = network.world(t);
  const server = [condaTool('mcp-server-fetch')];
  const options = { env: network.trust };
  const flags = [...allow('allowed.test'), '--startup-timeout', '60s', '--cpus', '2'];
  const [bare, caged] = await Promise.all([
    world.connectBare(server, options),
    world.connect(flags, server, options),
  ]);
  const fetch = (session, host) => session.call('fetch', { url: `https://${host}/` });

  assert.match((await fetch(caged, 'allowed.test')).text, /page of allowed\.test/);
  assert.equal((await fetch(caged, 'other.test')).isError, true);
  await world.denial({ host: 'other.test', rule: 'network.allowedHosts' });
  assert.match((await fetch(bare, 'other.test')).text, /page of other\.test/);
});
