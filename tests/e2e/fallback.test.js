// Going from one back end to the next, and running with none.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import net from 'node:net';
import test from 'node:test';

import {
  assertExit,
  fixture,
  listen,
  needsFirejail,
  needsLandlock,
  needsPrivateMounts,
  needsRoot,
  olderLandlock,
  processesMentioning,
  tool,
  withPrivateMounts,
  World,
} from './lib/index.js';

const NO_NAMESPACES = 'echo "bwrap: setting up uid map: Permission denied" >&2; exit 1';
const ONLY_EXECUTES = 'while [ "${1#-}" != "$1" ]; do shift; done; exec "$@"';
const NO_LANDLOCK = olderLandlock(0);
const skip = needsLandlock();

/** A host with stand-ins first on PATH, and a server that counts its starts and reads a secret. */
function host(t, programs = {}) {
  const world = new World(t);
  const secret = world.write('~/secret', 'the secret');
  const out = world.mkdir('out');
  const command = ['sh', '-c', `echo >> ${out}/starts; cat ${secret} || echo confined`];
  const PATH = `${world.mkdir('bin')}:${world.env.PATH}`;
  for (const [name, script] of Object.entries(programs)) {
    world.script(`bin/${name}`, `echo ${name} >> ${world.path('tried')}\n${script}`);
  }
  const lines = (name) => (world.exists(name) ? world.read(name).split('\n').slice(0, -1) : []);
  const withPath = ({ env, ...options } = {}) => ({ ...options, env: { PATH, ...env } });

  return {
    world,
    run: (flags, options) =>
      world.run(['--name', 's', '--write', out, ...flags], command, withPath(options)),
    explain: (flags, options) => world.explain(flags, command, withPath(options)),
    starts: () => lines('out/starts').length,
    tried: () => lines('tried'),
    events: (name) => world.log('s').filter(({ event }) => event === name),
  };
}

test('where namespaces are forbidden, it falls back and names the mend', { skip }, async (t) => {
  const { run, explain, starts, events } = host(t, { bwrap: NO_NAMESPACES });
  const flags = ['--fallback', 'landlock'];
  const { stdout, stderr } = assertExit(await run(flags));

  assert.equal(stdout, 'confined\n');
  assert.equal(starts(), 1);
  assert.match(stderr, /falling back to landlock, since bubblewrap cannot be used: .*uid map/);
  assert.match(stderr, /AppArmor/);
  assert.match(stderr, /under landlock, .*host's name/);
  assert.deepEqual(
    events('fallback').map(({ failed, isolation }) => [failed, isolation]),
    [['bubblewrap', 'landlock']],
  );
  assert.equal(events('start')[0].isolation, 'landlock');

  const { sandbox, warnings, policy } = await explain(flags);
  assert.equal(sandbox.isolation, 'landlock');
  assert.match(warnings.join('\n'), /bubblewrap cannot be used/);
  assert.deepEqual(Object.keys(sandbox.unenforced), [
    'metadata',
    'tmpSize',
    'hostname',
    'identity',
  ]);
  assert.equal(policy.find(({ key }) => key === 'hostname').enforcedBy, 'none');
});

test('the default order has firejail next', { skip: needsFirejail() }, async (t) => {
  const { run, events } = host(t, { bwrap: NO_NAMESPACES });

  assert.equal(assertExit(await run([])).stdout, 'confined\n');
  assert.equal(events('start')[0].isolation, 'firejail');
});

test(
  'with /proc masked as in a container, landlock works',
  { skip: skip || needsRoot() || needsPrivateMounts() },
  async (t) => {
    const { run, events } = host(t);
    const via = withPrivateMounts('mount --bind /dev/null /proc/uptime');
    const { stdout, stderr } = assertExit(await run(['--fallback', 'landlock'], { via }));

    assert.equal(stdout, 'confined\n');
    assert.match(stderr, /bubblewrap cannot be used: .*proc[^]*masked/);
    assert.equal(events('start')[0].isolation, 'landlock');
  },
);

test(
  'a temporary folder that the host has capped earns no warning',
  { skip: skip || needsPrivateMounts() },
  async (t) => {
    const { world, run } = host(t);
    const folder = world.mkdir('capped');
    const via = withPrivateMounts(`mount -t tmpfs -o size=2m tmpfs ${folder}`);
    const flags = ['--isolation', 'landlock', '--write', folder, '--env', `TMPDIR=${folder}`];
    const warnings = async (cap) =>
      assertExit(await run([...flags, '--tmp-size', cap], { via })).stderr;

    assert.match(await warnings('1M'), /not capped/);
    assert.doesNotMatch(await warnings('2M'), /not capped/);
  },
);

test("under a container's system call filter, landlock works", { skip }, async (t) => {
  const { run, events } = host(t);
  const { stdout, stderr } = assertExit(await run([], { via: [fixture('no_namespaces')] }));

  assert.equal(stdout, 'confined\n');
  assert.match(stderr, /bubblewrap cannot be used: .*namespace/);
  assert.doesNotMatch(stderr, /firejail/);
  assert.deepEqual(
    events('fallback').map(({ failed }) => failed),
    ['bubblewrap', 'firejail'],
  );
  assert.equal(events('start')[0].isolation, 'landlock');
});

test('a firejail that only executes its command is caught from inside', { skip }, async (t) => {
  const { run, explain, starts, tried } = host(t, { firejail: ONLY_EXECUTES });
  const flags = ['--isolation', 'firejail', '--fallback'];
  const refused = assertExit(await run([...flags, 'none']), 125);

  assert.match(refused.stderr, /check from inside: it shares the host's/);
  assert.deepEqual([refused.stdout, starts(), tried()], ['', 0, ['firejail']]);
  assert.equal(assertExit(await run([...flags, 'landlock'])).stdout, 'confined\n');
  assert.equal(starts(), 1);
  assert.equal((await explain([...flags, 'landlock'])).sandbox.isolation, 'landlock');
});

test(
  'firejail reads no profile, and is told no path or value',
  { skip: needsFirejail() },
  async (t) => {
    const { world, run } = host(t, {
      firejail: `echo "$@" $(env) > "\${0%/*}/told"; exec ${tool('firejail')} "$@"`,
    });
    const flags = ['--isolation', 'firejail', '--fallback', 'none', '--env', 'KEY=hush'];

    assert.equal(assertExit(await run(flags)).stdout, 'confined\n');
    assert.match(world.read('bin/told'), /--noprofile/);
    assert.doesNotMatch(world.read('bin/told'), /hush|secret|\/out/);

    const result = await world.run(
      [...flags, '--hostname', 'notes'],
      ['sh', '-c', 'uname -n; id -G'],
    );
    assert.equal(assertExit(result).stdout, `notes\n${process.getgid()}\n`);
  },
);

test('with no back end left, each gives its reason and nothing runs', async (t) => {
  const { run, starts, events } = host(t, { bwrap: NO_NAMESPACES, firejail: ONLY_EXECUTES });

  for (const flags of [[], ['--fallback', 'firejail,landlock,none']]) {
    const { stdout, stderr } = assertExit(await run(flags, { env: NO_LANDLOCK }), 125);
    assert.match(
      stderr,
      /\[bubblewrap\] .*uid map.*\[firejail\] .*Landlock.*\[landlock\] .*Landlock/,
    );
    assert.match(stderr, /AppArmor/);
    assert.deepEqual([stdout, starts()], ['', 0]);
  }
  assert.equal(events('refused').length, 2);
});

test('a back end that cannot enforce the policy is not used', { skip }, async (t) => {
  const { world, run, starts, events } = host(t);
  const read = [{ source: world.mkdir('data'), target: '/data' }];
  const config = world.write(
    'c.json',
    JSON.stringify({ version: 1, defaults: { filesystem: { read } } }),
  );
  const landlock = ['--isolation', 'landlock', '--fallback'];

  for (const [flags, reason] of [
    [['--allow-host', 'allowed.test'], /cannot enforce host rules/],
    [['--net', 'none', '--publish', '8080'], /cannot publish a port/],
    [['--net', 'none', '--cap-add', 'NET_BIND_SERVICE'], /cannot add a capability/],
    [['--config', config], /cannot show .*data at another path/],
  ]) {
    assert.match(assertExit(await run([...landlock, 'firejail', ...flags]), 125).stderr, reason);
  }
  assert.equal(starts(), 0);
  assertExit(await run([...landlock, 'bubblewrap', '--config', config]));
  assert.equal(events('start')[0].isolation, 'bubblewrap');
});

test('a start that works, a fault in the policy and a failing server try nothing else', async (t) => {
  const { world, run, tried } = host(t, {
    bwrap: `exec ${tool('bwrap')} "$@"`,
    firejail: 'exit 1',
  });
  const env = { PATH: `${world.path('bin')}:${world.env.PATH}` };

  assert.doesNotMatch(assertExit(await run([])).stderr, /mcpcage:/);
  assert.deepEqual(tried(), ['bwrap']);
  assert.doesNotMatch(assertExit(await run(['--read', 'absent']), 125).stderr, /back/);
  assertExit(await world.run([], ['sh', '-c', 'exit 125'], { env }), 125);
  assert.deepEqual(tried(), ['bwrap', 'bwrap']);
});

test('a misspelt type or fallback is an error with the nearest spelling', async (t) => {
  const { run, starts } = host(t);

  for (const [flags, env, nearest] of [
    [['--isolation', 'nome'], {}, 'none'],
    [['--fallback', 'firejail,landlok'], {}, 'landlock'],
    [[], { MCP_ISOLATION_TYPE: 'bublewrap' }, 'bubblewrap'],
    [[], { MCP_ISOLATION_FALLBACK: 'firejial' }, 'firejail'],
  ]) {
    const { stderr } = assertExit(await run(flags, { env }), 125);
    assert.ok(stderr.includes(`did you mean '${nearest}'?`), stderr);
  }
  assert.equal(starts(), 0);
});

test('isolation none confines nothing, and says so at each start', async (t) => {
  const { world, run, explain, events } = host(t);
  const config = [
    '--config',
    world.write('c.yaml', 'version: 1\ndefaults: {applySandboxing: false}'),
  ];
  const none = ['--isolation', 'none', '--net', 'none'];

  for (const flags of [none, config]) {
    const { stdout, stderr } = assertExit(await run(flags));
    assert.equal(stdout, 'the secret');
    assert.match(stderr, /UNCONFINED.*files, network/);
  }
  assert.equal(events('unsafe').length, 2);
  assert.equal(events('start')[1].isolation, 'none');
  assert.equal(
    assertExit(await run([...config, '--isolation', 'bubblewrap'])).stdout,
    'confined\n',
  );
  assert.equal(
    await world.probe(none, ['connect', '127.0.0.1', await listen(world, net.createServer())]),
    'ok',
  );

  const { policy } = await explain(none);
  const enforcer = (name) => policy.find(({ key }) => key === name).enforcedBy;
  assert.deepEqual(['filesystem.write', 'network.mode', 'timeouts.request'].map(enforcer), [
    'none',
    'none',
    'supervisor',
  ]);
  assert.ok(!fs.existsSync(`${world.store}/tmp`));
});

test('under isolation none, limits and timeouts hold, and the tree is ended', async (t) => {
  const world = new World(t);
  const none = ['--isolation', 'none'];

  for (const enforcement of ['best', 'watchdog']) {
    const flags = [...none, '--enforcement', enforcement, '--memory', '48M'];
    const result = await world.run(flags, [fixture('hog'), 'heap', '96', '60']);
    assert.match(assertExit(result, 137).stderr, /limits\.memory is 48M/);
  }

  const script = 'trap "" TERM; (setsid sh -c "sleep 50; :" "$0" &); sleep 50';
  assertExit(
    await world.run([...none, '--timeout', '300ms'], ['sh', '-c', script, world.root]),
    124,
  );
  assert.deepEqual(processesMentioning(world.root), []);
});
