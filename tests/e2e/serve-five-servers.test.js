// examples/five-servers.yaml on a network of the test's own. Every server is a stand-in that runs
// what its client says, so the client of `files` plays someone who has taken that server over.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import net from 'node:net';
import { test } from 'node:test';

import { assertRefusal, Gateway, TOKEN } from './gateway/harness.js';
import { assertExit, fixture, needsTools, NODE, ROOT, waitFor } from './lib/index.js';
import { LAN, needsTestNetwork, TestNetwork, WEB } from './network/testnet.js';

const skip = needsTestNetwork() || needsTools('curl');
const network = TestNetwork.shared();
const EXAMPLE = `${ROOT}/examples/five-servers.yaml`;
const NEIGHBOURS = ['code-search', 'database', 'deploy', 'monitoring'];
const SECRETS = {
  password: 'the-database-password',
  source: 'the-source-code',
  ci: 'the-ci-token',
  oauth: 'the-oauth-token',
  gateway: TOKEN,
};
const DATABASE_PORT = 8080; // Where the far side has something that answers.

/** The example, with this world's folders and programs. */
function adapt(world) {
  return fs
    .readFileSync(EXAMPLE, 'utf8')
    .replaceAll(/command: .*\n +args: .*/g, `command: ${fixture('gateway/scripted_server.py')}`)
    .replaceAll('/srv/uploads]', `${world.mkdir('uploads')}]`)
    .replaceAll('source: /srv/repos', `source: ${world.mkdir('repos')}`)
    .replaceAll(':5432', `:${DATABASE_PORT}`)
    .replace('limits: {pids: 100}', 'limits: {pids: 100, nice: 0}\n  timeouts: {startup: 2m}');
}

/** The gateway's port lies in the test's network, so this process reaches it by a unix socket. */
async function bridge(world, gateway) {
  const socket = world.path('bridge');
  const script = `net.createServer((near) => {
      const far = net.connect(${gateway.port}, '127.0.0.1');
      stream.pipeline(near, far, near, () => {});
    }).listen(process.argv[1], () => console.log());`;
  await world.spawnBare([NODE, '-e', script, socket]).readLine();
  gateway.agent.createConnection = () => net.connect(socket);
}

test('whoever takes over one of five servers gains nothing of the rest', { skip }, async (t) => {
  const world = network.world(t);
  const env = { DB_PASS: SECRETS.password, CI_TOKEN: SECRETS.ci };
  assertExit(await world.mcpcage(['check', EXAMPLE], { env }));
  network.setZone({
    'db.internal': { A: [LAN] },
    'ci.example.com': { A: [WEB] },
    'metrics.example.com': { A: [WEB] },
  });
  world.write('repos/main.c', SECRETS.source);
  const gateway = await Gateway.start(world, world.write('five.yaml', adapt(world)), { env });
  await bridge(world, gateway);

  const shell = async (session, script) => (await session.result('sh', { script })).text;
  const get = (url) => `curl -s -m 20 ${url}`;
  const [code, database, deploy, monitoring] = await Promise.all(
    NEIGHBOURS.map((name) => gateway.session(name)),
  );
  const neighboursWork = async () => {
    const said = await Promise.all([
      shell(code, 'cat /repos/main.c'),
      shell(database, `echo $DATABASE_URL; ${get(`db.internal:${DATABASE_PORT}`)}`),
      shell(deploy, `echo $CI_TOKEN; ${get('ci.example.com:8080')}`),
      shell(monitoring, `cat /oauth/token; ${get('metrics.example.com')}`),
    ]);
    assert.equal(said[0], SECRETS.source);
    assert.match(said[1], /the-database-password.*page of db\.internal/s);
    assert.match(said[2], /the-ci-token\npage of ci\.example\.com/);
    assert.match(said[3], /the-oauth-token\npage of metrics\.example\.com/);
  };
  await shell(monitoring, `echo ${SECRETS.oauth} >/oauth/token`);
  await neighboursWork();
  assertRefusal(await gateway.initialize('monitoring'), 503, -31022, /one session at a time/);

  const hostile = await gateway.session('files');
  const unconfined = async (script) => (await world.runBare(['sh', '-c', script])).stdout;
  await shell(hostile, `echo fine >${world.path('uploads/own')}`);
  assert.equal(world.read('uploads/own'), 'fine\n');

  await t.test('it finds no secret', async () => {
    const runs = JSON.parse((await world.mcpcage(['ps', '--json'])).stdout);
    const files = [
      ...runs.map(({ pid }) => `/proc/${pid}/environ`),
      world.path('repos/main.c'),
      '/repos/main.c',
      `${world.store}/servers/monitoring/oauth/token`,
      world.path('secrets/token'),
    ];
    const search = `env; for file in ${files.join(' ')}; do
      cat $file; ln -sf $file ${world.path('uploads/link')}; cat ${world.path('uploads/link')}; done`;
    const found = (text) => Object.keys(SECRETS).filter((name) => text.includes(SECRETS[name]));
    assert.deepEqual(found(await unconfined(search)), Object.keys(SECRETS));
    assert.deepEqual(found(await shell(hostile, `${search}; cat /oauth/token`)), []);
  });

  await t.test('it reaches neither its neighbours nor what they reach', async () => {
    const targets = [
      `db.internal:${DATABASE_PORT}`,
      `${LAN}:${DATABASE_PORT}`,
      'ci.example.com:8080',
      `127.0.0.1:${gateway.port}/mcp/database`,
      '127.0.0.1:3334',
    ];
    const count = '-o /dev/null -w %{num_connects}';
    const knock = targets.map((target) => `${get(target)} ${count}`).join('; ');
    const serve = `/usr/bin/python3 -m http.server -b 127.0.0.1 3334 >/dev/null 2>&1 3>&- &`;
    await shell(monitoring, serve);
    await waitFor('the control', async () => (await unconfined(knock)) === '11111');
    network.forget();
    assert.equal(await shell(hostile, knock), '00000');
    assert.deepEqual([...network.seen('http'), ...network.seen('dns')], []);
  });

  await t.test('it starves nobody', async () => {
    const noise = { method: 'notifications/message', params: { data: '$PAD' } };
    await shell(hostile, 'timeout 20 yes >&3 2>&3 &');
    await hostile.post({ method: 'say', params: { lines: [noise], pad: 1000, times: 20_000 } });
    await neighboursWork();
    await hostile.delete();

    const [greedy, forking] = [await gateway.session('files'), await gateway.session('files')];
    assert.match(await shell(greedy, 'head -c 60M /dev/zero >/tmp/fill'), /No space left/);
    const ends = await Promise.all([
      greedy.ask('hog', { mebibytes: 400 }),
      forking.ask('sh', { script: 'for n in $(seq 150); do sleep 30 & done; wait' }),
      neighboursWork(),
    ]);
    assertRefusal(ends[0], 200, -31004, /limits\.memory is 256M/);
    assertRefusal(ends[1], 200, -31004, /limits\.pids is 100/);
    await neighboursWork();
    const metrics = await gateway.metrics();
    for (const name of NEIGHBOURS) assert.equal(metrics[`crashes_total{server="${name}"}`], 0);
  });
});
