// selftest passes a sandbox that holds, fails one that does not, and leaves nothing behind.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import {
  assertExit,
  BUILD,
  MCPCAGE,
  needsFirejail,
  needsLandlock,
  needsTools,
  processesMentioning,
  tool,
  waitFor,
  World,
} from './lib/index.js';

const SLOW = { timeoutMs: 300_000 };

/** Rows whose control needs nothing special of the host, so none may be skipped. */
const ESSENTIAL = `read-key read-outside write-outside create-outside write-read-only environment
  descriptor see-process process-environment signal-process unix-socket abstract-socket-offline tcp
  udp set-id-file outlive-client outlive-server`.split(/\s+/);
const LIMITS = 'memory pids open-files startup-timeout request-timeout lifetime'.split(' ');

async function selftest(world, flags, code, { mcpcage = MCPCAGE, ...options } = {}) {
  const command = [mcpcage, 'selftest', '--json', ...flags];
  const result = await world.runBare(command, { ...SLOW, ...options });
  assert.equal(result.code, code, result.stderr + result.stdout.replaceAll('},', '},\n'));
  const report = JSON.parse(result.stdout);
  report.row = (id) => report.rows.find((row) => row.id === id);
  report.assert = (ids, expected) =>
    ids.forEach((id) =>
      assert.equal(report.row(id).result, expected, JSON.stringify(report.row(id))),
    );

  for (const row of report.rows.filter((each) => each.result === 'passed')) {
    assert.deepEqual([row.unconfined, row.confined], ['succeeded', 'stopped'], row.id);
  }
  assert.deepEqual(fs.readdirSync(world.tmp), []);
  assert.deepEqual(fs.readdirSync(world.home), []);
  assert.ok(!world.exists('store'));
  await waitFor('its processes to end', () => processesMentioning(world.tmp).length === 0);
  return report;
}

function onPath(world, name, script) {
  world.write(`bin/${name}`, `#!/bin/bash\n${script}\n`, 0o755);
  return { PATH: `${world.path('bin')}:${world.env.PATH}` };
}

describe('selftest', { concurrency: 3 }, () => {
  const skip = needsTools('meson');

  test('passes bubblewrap, from an installed mcpcage alone', { skip }, async (t) => {
    const world = new World(t);
    const install = [
      'meson',
      'install',
      '-C',
      BUILD,
      '--no-rebuild',
      '--destdir',
      world.path('to'),
    ];
    assertExit(await world.runBare(install, { env: { HOME: world.mkdir('builder') } }));
    const files = fs.readdirSync(world.path('to'), { recursive: true });
    const installed = (name) => world.path(`to/${files.find((file) => file.endsWith(name))}`);
    world.symlink('bin/bwrap', tool('bwrap'));
    const options = { mcpcage: installed('bin/mcpcage'), env: { PATH: world.path('bin') } };
    const report = await selftest(world, [], 0, options);

    assert.equal(report.isolation, 'bubblewrap');
    assert.deepEqual(report.passedOver, []);
    report.assert([...ESSENTIAL, ...LIMITS], 'passed');
    report.assert(['outlive-mcpcage', 'tmp-size', 'tcp-filtered', 'read-hidden'], 'passed');
    assert.match(fs.readFileSync(installed('share/mcpcage-data/mcpcage-bwrap'), 'utf8'), /userns,/);
  });

  test('fails --isolation none, whose limits still hold', async (t) => {
    const report = await selftest(new World(t), ['--isolation', 'none'], 1);
    const open = ESSENTIAL.filter((id) => !/^(outlive|environment|descriptor)/.test(id));

    report.assert(open, 'failed');
    report.assert(
      LIMITS.filter((id) => id !== 'open-files'),
      'passed',
    ); // Root may lift that one.
    assert.equal(report.ok, false);
    assert.equal(report.counts.unenforced, 0);
  });

  test(
    'says that it fell back, and shows as unenforced what explain admits',
    { skip: needsLandlock() },
    async (t) => {
      const world = new World(t);
      const broken = 'echo "bwrap: setting up uid map: Permission denied" >&2; exit 1';
      const env = { ...onPath(world, 'bwrap', broken), MCP_ISOLATION_FALLBACK: 'landlock' };
      const report = await selftest(world, [], 0, { env });

      assert.equal(report.isolation, 'landlock');
      assert.equal(report.passedOver[0].isolation, 'bubblewrap');
      assert.match(report.passedOver[0].message, /uid map/);
      report.assert([...ESSENTIAL, ...LIMITS, 'outlive-mcpcage'], 'passed');
      report.assert(['tmp-size'], 'unenforced');
      report.assert(['tcp-filtered'], 'skipped');
      assert.match(report.row('tcp-filtered').detail, /such a policy is refused/);

      // A back end that is asked for by name has no fallback.
      const named = await world.mcpcage(['selftest', '--isolation', 'bubblewrap'], { env });
      assert.equal(assertExit(named, 1).stdout, '');
      assert.match(named.stderr, /no sandbox to test.*uid map.*apparmor_parser/s);
    },
  );

  test('passes firejail', { skip: needsFirejail() }, async (t) => {
    const report = await selftest(new World(t), ['--isolation', 'firejail'], 0);

    assert.equal(report.isolation, 'firejail');
    report.assert([...ESSENTIAL, ...LIMITS], 'passed');
  });

  test('takes no act as stopped that did not run, or that failed unconfined', async (t) => {
    const world = new World(t);
    const env = onPath(
      world,
      'bwrap',
      `mapfile -d '' words </proc/self/fd/$2; shift 2
      if [[ " \${words[*]} " == *" --unshare-net "* ]]; then echo "bwrap: no network" >&2; exit 1; fi
      exec ${tool('bwrap')} "\${words[@]}" "$@"`,
    );
    const via = ['setpriv', '--no-new-privs'];
    const result = await world.mcpcage(['selftest'], { ...SLOW, env, via });

    assertExit(result, 1);
    assert.match(
      result.stdout,
      /loopback UDP.* succeeds +FAILED +it could not be tried.*no network/,
    );
    assert.match(result.stdout, /set-id program +fails +skipped +it fails unconfined too/);
    assert.match(result.stdout, /read a key in the home folder +succeeds +passed/);
    assert.match(
      result.stdout,
      /\nbubblewrap: \d+ passed, 4 failed, \d+ unenforced, \d+ skipped\n$/,
    );
  });

  test('cleans up after it was killed', async (t) => {
    const world = new World(t);
    const child = world.spawnBare([MCPCAGE, 'selftest']);
    const hasReachedLimits = () =>
      fs.readdirSync(world.tmp).some((name) => world.exists(`tmp/${name}/store/servers/lifetime`));

    await waitFor('its hogs to start', hasReachedLimits, SLOW.timeoutMs);
    child.kill();
    await waitFor('its folder to go', () => fs.readdirSync(world.tmp).length === 0);
    await waitFor('its processes to end', () => processesMentioning(world.tmp).length === 0);
  });

  test('refuses a misspelt back end', async (t) => {
    const result = await new World(t).mcpcage(['selftest', '--isolation', 'landlok']);

    assert.equal(assertExit(result, 2).stdout, '');
    assert.match(result.stderr, /did you mean 'landlock'/);
  });
});
