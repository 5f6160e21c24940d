// What holds for every export. tests/platforms and the guest give the results to the real readers.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test, { describe } from 'node:test';

import {
  assertRefused,
  AWKWARD,
  documents,
  exportText,
  innerConfig,
  innerEntry,
  SERVER,
  tryExport,
  writeConfig,
} from './export/exporting.js';
import { assertExit, World } from './lib/index.js';

for (const target of ['dockerfile', 'compose', 'kubernetes']) {
  describe(target, () => {
    test('a secret is named, and its value is never written', async (t) => {
      const world = new World(t);
      world.write('policy/app.env', 'FROM_FILE=canary-file\n');
      world.write(
        '~/.config/mcpcage/profiles/own.yaml',
        'version: 1\npolicy: {env: {OF_PROFILE: "${PROFILED}", UNSET_HERE: null}}\n',
      );
      const server = {
        profile: 'own',
        env: { PASSED: null, URL: 'db://me:${DB_PASS}@db', API_KEY: 'canary-literal' },
        envFile: 'app.env',
        filesystem: { read: [{ source: '${DATA}/in', target: '/in' }] },
      };
      const flags = ['--env', 'OTHER_TOKEN=canary-flag'];
      const env = {
        PASSED: 'canary-1',
        DB_PASS: 'canary-2',
        DATA: '/canary',
        PROFILED: 'canary-3',
      };

      const result = assertExit(await tryExport(world, target, { a: server }, { flags, env }));
      assert.doesNotMatch(result.stdout + result.stderr, /canary/);
      assert.match(result.stderr, /API_KEY .* supply it as A_API_KEY, or add --not-secret API_KEY/);
      assert.deepEqual(documents(innerConfig(target, result.stdout))[0].defaults.env, {
        TMPDIR: '/tmp',
        OF_PROFILE: '${PROFILED}',
        UNSET_HERE: null,
      });
      assert.deepEqual(innerEntry(target, result.stdout).env, {
        PASSED: null,
        URL: 'db://me:${DB_PASS}@db',
        API_KEY: '${A_API_KEY}',
        OTHER_TOKEN: '${A_OTHER_TOKEN}',
      });

      fs.rmSync(world.path('policy/app.env'));
      assert.equal(await exportText(world, target, { a: server }, { flags }), result.stdout);
    });

    test('text stays text, for the mcpcage in the container too', async (t) => {
      const world = new World(t);
      const env = Object.fromEntries(AWKWARD.map((text, index) => [`V${index}`, text]));
      const args = [...AWKWARD, '${HOME}'];
      const folder = '/data/$HOME "a"\n\u2028RUN false';
      const server = {
        args: [...SERVER.args, ...args],
        env: { ...env, ESCAPED: '$${HOME}' },
        filesystem: { read: [folder] },
      };
      const text = await exportText(world, target, { a: server });
      const entry = innerEntry(target, text);
      assert.deepEqual([entry.args, entry.env], [args, server.env]);
      assert.deepEqual(entry.filesystem.read, [folder]);
      assert.doesNotMatch(text, /^RUN false|[\r\u0085\u2028]/m);

      const inner = world.write('inner.yaml', innerConfig(target, text));
      assertExit(await world.mcpcage(['check', inner]));
    });

    test('a rule that cannot be held is an error that names it, or a comment', async (t) => {
      const world = new World(t);
      const cases = [
        [{ network: { allowedHosts: ['api.example.com'] } }, /network\.allowedHosts.*api\.example/],
        [{ network: { mode: 'none', publish: [3334] } }, /network\.publish/],
        [{ filesystem: { fuse: true } }, /filesystem\.fuse/],
        [{ requiresOAuth: true }, /requiresOAuth/],
        [{ limits: { enforcement: 'kernel' } }, /limits\.enforcement.*limits\.ioRead/],
        [{ user: '0' }, /user.*never root/],
      ];
      for (const [a, rule] of cases) {
        const refusal = await tryExport(world, target, { a });
        assertRefused(refusal, rule);
        assert.match(refusal.stderr, /config\.yaml:1:\d+.*\n.*--allow-weaker/);

        const text = await exportText(world, target, { a }, { flags: ['--allow-weaker'] });
        assert.match(text.replaceAll('\n#   ', ' '), RegExp(`^# WEAKER than ${rule.source}`, 'm'));
      }
    });
  });
}

test('the rest of the policy is restated exactly', async (t) => {
  const world = new World(t);
  const profile = { defaultAction: 'SCMP_ACT_ALLOW' };
  world.write('policy/calls.json', JSON.stringify(profile));
  const kept = {
    limits: { cpus: '0.125', memory: '1537K', ioRead: 'unlimited', openFiles: 77, nice: 0 },
    timeouts: { startup: '1.5s', request: 'unlimited' },
    tools: { allow: [], deny: ['a b', '*'], pin: true },
  };
  const a = { ...kept, profile: 'strict', seccomp: { deny: ['chdir'], profile: 'calls.json' } };
  const text = await exportText(world, 'kubernetes', { a });
  const entry = innerEntry('kubernetes', text);

  assert.deepEqual(entry.limits, { ...kept.limits, pids: 32 });
  assert.deepEqual(entry.timeouts, { ...kept.timeouts, lifetime: '5m' });
  assert.deepEqual(entry.tools, kept.tools);
  assert.deepEqual(entry.seccomp, { deny: ['chdir'], profile: '/etc/mcpcage/seccomp.json' });
  assert.deepEqual([entry.isolation.type, entry.network.mode], ['landlock', 'none']);
  assert.deepEqual(JSON.parse(documents(text)[1].data['seccomp.json']), profile);
});

test('hidden paths follow their grant, and so does what run would hide', async (t) => {
  const world = new World(t);
  const filesystem = {
    read: [{ source: '~/.config', target: '/settings' }, '/srv/private/part', '/srv/open'],
    hide: ['~/.config/diary', '/srv/private', '/elsewhere'],
  };
  const entry = innerEntry('compose', await exportText(world, 'compose', { a: { filesystem } }));

  assert.deepEqual(entry.filesystem.read, ['/settings', '/srv/open']);
  for (const name of ['diary', 'gcloud', 'mcpcage'])
    assert.ok(entry.filesystem.hide.includes(`/settings/${name}`), name);
});

test('start-up files keep their guard, or the export says that they do not', async (t) => {
  const world = new World(t);
  const moved = { source: '~/.local', target: '/settings' };
  const tryWith = (filesystem, flags) =>
    tryExport(world, 'compose', { a: { filesystem } }, { flags });

  assertRefused(await tryWith({ write: [moved] }), /start-up files such as \S+\/.local\/bin/);
  const weaker = assertExit(await tryWith({ write: [moved] }, ['--allow-weaker']));
  assert.match(weaker.stdout, /# WEAKER than filesystem.write/);
  assertExit(await tryWith({ write: ['~/.local'] }));
  assertExit(await tryWith({ read: [moved] }));
  assertExit(await tryWith({ write: [moved], hide: ['~/.local/bin', '~/.local/share'] }));
});

test('the mcpcage inside knows the cap on /tmp', async (t) => {
  const a = { filesystem: { tmpSize: '1G' } };
  const entry = innerEntry('compose', await exportText(new World(t), 'compose', { a }));
  assert.equal(entry.filesystem.tmpSize, '1G');
});

test('with a grant below the home folder, the container has that HOME', async (t) => {
  const world = new World(t);
  const a = { filesystem: { read: ['~/notes'] }, env: { IN: '~/notes/a', OWN: '~/cache' } };
  const text = await exportText(world, 'compose', { a });

  assert.equal(documents(text)[0].services['mcp-a'].environment.HOME, world.home);
  assert.deepEqual(innerEntry('compose', text).env, {
    IN: world.path('~/notes/a'),
    OWN: '/var/lib/mcpcage/store/servers/a/home/cache',
  });
});

test('what has no weaker form is refused, whatever the flag says', async (t) => {
  const world = new World(t);
  const cases = [
    [{ args: [...SERVER.args, '--token', 'canary'] }, /argument 2 looks like a secret/],
    [{ filesystem: { read: ['${DATA}'] } }, /\$\{DATA\} holds a variable[^]*target/],
    [{ filesystem: { read: ['/data'], hide: ['${DATA}/x'] } }, /a variable decides/],
    [{ filesystem: { read: ['/usr'] } }, /would cover the container's own/],
    [{ filesystem: { write: ['~'] } }, /unsafe grant.*home folder/],
    [{ filesystem: { sockets: ['/stand-in/docker.sock'] } }, /unsafe grant/],
    [{ filesystem: { read: ['/a', { source: '/b', target: '/a' }] } }, /both \/a and \/b/],
    [{ env: { A: '${MCPCAGE_TOKEN}' } }, /MCPCAGE_TOKEN cannot be handed/],
    [{ env: { A: 'a'.repeat(40_000).replaceAll('aa', 'a ') } }, /more than the 30 KiB/],
    [{ command: 'ruby', args: ['server.rb'] }, /cannot tell how to install.*\n.*npx/],
    [{ args: ['-y', 'github:some/server'] }, /no version to pin/],
    [{ seccomp: { deny: ['nonsense'] } }, /nonsense/],
  ];
  for (const [a, pattern] of cases) {
    const result = await tryExport(world, 'compose', { a }, { flags: ['--allow-weaker'] });
    assertRefused(result, pattern);
    assert.doesNotMatch(result.stderr, /canary/);
  }
});

test('--not-secret lets a value and arguments through', async (t) => {
  const a = { args: [...SERVER.args, '--sort-key', 'name'], env: { CACHE_KEY: 'v1' } };
  const flags = ['--not-secret', 'args', '--not-secret=CACHE_KEY'];
  const entry = innerEntry('compose', await exportText(new World(t), 'compose', { a }, { flags }));
  assert.deepEqual([entry.args, entry.env], [['--sort-key', 'name'], a.env]);
});

test('made-up names never join two servers', async (t) => {
  const world = new World(t);
  const apart = documents(await exportText(world, 'compose', { a_b: {}, 'a.b': {}, 'a-b': {} }));
  const [first, ...others] = Object.keys(apart[0].services);
  assert.equal(others.length, 2);

  const twins = { a_b: {}, [first.slice('mcp-'.length)]: {} };
  assertRefused(await tryExport(world, 'compose', twins), /would both use the name mcp-a-b-/);
  const sharers = { a: { env: { B_KEY: 'one' } }, 'a-b': { env: { KEY: 'two' } } };
  assertRefused(await tryExport(world, 'compose', sharers), /would both use the name A_B_KEY/);
});

test('flags apply to each named server, and MCP_* variables to none', async (t) => {
  const options = { flags: ['c', '--pids', '7', 'a'], env: { MCP_MEMORY_MAX_MB: '77' } };
  const result = await tryExport(new World(t), 'compose', { a: {}, b: {}, c: {} }, options);
  const { services } = documents(assertExit(result).stdout)[0];

  assert.deepEqual(Object.keys(services), ['mcp-c', 'mcp-a']);
  for (const { deploy } of Object.values(services))
    assert.deepEqual(deploy.resources.limits, { cpus: '0.5', memory: '512m', pids: 7 });
  assert.match(result.stderr, /MCP_MEMORY_MAX_MB is not exported; write limits\.memory/);
});

test('--output writes all or nothing', async (t) => {
  const world = new World(t);
  const good = { a: {} };
  const bad = { a: {}, b: { filesystem: { fuse: true } } };
  const to = (file) => ({ flags: ['--output', file] });

  assertRefused(await tryExport(world, 'compose', bad, to('out/new')), /nothing was exported/);
  assert.ok(!world.exists('out'));
  world.write('out/old', 'old', 0o640);
  assertRefused(await tryExport(world, 'compose', bad, to('out/old')), /fuse/);
  assert.equal(world.read('out/old'), 'old');
  assertRefused(await tryExport(world, 'compose', good, to('out')), /not a regular file/);
  assertRefused(await tryExport(world, 'compose', good, to('policy/config.yaml')), /config file/);

  for (const file of ['out/new', 'out/old']) {
    assert.equal(await exportText(world, 'compose', good, to(file)), '');
    assert.equal(world.read(file), await exportText(world, 'compose', good));
  }
  assert.deepEqual(fs.readdirSync(world.path('out')), ['new', 'old']);
  assert.equal(fs.statSync(world.path('out/old')).mode & 0o777, 0o640);
  assert.ok(!world.exists('store'));
});

test('wrong usage names the cause and the mend', async (t) => {
  const world = new World(t);
  const env = { MCPCAGE_CONFIG: writeConfig(world, { one: {}, two: {} }) };
  const cases = [
    [[], /must say what to export\n.*dockerfile, compose/, 2],
    [['kubernets'], /did you mean 'kubernetes'/, 2],
    [['compose', '--allow-weakr'], /did you mean '--allow-weaker'/, 2],
    [['compose', '--output'], /--output needs a value/, 2],
    [['compose', '--registry', 'https://x'], /--registry takes a name/, 2],
    [['compose', '--tag', 'a\nb'], /--tag takes/, 2],
    [['compose', '--env', 'TOKEN', 'canary'], /write --env NAME=VALUE/, 2],
    [['compose', 'one', '--', 'npx', 'x'], /beside a command/, 2],
    [['dockerfile'], /holds one server\n.*one, two/, 2],
    [['dockerfile', 'one', 'two'], /takes one server/, 2],
    [['compose', 'onee'], /no server 'onee'\n.*'one'/, 1],
    [['compose', '--config', world.write('empty', 'version: 1')], /no server to export/, 1],
    [['compose', '--config', world.write('broken', 'version: 1\nserver:')], /broken:2:1/, 1],
  ];
  for (const [args, pattern, code] of cases)
    assertRefused(await world.mcpcage(['export', ...args], { env }), pattern, code);
});

test('seccomp gives the filter of the defaults, or of a server', async (t) => {
  const world = new World(t);
  const servers = { a: { seccomp: { deny: ['chdir'] } } };
  const allowed = async (flags) => {
    const profile = JSON.parse(await exportText(world, 'seccomp', servers, { flags }));
    assert.equal(profile.defaultAction, 'SCMP_ACT_ERRNO');
    const rules = profile.syscalls.filter(({ action }) => action === 'SCMP_ACT_ALLOW');
    return ['chdir', 'mount', 'ptrace'].filter((call) => rules.some((r) => r.names.includes(call)));
  };
  assert.deepEqual(await allowed([]), ['chdir']);
  assert.deepEqual(await allowed(['a', '--seccomp-allow', 'ptrace']), ['ptrace']);
});
