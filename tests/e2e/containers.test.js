// The container back end against a stand-in engine. tests/guest has it on the real ones.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import test from 'node:test';

import { assertExit, fixture, NODE, waitFor, World } from './lib/index.js';

const DOCKER = { KernelVersion: os.release(), NCPU: 1, MemoryLimit: true, CpuCfsQuota: true };
const PODMAN = { host: { kernel: os.release(), security: { rootless: true } } };

/** The stand-in cannot become another user, as root's server otherwise is. */
const AS_CALLER = ['--user', `${process.getuid()}:${process.getgid()}`];

function copyWithLibraries(programs, root) {
  const libraries = execFileSync('ldd', programs, { encoding: 'utf8' }).match(/\/\S+(?= \()/g);
  for (const file of new Set(libraries)) fs.cpSync(fs.realpathSync(file), root + file);
  for (const file of programs) fs.cpSync(file, `${root}/bin/${path.basename(file)}`);
}

class Harbour extends World {
  constructor(t, settings = {}, name = 'docker') {
    super(t);
    const folder = this.mkdir('engine');
    const image = { Entrypoint: ['probe'], Cmd: ['list', '.'], WorkingDir: '/app' };
    this.write('engine/engine.json', JSON.stringify({ info: DOCKER, image, ...settings }));
    this.write('engine/root/app/shipped');
    for (const each of ['proc', 'dev']) this.mkdir(`engine/root/${each}`);
    copyWithLibraries([fixture('probe'), fixture('hog'), '/usr/bin/env'], `${folder}/root`);
    const program = `"${NODE}" "${fixture('stand_in_engine.js')}" "${folder}"`;
    this.script(`bin/${name}`, `PATH=${this.env.PATH} exec ${program} "$@"`);
    // No real engine is on it.
    this.env.PATH = this.path('bin');
    this.line = (...words) => [name, 'run', '-i', '--rm', ...words];
  }

  runLine(words, flags = [], options) {
    return this.run([...AS_CALLER, ...flags], this.line(...words), options);
  }

  async refusal(words, flags, options) {
    return assertExit(await this.runLine(words, flags, options), 125).stderr;
  }

  calls(verb) {
    // The engine may have made the file, and not yet written to it.
    const text = this.exists('engine/calls') ? this.read('engine/calls') : '';
    const lines = text.split('\n').slice(0, -1);
    return lines.map((line) => JSON.parse(line)).filter((args) => !verb || args.includes(verb));
  }

  berths() {
    return fs.readdirSync(path.join(this.store, 'containers/docker'));
  }
}

test("a README's line runs hardened, and its secrets pass the engine by", async (t) => {
  const image = { Entrypoint: ['env'], Env: ['OWN=image', 'TOKEN=image', 'PATH=/bin'] };
  const harbour = new Harbour(t, { image });
  const line = ['-e', 'TOKEN', '-e', 'KEY=hush-2', 'mcp/x', 'ARGUMENT=hush-3'];
  const result = await harbour.runLine(line, [], { env: { TOKEN: 'hush-1', OTHER: 'x' } });
  const env = assertExit(result).stdout.split('\n');
  for (const entry of ['OWN=image', 'TOKEN=hush-1', 'KEY=hush-2', 'ARGUMENT=hush-3'])
    assert.ok(env.includes(entry), entry);
  assert.ok(!env.includes('OTHER=x'));

  const [args] = harbour.calls('run');
  const [network] = harbour.calls('create');
  const wanted = ['--read-only', '--cap-drop=ALL', '--security-opt=no-new-privileges'];
  for (const word of [...wanted, '--memory=536870912', '--cpus=0.500'])
    assert.ok(args.includes(word), word);
  assert.ok(args.includes(`--network=${network.at(-1)}`));
  assert.deepEqual(harbour.calls().at(-1), ['network', 'rm', network.at(-1)]);
  assert.doesNotMatch(JSON.stringify([harbour.calls(), harbour.log()]), /hush/);
  assert.deepEqual(harbour.berths(), []);
});

test("a command replaces the image's own, and a missing one is 127", async (t) => {
  const harbour = new Harbour(t, { info: PODMAN }, 'podman');
  const flags = [...AS_CALLER, '--image', 'x'];
  assert.equal(assertExit(await harbour.mcpcage(['run', ...flags])).stdout, 'ok shipped\n');
  assert.match(assertExit(await harbour.run(flags, ['env'])).stdout, /^HOSTNAME=mcp-sandbox$/m);
  assert.match(assertExit(await harbour.run(flags, ['nope']), 127).stderr, /the image's PATH/);
  assert.deepEqual(harbour.calls('network'), []);
});

test('grants keep their guards, under odd names too', async (t) => {
  const harbour = new Harbour(t);
  const project = harbour.mkdir('a,b:"c"');
  const key = harbour.write(`${project}/.ssh/id`, 'key');
  const config = harbour.write(`${project}/.git/config`);
  const probe = async (...act) =>
    assertExit(await harbour.runLine(['x', ...act], ['--write', project])).stdout.trim();
  assert.equal(await harbour.probeBare(['read', key]), 'ok key');
  assert.equal(await probe('read', key), 'ENOENT');
  assert.equal(await probe('write', config, 'x'), 'EROFS');
  assert.equal(await probe('write', `${project}/new`, 'x'), 'ok');
});

test('an engine that does less or more than it was told is caught', async (t) => {
  const lax = new Harbour(t, { forgetsReadOnly: true });
  assert.match(await lax.refusal(['x']), /check from inside.*is writable/);
  const lavish = new Harbour(t, { addsMounts: ['"source=/etc","target=/extra",readonly'] });
  assert.match(await lavish.refusal(['x']), /put \/extra into the container/);
  assert.deepEqual(lavish.berths(), []);
});

test('an image cannot know where init and its socket will be', async (t) => {
  const harbour = new Harbour(t);
  for (let i = 0; i < 2; i++) assertExit(await harbour.runLine(['x']));
  const folders = harbour.calls('run').map((args) => {
    const [, folder] = / --entrypoint=(\/[^/]+)\/init /.exec(args.join(' '));
    assert.equal(args.at(-1), `--connect=${folder}/control`);
    return folder;
  });
  assert.notEqual(folders[0], folders[1]);
});

test('an image whose annotations give orders to the engine is never run', async (t) => {
  const withAnnotation = (key) =>
    new Harbour(t, { info: PODMAN, annotations: { [key]: 'x' } }, 'podman');
  assertExit(await withAnnotation('org.opencontainers.image.title').runLine(['x']));
  for (const key of ['io.podman.annotations.checkpoint.runtime.name', 'run.oci.hooks.stdout']) {
    const harbour = withAnnotation(key);
    assert.ok((await harbour.refusal(['x'])).includes(`annotation ${key} would`));
    assert.deepEqual(harbour.calls('run'), []);
  }
});

test('a folder that is bound onto itself must land there', async (t) => {
  const harbour = new Harbour(t, { losesMount: '/.git' });
  harbour.write('project/.git/config');
  const flags = ['--write', harbour.path('project')];
  assert.match(await harbour.refusal(['x'], flags), /project\/\.git is not in its place/);
});

test("the engine's filter is widened as far as a profile is", async (t) => {
  const harbour = new Harbour(t);
  const syscalls = [{ names: ['mount'], action: 'SCMP_ACT_ERRNO' }];
  const profile = harbour.write(
    'p.json',
    JSON.stringify({ defaultAction: 'SCMP_ACT_ALLOW', syscalls }),
  );
  assertExit(await harbour.runLine([`--security-opt=seccomp=${profile}`, 'x']));
  const given = JSON.parse(harbour.read('engine/seccomp.json'));
  const actionOf = (call) => given.syscalls.find(({ names }) => names.includes(call)).action;
  assert.deepEqual(['ptrace', 'mount'].map(actionOf), ['SCMP_ACT_ALLOW', 'SCMP_ACT_ERRNO']);
});

test('a limit that the engine did not set goes to the watchdog, or is refused', async (t) => {
  const harbour = new Harbour(t);
  const line = ['-m', '48m', '--entrypoint', 'hog', 'x', 'heap', '96', '60'];
  const { stderr } = assertExit(await harbour.runLine(line, ['--nice', '0']), 137);
  assert.match(stderr, /takes over.*no cgroup for limits\.memory[^]*limits\.memory is 48M/);
  const kernel = ['--enforcement', 'kernel', '--io-read', 'unlimited', '--io-write', 'unlimited'];
  assert.match(await harbour.refusal(line, kernel), /enforcement is kernel.*limits\.memory/);
});

test('a pull is told of, and can be called off', async (t) => {
  const quick = new Harbour(t, { pullMs: 1 });
  assert.match(assertExit(await quick.runLine(['x'])).stderr, /pulling the image x with docker/);

  const endless = new Harbour(t, { pullMs: 300_000 });
  const child = endless.spawn(AS_CALLER, endless.line('x'));
  await waitFor('the pull', () => endless.calls('pull').length);
  child.kill('SIGTERM');
  assert.match(assertExit(await child.wait(), 125).stderr, /called off/);
});

test('what a killed run left is removed, by its warden or by the next start', async (t) => {
  const harbour = new Harbour(t);
  harbour.write('store/containers/docker/mcpcage-dead-1/has-network');
  const child = harbour.spawn(AS_CALLER, harbour.line('--entrypoint', 'hog', 'x'));
  child.send({ id: 1, method: 'ping' });
  await child.receive();
  assert.deepEqual(harbour.calls('mcpcage-dead-1'), [
    ['rm', '--force', '--volumes', 'mcpcage-dead-1'],
    ['network', 'rm', 'mcpcage-dead-1'],
  ]);
  const [name] = harbour.berths();
  child.kill('SIGKILL');
  await waitFor('the clean-up', () => harbour.berths().length === 0);
  assert.deepEqual(harbour.calls().at(-1), ['network', 'rm', name]);
});

test('a missing engine, a stopped daemon and an unknown image name the mend', async (t) => {
  const cases = [
    [
      { info: { ServerErrors: ['Cannot connect'] } },
      /not answer: Cannot connect\n.*start its daemon/,
    ],
    [{ failures: { info: 'permission denied' } }, /permission denied\n.*group docker/],
    [{ info: { KernelVersion: '1.0-linuxkit' } }, /another machine.*\n.*on this host/],
    [{ pullMs: 1, failures: { pull: 'not found' } }, /cannot pull the image x: not found\n.*login/],
    [
      { failures: { network: 'no \x1b[31maddress pool' } },
      /no \\x1b\[31maddress pool\n.*--net none/,
    ],
    [{ image: {} }, /neither ENTRYPOINT nor CMD/],
    [{ image: { Cmd: ['a'], Volumes: { '/proc/1': {} } } }, /VOLUME \/proc\/1/],
  ];
  for (const [settings, message] of cases)
    assert.match(await new Harbour(t, settings).refusal(['x']), message);

  const harbour = new Harbour(t);
  const remote = { env: { DOCKER_HOST: 'tcp://127.0.0.1:1' } };
  assert.match(await harbour.refusal(['x'], [], remote), /DOCKER_HOST is not a unix socket/);
  assert.deepEqual(harbour.calls(), []);
  const nothing = await harbour.run(['--image', 'x'], ['a'], { env: { PATH: harbour.tmp } });
  assert.match(assertExit(nothing, 125).stderr, /neither podman nor docker[^]*install/);
});

test("--privileged, host namespaces and the engine's socket are unsafe grants", async (t) => {
  const harbour = new Harbour(t);
  const socket = harbour.write('run/docker.sock');
  const namespaces = ['network', 'pid', 'ipc', 'uts', 'userns', 'cgroupns'];
  for (const option of [
    '--privileged',
    '--network=shared',
    `--volume=${socket}:/var/run/docker.sock`,
    ...namespaces.map((name) => `--${name}=host`),
  ]) {
    assert.match(await harbour.refusal([option, 'x']), /unsafe grant[^]*--allow-unsafe/, option);
    const { sandbox, warnings } = await harbour.explain(
      ['--allow-unsafe'],
      harbour.line(option, 'x'),
    );
    assert.equal(sandbox.isolation, 'container');
    assert.match(warnings.join(), /unsafe grant/);
  }
  assert.deepEqual(harbour.calls(), []);
});

test('explain gives the origin of each part of a line, and asks the engine nothing', async (t) => {
  const harbour = new Harbour(t);
  const keys = harbour.mkdir('keys');
  const line = harbour.line('-e', 'A=hush', '-v', `${keys}:/root/.keys:ro`, '-v', 'db:/db', 'x');
  const explained = await harbour.explain([], line);
  const { origin } = explained.policy.find(({ key }) => key === 'filesystem.read');
  const at = (place) => explained.files.find((file) => file.path === place);
  assert.equal(origin, 'docker run -v');
  assert.equal(at('/db').source, 'db');
  assert.equal(at('/root').role, 'state');
  assert.notEqual(explained.sandbox.hostUid, 0);
  assert.doesNotMatch(JSON.stringify(explained), /hush/);
  assert.deepEqual(harbour.calls(), []);
});

test("with its socket granted, the engine's client is a command like any other", async (t) => {
  const world = new World(t);
  const client = world.script('bin/docker', 'echo "$@"');
  const flags = ['--allow-unsafe', '--read', world.write('run/docker.sock')];
  const result = await world.run(flags, [client, 'run', '--gpus', 'all', 'x']);
  assert.equal(assertExit(result).stdout, 'run --gpus all x\n');
});
