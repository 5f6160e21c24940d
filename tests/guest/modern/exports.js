// Exported Dockerfiles and Compose files, on real Docker.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, before, describe, test } from 'node:test';

import { AWKWARD, exportText } from '../../e2e/export/exporting.js';
import { assertExit, needsConda, ROOT, World } from '../../e2e/lib/index.js';
import { needsPlatform, platformTool } from '../../platforms/platforms.js';
import { BASE_IMAGE, importBaseImage } from '../exports/base-image.js';
import { connectInGuest } from '../exports/client.js';
import { buildExported, buildImage, docker, waitUntilHealthy } from '../exports/docker.js';
import { privilegeTests } from '../exports/privileges.js';
import { CREDENTIALS, startRegistry } from '../exports/registry.js';

const DOCKERFILE = fs.readFileSync(`${ROOT}/Dockerfile`, 'utf8');
const OWN_IMAGE = /docker build -t (\S+)/.exec(DOCKERFILE)[1]; // Exports must agree with it.

const TOKENS = { files: 'the-token-of-files', notes: 'the-token-of-notes' };
const DB_PASS = 'a$b "c" ${d}';
const DATA = '/srv/data $HOME';
const PACKAGE = '/usr/local/lib/mcp-server/node_modules/tiny-server';

// On a busy host, health checks would take all of the guest's time. The image has a test of its own.
const UNCHECKED = { healthcheck: { disable: true } };
const SLOW_MACHINE = { limits: { cpus: 1, nice: 0 }, timeouts: { startup: '5m' } };
const SERVERS = {
  files: {
    ...SLOW_MACHINE,
    command: 'npx',
    args: ['-y', 'tiny-server@1.0.0', ...AWKWARD],
    env: { URL: 'db://me:${DB_PASS}@db', TEXT: AWKWARD.join() },
    envFile: '/srv/app.env',
    filesystem: { read: [DATA], write: [`${DATA}/out`], hide: [`${DATA}/diary`], tmpSize: '2M' },
    network: { mode: 'none' },
    limits: { ...SLOW_MACHINE.limits, memory: '300M', memoryReservation: '100M', pids: 99 },
    tools: { deny: ['erase'] },
  },
  notes: { ...SLOW_MACHINE, command: 'uvx', args: ['tiny@1.0', ...AWKWARD] },
};

function imageTests(guest) {
  test('an image turns healthy by itself, and serves its own policy', async (t) => {
    const world = new World(t);
    const flags = ['-d', '--name=alone', '-p', '127.0.0.1:3200:3100', '--health-timeout=5m'];
    await docker(guest, [
      'run',
      ...flags,
      `-eMCPCAGE_TOKEN=${TOKENS.notes}`,
      'localhost/mcp-notes',
    ]);
    world.defer(() => docker(guest, ['rm', '-fv', 'alone']));
    await waitUntilHealthy(guest, 'alone');

    const { args, uid, env } = await (
      await connectInGuest(world, guest, 3200, TOKENS.notes)
    )('start');
    assert.deepEqual([args, uid, env.MCPCAGE_TOKEN], [AWKWARD, 1000, undefined]);
  });

  test("an image has the pinned version, and neither it nor an install script the registry's password", async () => {
    const look = `cat ${PACKAGE}/package.json; echo; cat ${PACKAGE}/seen`;
    const run = ['run', '--rm', '--network=none', '--entrypoint=sh', 'localhost/mcp-files'];
    const [manifest, uid, ...seen] = (await docker(guest, [...run, '-c', look])).split('\n');
    assert.deepEqual([JSON.parse(manifest).version, uid], ['1.0.0', '1000']);
    assert.ok(seen.includes('npm_lifecycle_event=postinstall'));

    const patterns = CREDENTIALS.map((text) => `-e ${text}`).join(' ');
    const found = await guest.asRoot(`
      layers() { docker inspect -f '{{range .GraphDriver.Data}}{{println .}}{{end}}' "$@" | tr : '\n' | grep '/diff$' | sort -u; }
      layers localhost/base >/tmp/base-layers
      own=$(layers localhost/mcp-files localhost/mcp-notes | grep -vFf /tmp/base-layers)
      grep -rlF ${patterns} -e npm_lifecycle_event=postinstall $own /srv/registry/npmrc
      docker history --no-trunc localhost/mcp-files | grep -F ${patterns} || true`);
    // The last two are the controls: the search reaches the layers, and finds a password.
    assert.match(found, /^\S+\/tiny-server\/seen\n\/srv\/registry\/npmrc\n$/);
    assert.ok(!CREDENTIALS.some((text) => seen.join().includes(text)));
  });
}

function composeTests(guest) {
  const variables = Object.entries(TOKENS).map(
    ([n, token]) => `MCPCAGE_TOKEN_${n.toUpperCase()}=${token}`,
  );
  const compose = async (...args) => {
    const command = [
      '/opt/docker-compose',
      '-p',
      'test',
      '-f',
      '/srv/compose.yaml',
      '-f',
      '/srv/unchecked.yaml',
      ...args,
    ];
    assertExit(await guest.run('root', ['env', ...variables, `DB_PASS=${DB_PASS}`, ...command]));
  };
  const container = (service) => `test-${service}-1`;
  const inspect = async (service) =>
    JSON.parse(await docker(guest, ['inspect', container(service)]))[0];
  const addressOf = async (service, network) =>
    (await inspect(service)).NetworkSettings.Networks[`test_${network}`].IPAddress;
  let world, files, notes;

  before(async () => {
    world = new World();
    const made = [
      world.write('compose.yaml', await exportText(world, 'compose', SERVERS)),
      world.write(
        'unchecked.yaml',
        JSON.stringify({ services: { 'mcp-files': UNCHECKED, 'mcp-notes': UNCHECKED } }),
      ),
      world.write('app.env', "FROM_FILE='$a'\n"),
      world.mkdir('data $HOME'),
    ];
    for (const name of ['note', 'diary', '.ssh/key']) world.write(`data $HOME/${name}`, 'text');
    fs.chmodSync(world.mkdir('data $HOME/out'), 0o777);
    fs.chmodSync(made.at(-1), 0o777);
    await guest.copyIn(made, '/srv');
    await guest.copyIn([platformTool('docker-compose')], '/opt');
    world.defer(() => compose('down', '--volumes', '--timeout=1'));
    await compose('--progress=quiet', 'up', '-d');
    await guest.asRoot(`for port in 3100 3101; do
      until /opt/mcpcage health http://127.0.0.1:$port/health; do sleep 2; done; done`);
    [files, notes] = await Promise.all([
      connectInGuest(world, guest, 3100, TOKENS.files),
      connectInGuest(world, guest, 3101, TOKENS.notes),
    ]);
  });
  after(() => world.dispose());

  test('a client calls each server, whose text and secrets have arrived as they were', async () => {
    const { args, env, uid } = await files('start');
    assert.deepEqual([args, uid], [AWKWARD, 1000]);
    assert.deepEqual(
      [env.URL, env.TEXT, env.FROM_FILE],
      [`db://me:${DB_PASS}@db`, AWKWARD.join(), '$a'],
    );
    assert.deepEqual((await notes('start')).args, AWKWARD);
    await assert.rejects(connectInGuest(world, guest, 3100, TOKENS.notes), { code: 401 });
    await assert.rejects(files('erase'), /tools\.deny/);
  });

  test('a server has its grants, a capped /tmp, and nothing of the gateway', async () => {
    assert.equal(await files('read', { path: `${DATA}/note` }), 'text');
    for (const path of [`${DATA}/out/new`, '/tmp/new', '/workspace/new'])
      assert.equal(await files('write', { path }), 'written', path);
    assert.match(await files('write', { path: `${DATA}/new` }), /EROFS|EACCES/);
    assert.equal(await files('write', { path: '/tmp/large', size: 3 << 20 }), 'ENOSPC');

    const closed = [
      `${DATA}/diary`,
      `${DATA}/.ssh/key`,
      '/run/secrets/env-file-1',
      '/var/lib/mcpcage/store/servers/files/log.jsonl',
    ];
    await docker(guest, ['exec', container('mcp-files'), 'cat', ...closed]); // The control.
    for (const path of [...closed, '/proc/1/environ'])
      assert.equal(await files('read', { path }), 'EACCES', path);
  });

  test('the kernel has the limits and the hardening', async () => {
    const limits = ['memory.max', 'memory.low', 'memory.swap.max', 'pids.max', 'cpu.max'];
    const shown = await docker(guest, [
      'exec',
      container('mcp-files'),
      'cat',
      ...limits.map((name) => `/sys/fs/cgroup/${name}`),
      '/proc/1/status',
      '/proc/1/mounts',
    ]);
    assert.deepEqual(shown.split('\n').slice(0, 5), [
      `${300 << 20}`,
      `${100 << 20}`,
      '0',
      '99',
      '100000 100000',
    ]);
    assert.match(shown, /^CapBnd:\t0+$[^]*^NoNewPrivs:\t1$[^]*^overlay \/ overlay ro,/m);
  });

  test('one server cannot reach another', async () => {
    const [ofFiles, ofDoor, ofNotes] = await Promise.all([
      addressOf('mcp-files', 'mcp-files'),
      addressOf('door-files', 'doors'),
      addressOf('mcp-notes', 'mcp-notes'),
    ]);
    const dial = (host) => notes('dial', { host, port: 3100 });
    assert.equal(await dial(ofNotes), 'connected');
    for (const host of [ofFiles, ofDoor]) assert.notEqual(await dial(host), 'connected', host);
    assert.notEqual(await files('dial', { host: ofNotes, port: 3100 }), 'connected');

    // The same from the container, where only the networks are in the way.
    const ask = (host) =>
      guest.run('root', [
        'docker',
        'exec',
        container('mcp-files'),
        'mcpcage',
        'health',
        `http://${host}:3100/health`,
      ]);
    assertExit(await ask('door-files'));
    assertExit(await ask(ofNotes), 1);
  });
}

export default function (guest) {
  const skip = needsPlatform('docker-compose') || needsConda('pip');

  describe('on Docker', { skip }, () => {
    let world;

    before(async () => {
      world = new World();
      await guest.startDocker();
      await importBaseImage(world, guest);
      await startRegistry(world, guest);
      await buildImage(guest, OWN_IMAGE, DOCKERFILE, '/srv/registry/www');
      const builds = Object.entries(SERVERS).map(([name, entry]) =>
        buildExported(guest, name, entry),
      );
      await Promise.all(builds);
    });
    after(() => world.dispose());

    describe('a Dockerfile', () => imageTests(guest));
    describe('a Compose file', () => composeTests(guest));
    describe("mcpcage's own image", () => privilegeTests(guest, OWN_IMAGE));

    test('a seccomp profile holds', async (t) => {
      const a = { seccomp: { deny: ['mkdir', 'mkdirat'] } };
      const profile = await exportText(new World(t), 'seccomp', { a }, { flags: ['a'] });
      const options = ['seccomp=/tmp/mcp.json', 'no-new-privileges'].map(
        (o) => `--security-opt=${o}`,
      );
      await guest.asRoot('cat >/tmp/mcp.json', profile);
      const script = 'true >/tmp/file; mkdir /tmp/folder 2>&1; true';
      const said = await docker(guest, [
        'run',
        '--rm',
        '--network=none',
        ...options,
        BASE_IMAGE,
        'sh',
        '-c',
        script,
      ]);
      assert.match(said, /^mkdir: .*not permitted$/);
    });
  });
}
