// doctor on this host, and on stand-ins for hosts that lack something.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import {
  assertExit,
  BUILD,
  IS_ROOT,
  MCPCAGE,
  needsLandlock,
  needsPrivateMounts,
  needsUnshare,
  tool,
  withPrivateMounts,
  World,
} from './lib/index.js';

const NO_USER_NAMESPACES = 'echo "bwrap: setting up uid map: Permission denied" >&2; exit 1';

/** A world whose PATH has only what the test puts there, so that no real engine is asked. */
function bareWorld(t, ...programs) {
  const world = new World(t);
  world.env.PATH = world.mkdir('bin');
  for (const name of programs) world.symlink(`bin/${name}`, tool(name));
  return world;
}

async function doctor(world, code, { flags = [], via, ...options } = {}) {
  const command = [MCPCAGE, 'doctor', '--json', ...flags];
  // What `via` runs needs the system's PATH.
  const result = await (via
    ? world.runBare(['env', `PATH=${world.env.PATH}`, ...command], {
        ...options,
        via,
        env: { ...options.env, PATH: '/usr/bin:/bin:/usr/sbin:/sbin' },
      })
    : world.runBare(command, options));
  assert.equal(result.code, code, result.stderr + result.stdout.replaceAll('},', '},\n'));
  const report = JSON.parse(result.stdout);

  assert.equal(report.ok, code === 0);
  assert.deepEqual(fs.readdirSync(world.tmp), []);
  for (const check of report.checks) {
    if (/gap|problem/.test(check.status)) assert.ok(check.mend, `no mend: ${check.summary}`);
    if (check.command) assertExit(await world.runBare(['/bin/sh', '-nc', check.command]));
  }
  return { ...Object.fromEntries(report.checks.map((check) => [check.id, check])), report };
}

// Where a test breaks bubblewrap, Landlock is what keeps the exit code at 0.
describe('doctor', { concurrency: 2, skip: needsLandlock() }, () => {
  const skip = needsPrivateMounts();

  test('starts each back end, changes nothing, and exits with 0 despite gaps', async (t) => {
    const world = bareWorld(t, 'bwrap', 'npm');
    const found = await doctor(world, 0, { env: { MCP_MEMORY_MAX_MB: '1' } });

    assert.equal(found.report.isolation, 'bubblewrap');
    for (const id of ['bubblewrap', 'host-rules', 'user-namespaces', 'seccomp', 'store', 'npm']) {
      assert.equal(found[id].status, 'ok', id);
    }
    for (const id of ['firejail', 'uv', 'pnpm', 'podman'])
      assert.equal(found[id].status, 'gap', id);
    assert.equal(found.container.status, 'untried');
    assert.deepEqual(fs.readdirSync(world.home), []);
    assert.ok(!world.exists('store'));

    const { policy, sandbox } = await world.explain([], ['/bin/true']);
    for (const [limit, means] of Object.entries(found.cgroups.limits)) {
      assert.equal(means, policy.find(({ key }) => key === `limits.${limit}`).enforcedBy, limit);
    }
    assert.equal(found.cgroups.limits.openFiles, 'rlimit');
    if (sandbox.landlockAbi) assert.equal(found['landlock-abi'].abi, sandbox.landlockAbi);

    const { stdout } = assertExit(await world.mcpcage(['doctor']));
    assert.match(stdout, /\n {2}ok +bubblewrap +it started a program\n/);
    assert.match(stdout, /\nServers run confined, under bubblewrap/);
  });

  test('gives the very mend that run gives, and names the fallback', async (t) => {
    const world = bareWorld(t);
    world.script('bin/bwrap', NO_USER_NAMESPACES);
    const found = await doctor(world, 0);
    const refusal = assertExit(await world.run(['--fallback', 'none'], ['/bin/true']), 125).stderr;

    assert.equal(found.report.isolation, 'landlock');
    assert.match(found.run.summary, /falls back to landlock/);
    assert.match(found.bubblewrap.summary, /setting up uid map/);
    assert.match(found.bubblewrap.command, /apparmor_parser -r \/etc\/apparmor.d\//);
    assert.ok(refusal.includes(found.bubblewrap.mend), refusal);
  });

  test('exits with 1 where run would refuse, or confine nothing', async (t) => {
    const world = bareWorld(t);
    const alone = await doctor(world, 1, { env: { MCP_ISOLATION_FALLBACK: 'none' } });
    assert.equal(alone.report.isolation, null);
    assert.match(alone.run.mend, /--isolation landlock/);
    assert.match(alone.bubblewrap.mend, /install bubblewrap/);

    const config = world.write('off.yaml', 'version: 1\ndefaults:\n  applySandboxing: false\n');
    const off = await doctor(world, 1, { flags: ['--config', config] });
    assert.match(off.run.summary, /without a sandbox/);
    assert.match(off.run.mend, /off\.yaml:3/);
  });

  test('exits with 1 where no back end works', async (t) => {
    const world = bareWorld(t, 'bwrap');
    // One sandbox does not start inside another, and this one has no Landlock either.
    const flags = ['--read', BUILD, '--seccomp-deny', 'landlock_create_ruleset', '--nice', '0'];
    const lifted = ['--cpus', 'unlimited', '--memory', 'unlimited', '--env', 'PATH=/nowhere'];
    const quiet = ['--env', 'ASAN_OPTIONS=detect_leaks=0'];
    const result = await world.run([...flags, ...lifted, ...quiet], [MCPCAGE, 'doctor']);

    assertExit(result, 1);
    assert.match(result.stdout, /PROBLEM +run +no back end works/);
    assert.match(result.stdout, /gap +user-namespaces .*\n[^]*RestrictNamespaces/);
    assert.match(
      result.stdout,
      /Landlock is not available\n.*\n +the seccomp profile around mcpcage/,
    );
    assert.match(result.stdout, /gap +landlock +.*cannot /, 'a warning is taken for the cause');
  });

  test('reports a broken config file, and looks at the host all the same', async (t) => {
    const world = bareWorld(t, 'bwrap');
    const env = { MCPCAGE_CONFIG: world.write('broken.yaml', 'version: 1\ndefualts: {}\n') };
    const found = await doctor(world, 1, { env });

    assert.match(found.config.summary, /broken\.yaml:2/);
    assert.match(found.config.mend, /defaults/);
    assert.equal(found.bubblewrap.status, 'ok');
    assert.ok(found.store.summary.includes(world.store));
  });

  const DISTRIBUTIONS = {
    'ID=debian': 'apt install firejail',
    'ID=pop\nID_LIKE="ubuntu debian"': 'apt install firejail',
    'ID=fedora': 'dnf install firejail',
    'ID="rocky"\nID_LIKE="rhel centos fedora"': 'dnf install epel-release && dnf install firejail',
    'ID=arch': 'pacman -S firejail',
  };

  test("each distribution gets its own package manager's command", { skip }, async (t) => {
    const world = bareWorld(t, 'bwrap');
    for (const [release, command] of Object.entries(DISTRIBUTIONS)) {
      const file = world.write('os-release', `PRETTY_NAME="Odd \x1b[2J"\n${release}\n`);
      const via = withPrivateMounts(`mount --bind ${file} /etc/os-release`);
      const found = await doctor(world, 0, { via });

      assert.equal(found.firejail.command, command);
      assert.equal(found.report.host.name, 'Odd \x1b[2J');
    }
  });

  test('names the sysctl that forbids namespaces', { skip: needsUnshare('-r') }, async (t) => {
    const world = bareWorld(t, 'bwrap');
    // Each user namespace has a copy of its own, so the host's stays as it is.
    const script = 'echo 0 >/proc/sys/user/max_user_namespaces; exec "$@"';
    const found = await doctor(world, 0, { via: ['unshare', '-r', 'sh', '-ec', script, 'sh'] });

    for (const id of ['bubblewrap', 'user-namespaces']) {
      assert.match(found[id].command, /sysctl -w user\.max_user_namespaces=15000/, id);
    }
  });

  test('notices a masked /proc', { skip }, async (t) => {
    const world = bareWorld(t, 'bwrap');
    const found = await doctor(world, 0, {
      via: withPrivateMounts('mount --bind /dev/null /proc/uptime'),
    });

    for (const id of ['bubblewrap', 'user-namespaces']) {
      assert.match(found[id].mend, /parts of \/proc are masked/, id);
    }
  });

  test("notices AppArmor's restriction, and names our profile", { skip }, async (t) => {
    const world = bareWorld(t);
    world.script('bin/bwrap', NO_USER_NAMESPACES);
    world.write('kernel/apparmor_restrict_unprivileged_userns', '1\n');
    const via = withPrivateMounts(`mount --bind kernel /proc/sys/kernel
      if [ -d /etc/apparmor.d ]; then mount -t tmpfs none /etc/apparmor.d; fi`);
    const found = await doctor(world, 0, { via });

    assert.equal(found.apparmor.status, 'gap');
    const profile = /^install -m 644 (\S+) \/etc\/apparmor\.d\/ /.exec(found.bubblewrap.command)[1];
    assert.match(fs.readFileSync(profile, 'utf8'), /^profile bwrap \/usr\/bin\/bwrap/m);
  });

  test("its command closes a store that is open to others, whatever the path's name", async (t) => {
    const world = bareWorld(t, 'bwrap');
    const store = world.mkdir("it's my $tore");
    const flags = ['--store', store];
    fs.chmodSync(store, 0o777);
    const { command, summary } = (await doctor(world, 0, { flags }))['store-mode'];

    assert.match(summary, /777 lets other users change it/);
    assertExit(await world.runBare(['/bin/sh', '-c', command], { env: { PATH: '/usr/bin:/bin' } }));
    assert.equal((await doctor(world, 0, { flags }))['store-mode'].status, 'ok');
  });

  test('a store that run cannot use is a problem', async (t) => {
    const world = bareWorld(t, 'bwrap');
    const belowFile = await doctor(world, 1, {
      flags: ['--store', `${world.write('file')}/store`],
    });
    assert.match(belowFile.store.summary, /file is not a folder/);

    if (IS_ROOT) fs.chownSync(world.mkdir('store'), 4321, 4321);
    else fs.chmodSync(world.mkdir('store'), 0o500);
    assert.match((await doctor(world, 1)).store.summary, IS_ROOT ? /user 4321/ : /denied/);
    assertExit(await world.run([], ['/bin/true']), 125);
  });

  test("looks at the store's disk", { skip }, async (t) => {
    const world = bareWorld(t, 'bwrap');
    const on = (options, more = '') => ({
      via: withPrivateMounts(`mount -t tmpfs -o ${options} none ${world.mkdir('store')}; ${more}`),
    });
    const small = await doctor(world, 0, on('noexec,size=8M,mode=700'));
    assert.match(small['store-exec'].summary, /noexec/);
    assert.match(small['store-space'].summary, /^8M free, which/);

    const full = await doctor(world, 1, on('size=4k', 'echo >store/filler'));
    assert.equal(full['store-space'].status, 'problem');
    assert.match((await doctor(world, 1, on('ro'))).store.summary, /Read-only/);
  });

  test('tells a daemon that answers from one that refuses, and escapes what it says', async (t) => {
    const world = bareWorld(t, 'bwrap');
    world.script('bin/docker', 'echo 27.1.0');
    assert.match((await doctor(world, 0)).docker.summary, /answers, version 27\.1\.0/);

    world.script('bin/docker', 'printf "\\033[2Jpermission denied\\n" >&2; exit 1');
    const { stdout } = assertExit(await world.mcpcage(['doctor']));
    assert.match(stdout, /gap +docker +\\x1b\[2Jpermission denied\n +use Podman/);
  });

  test('does not run a program that a server could have planted', async (t) => {
    const world = bareWorld(t, 'bwrap');
    const programs = ['docker', 'bwrap'];
    for (const name of programs) world.script(`planted/${name}`, `echo >${world.path(name)}`);
    const env = { PATH: `${world.path('planted')}:${world.env.PATH}` };

    await doctor(world, 0, { env });
    for (const name of programs) fs.rmSync(world.path(name)); // The control: each has run.
    assertExit(await world.run(['--write', world.path('planted')], ['/bin/true']));
    assert.equal((await doctor(world, 0, { env })).bubblewrap.status, 'ok');
    for (const name of programs) assert.ok(!world.exists(name), name);
  });
});
