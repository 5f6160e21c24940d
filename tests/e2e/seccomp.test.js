import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import {
  assertExit,
  backend,
  fixture,
  needsTools,
  NODE,
  ROOT,
  testOnce,
  tool,
  withoutGaps,
  World,
} from './lib/index.js';

const PODMAN_PROFILE = '/usr/share/containers/seccomp.json';
const REFUSALS = {
  unshare: 'EPERM',
  setns: 'EPERM',
  clone: 'EPERM',
  clone3: 'ENOSYS',
  mount: 'EPERM',
  ptrace: 'EPERM',
  process_vm_readv: 'EPERM',
  bpf: 'EPERM',
  io_uring_enter: 'EPERM',
  keyctl: 'EPERM',
  perf_event_open: 'EPERM',
  userfaultfd: 'EPERM',
  finit_module: 'EPERM',
  ioprio_set: 'EPERM',
  realtime: 'EPERM',
  terminal: 'EPERM',
  'set-id': 'EPERM',
  netlink: 'EAFNOSUPPORT',
};

const output = (result) => assertExit(result).stdout.trim();
const act = (name) => [fixture('syscalls'), name];

test('refused calls', async (t) => {
  const world = new World(t);
  for (const [name, refusal] of Object.entries(REFUSALS)) {
    await t.test(name, async (each) => {
      assert.equal(output(await world.run([], act(name))), refusal);
      if (output(await world.runBare(act(name))) === refusal) {
        each.skip('this host refuses it too, so there is no control');
      }
    });
  }
});

test(
  'a call of another ABI ends the process',
  { skip: process.arch !== 'x64' && 'needs x86-64' },
  async (t) => {
    const world = new World(t);
    assertExit(await world.runBare(act('x32')));
    assertExit(await world.run([], act('x32')), 159);
  },
);

test('no set-id file is left in a grant', async (t) => {
  const world = new World(t);
  const file = world.write('~/work/tool');
  const flags = ['--write', path.dirname(file)];
  assertExit(await world.run(flags, ['chmod', '755', file]));
  assertExit(await world.run(flags, ['chmod', 'u+s', file]), 1);
  assert.equal(fs.statSync(file).mode & 0o7777, 0o755);
  assertExit(await world.runBare(['chmod', 'u+s', file]));
  assert.equal(fs.statSync(file).mode & 0o7777, 0o4755);
});

testOnce('only an adjusted filter loads libseccomp', async (t) => {
  const world = new World(t);
  const loadsLibrary = async (flags) => {
    const result = await world.run(flags, ['true'], { env: { LD_DEBUG: 'files' } });
    return /libseccomp/.test(assertExit(result).stderr);
  };
  assert.equal(await loadsLibrary(['--seccomp-deny', 'uname']), true);
  assert.equal(await loadsLibrary([]), false);
});

test('allow and deny adjust the filter, and allowing a risk says so', async (t) => {
  const world = new World(t);
  assert.equal(output(await world.run([], act('uname'))), 'ok');
  assert.equal(output(await world.run(['--seccomp-deny', 'uname'], act('uname'))), 'EPERM');

  const allowed = await world.run(['--seccomp-allow', 'unshare'], act('unshare'));
  assert.equal(output(allowed), 'ok');
  assert.match(allowed.stderr, /^mcpcage: .*allows unshare/m);

  const both = ['--seccomp-deny', 'unshare', '--seccomp-allow', 'unshare'];
  assert.equal(output(await world.run(both, act('unshare'))), 'EPERM');
});

test('a filter that refuses read still lets the server start', async (t) => {
  // Init reads its last order under the filter where it can. Here it is the loader that must fail.
  const result = await new World(t).run(['--seccomp-deny', 'read'], ['true']);
  assert.match(assertExit(result, 127).stderr, /error while loading shared libraries/);
});

testOnce('a bad adjustment is refused, and nothing runs', async (t) => {
  const world = new World(t);
  const profile = world.write('profile.json', '{"defaultAction": "SCMP_ACT_NOTIFY"}');
  for (const [flags, message] of [
    [['--seccomp-allow', 'ptarce'], /not a system call[^]*'ptrace'/],
    [['--seccomp-deny', 'execve'], /refuses execve/],
    [['--seccomp-profile', profile], /profile\.json.*cannot be enforced/],
    [['--seccomp-profile', world.path('missing.json')], /missing\.json/],
  ]) {
    const result = assertExit(await world.run(flags, ['echo', 'ran']), 125);
    assert.match(result.stderr, message);
    assert.equal(result.stdout, '');
  }
});

test('a profile sets the list of calls', async (t) => {
  const world = new World(t);
  const syscalls = [{ names: ['uname'], action: 'SCMP_ACT_ERRNO', errnoRet: 13 }];
  const profile = JSON.stringify({ defaultAction: 'SCMP_ACT_ALLOW', syscalls });
  const flags = ['--seccomp-profile', world.write('profile.json', profile)];
  const result = await world.run(flags, act('uname'));
  assert.equal(output(result), 'EACCES');
  assert.match(result.stderr, /allows every call that it does not name/);
  assert.equal(output(await world.run(flags, act('terminal'))), 'EPERM');
});

testOnce(
  "Podman's own profile works",
  { skip: !fs.existsSync(PODMAN_PROFILE) && `needs ${PODMAN_PROFILE}` },
  async (t) => {
    const world = new World(t);
    const flags = ['--seccomp-profile', PODMAN_PROFILE];
    const result = await world.run(flags, [NODE, fixture('workloads/workload.mjs')]);
    assert.equal(output(result), 'through');
    assert.match(result.stderr, /allows .*unshare/);
    assert.equal(output(await world.run(flags, act('userfaultfd'))), 'EPERM');
  },
);

async function assertWorks(world, command) {
  const result = await world.run(['--net', backend.type === 'landlock' ? 'full' : 'none'], command);
  assert.equal(output(result), 'through');
  assert.equal(withoutGaps(result.stderr), '');
}

test('Node runs under the filter', (t) =>
  assertWorks(new World(t), [NODE, fixture('workloads/workload.mjs')]));

test('Python runs under the filter', { skip: needsTools('python3') }, (t) =>
  assertWorks(new World(t), [tool('python3'), fixture('workloads/workload.py')]),
);

testOnce('Go runs under the filter', { skip: needsTools('go') }, async (t) => {
  const world = new World(t);
  const build = [tool('go'), 'build', '-gcflags=all=-N -l', fixture('workloads/workload.go')];
  // The cache outlives the test, since the standard library takes long to compile.
  const env = {
    CGO_ENABLED: '0',
    GOCACHE: path.join(ROOT, '.cache/go'),
    GOTOOLCHAIN: 'local',
    GOPROXY: 'off',
  };
  assertExit(await world.runBare(build, { env, timeoutMs: 300_000 }));
  await assertWorks(world, [world.path('workload')]);
});

testOnce('Rust runs under the filter', { skip: needsTools('rustc') }, async (t) => {
  const world = new World(t);
  const build = [tool('rustc'), '--edition=2021', fixture('workloads/workload.rs')];
  assertExit(await world.runBare(build, { env: { HOME: process.env.HOME } }));
  await assertWorks(world, [world.path('workload')]);
});
