// Running a gateway: crashes, metrics, reloading, draining, and what each sandbox may know.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { assertRefusal, entry, Gateway, scripted, tiny, TOKEN } from './gateway/harness.js';
import {
  assertExit,
  isAlive,
  needsUnshare,
  processTree,
  procFile,
  waitFor,
  World,
} from './lib/index.js';

const BEGUN = { method: 'notifications/message' };
const begin = (session, tag) =>
  session.post({ id: tag, method: 'say', params: { lines: [BEGUN], tag } });
const finish = (session, about) =>
  session.post({ method: 'say', params: { lines: [{ id: '$ID', result: {} }], about } });
const shell = async (session, script) => (await session.result('sh', { script })).text;

test('a crash or a limit fails only that session, with the cause, and is counted', async (t) => {
  const one = scripted({ limits: { memory: '48M' }, network: { allowedHosts: ['allowed.test'] } });
  const gateway = await Gateway.start(new World(t), { one });
  const [crashing, hog, calm] = await Promise.all([1, 2, 3].map(() => gateway.session('one')));
  const [lost, kept] = [await begin(crashing, 'lost'), await begin(calm, 'kept')];

  assertRefusal(await crashing.ask('exit', { status: 7 }), 200, -31021, /status 7/);
  assert.equal((await lost.end()).reply.error.code, -31021);
  assertRefusal(await crashing.ask('seen'), 404, -31023);
  assertRefusal(await hog.ask('hog', { mebibytes: 200 }), 200, -31004, /limits\.memory is 48M/);
  await finish(calm, 'kept');
  assert.deepEqual((await kept.end()).reply.result, {});

  await shell(calm, 'getent hosts denied.test');
  await gateway.waitForMetric('sandboxes{server="one"}', 1);
  await waitFor('a measure', async () => (await gateway.metrics())['memory_bytes{server="one"}']);
  const metrics = await gateway.metrics();
  const expected = {
    'sessions{server="one"}': 1,
    'crashes_total{server="one"}': 2,
    'limit_kills_total{server="one",limit="memory"}': 1,
    'requests_total{server="one",method="initialize",outcome="result"}': 3,
    'requests_total{server="one",method="other",outcome="error"}': 3,
    'request_duration_seconds_bucket{server="one",le="+Inf"}': 8,
    'request_duration_seconds_count{server="one"}': 8,
    'http_responses_total{status="404"}': 1,
  };
  for (const [name, value] of Object.entries(expected)) assert.equal(metrics[name], value, name);
  const denials = metrics['denials_total{server="one"}'];
  assert.ok(denials > 0);
  await calm.delete();
  await gateway.waitForMetric('sandboxes{server="one"}', 0);
  assert.equal((await gateway.metrics())['denials_total{server="one"}'], denials);
});

test('the tool guard holds in both eras, and its denials are counted', async (t) => {
  const gateway = await Gateway.start(new World(t), {
    one: scripted({ tools: { deny: ['query'] } }),
  });
  const params = { name: 'query' };
  const headers = { 'mcp-name': 'query' };
  assertRefusal(await (await gateway.session('one')).ask('tools/call', params), 200, -31010);
  assertRefusal(await gateway.askStateless('one', 'tools/call', { params, headers }), 200, -31010);
  assert.equal((await gateway.metrics())['denials_total{server="one"}'], 2);
});

test('repeated failures back off, for that server alone, until a reload', async (t) => {
  const gateway = await Gateway.start(new World(t), {
    broken: entry(['no-such-program']),
    fine: tiny(),
  });
  const refusal = await waitFor('a back-off', async () => {
    const response = await gateway.initialize('broken');
    assert.equal(response.headers['mcp-session-id'], undefined);
    assert.match(response.reply.error.message, /no-such-program/);
    return response.status === 503 && response;
  });
  assertRefusal(refusal, 503, -31021, /failed [3-9] times in a row/);
  assert.ok(refusal.headers['retry-after'] >= 1);
  await gateway.session('fine');
  await gateway.reload();
  assertRefusal(await gateway.askStateless('broken', 'tools/list'), 200, -31021, /no-such-program/);
});

test('a reload ends only the sessions of servers that changed or went', async (t) => {
  const world = new World(t);
  const changing = (VALUE) => scripted({ env: { VALUE } });
  const gateway = await Gateway.start(world, {
    same: tiny(),
    changed: changing('old'),
    gone: tiny(),
  });
  const [same, changed, gone] = await Promise.all(
    ['same', 'changed', 'gone'].map((name) => gateway.session(name)),
  );
  const { mark } = await same.result('ping');
  const running = await begin(changed, 'running');

  gateway.configure({ added: tiny(), changed: changing('new'), same: tiny() });
  world.write('secrets/token', (gateway.token = `${TOKEN}-rotated`));
  await gateway.reload();
  assert.equal((await same.result('ping')).mark, mark);
  assertRefusal(await gone.ask('ping'), 404, -31020);
  assertRefusal(await changed.ask('seen'), 404, -31023, /has changed/);
  await finish(changed, 'running');
  assert.deepEqual((await running.end()).reply.result, {});
  assert.equal(await shell(await gateway.session('changed'), 'echo $VALUE'), 'new\n');
  await gateway.session('added');
  await gateway.waitForMetric('sandboxes{server="gone"}', undefined);
});

test('a new token ends the streams that the old one opened, and no session', async (t) => {
  const world = new World(t);
  const gateway = await Gateway.start(world, { one: scripted() });
  const session = await gateway.session('one');
  const [stream, running] = [await session.listen(), await begin(session, 'running')];
  const subscription = gateway.askStateless('one', 'subscriptions/listen');
  await gateway.waitForMetric('requests_waiting{server="one"}', 2);
  await gateway.reload();
  assert.equal((await gateway.metrics())['requests_waiting{server="one"}'], 2);
  assert.equal(stream.isOver, false);

  const body = JSON.stringify({ jsonrpc: '2.0', id: 'late', method: 'seen' });
  const lines = [`Mcp-Session-Id: ${session.id}`, `Content-Length: ${body.length}`];
  const late = await gateway.socket(gateway.head('/mcp/one', ...lines, 'Expect: 100-continue'));
  await waitFor('its head to be let in', () => late.text.includes('100 Continue'));

  world.write('secrets/token', (gateway.token = `${TOKEN}-rotated`));
  await gateway.reload();
  late.socket.write(body);
  await waitFor('its answer', () => late.text.includes('jsonrpc'));
  assert.match(late.text, /HTTP\/1.1 401/);
  await stream.end();
  assertRefusal(await subscription, 200, -31005, /token has changed/);
  await finish(session, 'running');
  assert.deepEqual((await running.end()).reply.result, {});
});

test('a broken config is reported, and the old one stays in force for new sessions too', async (t) => {
  const world = new World(t);
  const gateway = await Gateway.start(world, { one: scripted({ env: { VALUE: 'old' } }) });
  world.write('etc/config.yaml', 'version: 1\nservers:\n  one: {comand: x}\n');
  assert.match(await gateway.reload(), /old config stays in force: .*config\.yaml:3:9/);
  assert.equal(await shell(await gateway.session('one'), 'echo $VALUE'), 'old\n');
  assert.equal((await gateway.metrics()).config_stale, 1);
});

test('SIGTERM lets running calls finish, questions included, and takes no new ones', async (t) => {
  const world = new World(t);
  const gateway = await Gateway.start(
    world,
    { one: scripted() },
    { flags: ['--drain-timeout=5m'] },
  );
  const session = await gateway.session('one');
  const stream = await session.listen();
  const running = await begin(session, 'running');
  const tree = processTree(gateway.child.pid);

  gateway.child.kill('SIGTERM');
  await gateway.child.waitForStderr(/shutting down/);
  assert.match(assertExit(await world.mcpcage(['health', gateway.url('')]), 1).stderr, /503/);
  assertRefusal(await gateway.initialize('one'), 503, -31022, /shutting down/);
  assertRefusal(await session.ask('seen'), 503, -31022);
  assert.equal((await session.post({ id: 'question', result: {} })).status, 202);
  await finish(session, 'running');
  assert.deepEqual((await running.end()).reply.result, {});
  await stream.end();
  assertExit(await gateway.child.wait());
  assert.deepEqual(tree.filter(isAlive), []);
});

test('a drain has its deadline, and SIGKILL leaves nothing either', async (t) => {
  for (const signal of ['SIGTERM', 'SIGKILL']) {
    const flags = ['--drain-timeout=100ms'];
    const gateway = await Gateway.start(new World(t), { one: scripted() }, { flags });
    const stuck = await begin(await gateway.session('one'), 'stuck');
    const tree = processTree(gateway.child.pid);
    gateway.child.kill(signal);
    await stuck.end();
    if (signal === 'SIGTERM') assert.match(stuck.reply.error.message, /shutting down/);
    await waitFor('every process to end', () => !tree.some(isAlive));
  }
});

test('no sandbox reads the config, the token or a neighbour’s env file, even in a grant', async (t) => {
  const world = new World(t);
  const envFile = world.write('secrets/db.env', 'DB_PASS=from-the-file\n');
  const visible = world.write('secrets/readme', 'visible\n');
  const servers = {
    nosy: scripted({ filesystem: { read: [world.path('secrets'), world.mkdir('etc')] } }),
    db: scripted({ envFile, env: ['CI_TOKEN', 'URL=x:${PASSWORD}', 'INLINE=in-the-config'] }),
  };
  const env = { CI_TOKEN: 'in-a-variable', PASSWORD: 'by-reference', MCPCAGE_TOKEN: TOKEN };
  const gateway = await Gateway.start(world, servers, { env });
  const script = `cd ${world.root}; cat ${visible} ${envFile} secrets/token etc/config.yaml`;
  const secrets = ['from-the-file', 'in-the-config', 'in-a-variable', 'by-reference', TOKEN];
  const found = (text) => secrets.filter((secret) => text.includes(secret));

  assert.equal(found((await world.runBare(['sh', '-c', script])).stdout).length, 3);
  const inside = await shell(await gateway.session('nosy'), `${script}; env`);
  assert.match(inside, /^visible\n/);
  assert.deepEqual(found(inside), []);

  const [{ pid }] = JSON.parse((await world.mcpcage(['ps', '--json'])).stdout);
  assert.match(procFile(pid, 'environ'), /HOME=/);
  assert.deepEqual(found(procFile(pid, 'environ') + procFile(pid, 'cmdline')), []);
  assert.deepEqual(found(await shell(await gateway.session('db'), 'env')), secrets.slice(0, 4));
});

test('a server’s standard error comes under its name, with no control codes', async (t) => {
  const gateway = await Gateway.start(new World(t), { one: scripted() });
  await shell(await gateway.session('one'), "printf 'a\\033[2Jb\\nmcpcage: fake\\n' >&3");
  await gateway.child.waitForStderr(/^one\[\d+\]: a\\x1b\[2Jb\none\[\d+\]: mcpcage: fake$/m);
});

const AS_INIT = ['--user', '--map-current-user', '--pid', '--fork', '--kill-child', '--mount-proc'];

test(
  'as PID 1 it serves, reaps orphans and drains',
  { skip: needsUnshare(...AS_INIT) },
  async (t) => {
    const world = new World(t);
    // The shell becomes the gateway, which so has a child that it did not start.
    const via = ['unshare', ...AS_INIT, 'sh', '-c', 'sleep 600 >&- 2>&- & exec "$@"', 'sh'];
    const gateway = await Gateway.start(world, { one: tiny() }, { via });
    const find = (name) =>
      processTree(gateway.child.pid).find((pid) => procFile(pid, 'comm') === `${name}\n`);
    const [init, stray] = [find('mcpcage'), await waitFor('the stray', () => find('sleep'))];
    try {
      assert.match(procFile(init, 'status'), /^NSpid:.*\t1$/m);
      process.kill(stray, 'SIGKILL');
      await waitFor('the stray to be reaped', () => !fs.existsSync(`/proc/${stray}`));
      assert.ok(await (await gateway.session('one')).result('ping'));
      await waitFor('a measure', async () => (await gateway.metrics())['pids{server="one"}']);
    } finally {
      process.kill(init, 'SIGTERM');
    }
    assert.match(assertExit(await gateway.child.wait()).stderr, /shutting down/);
  },
);
