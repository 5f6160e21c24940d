// What `scripts/test cross` checks of build-aarch64, beside its unit tests.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';

import { assertExit, BUILD, ROOT, World } from '../e2e/lib/index.js';
import { assertComplete, makePackages, SLOW } from './lib/installed.js';

const CROSS_BUILD = `${ROOT}/build-aarch64`;
const QEMU = [`${ROOT}/.cache/qemu-aarch64`, '-L', process.env.MCPCAGE_SYSROOT];
const AUDIT_ARCH = { arm64: '0xc00000b7', x64: '0xc000003e' };
const EM_AARCH64 = 183;

test('each build has the seccomp filter of its own processor', () => {
  const processors = (build) => {
    const filter = fs.readFileSync(`${build}/src/plan/seccomp/seccomp_compiled.h`, 'utf8');
    return Object.keys(AUDIT_ARCH).filter((name) => filter.includes(AUDIT_ARCH[name]));
  };
  assert.deepEqual(processors(CROSS_BUILD), ['arm64']);
  assert.deepEqual(processors(BUILD), [process.arch]);
});

test('the packages', async (t) => {
  const world = new World(t);
  const sh = async (...command) => assertExit(await world.runBare(command, SLOW)).stdout;
  const [deb, tarball] = await makePackages(world, '--arch', 'aarch64', 'deb', 'tarball');
  await sh('dpkg-deb', '--extract', deb, world.path('deb'));
  await sh('tar', '-xzf', tarball, '--strip-components=1', '-C', world.mkdir('tarball'));

  for (const name of ['deb/usr', 'tarball']) {
    await t.test(`${name} holds aarch64 programs, which explain a policy`, async () => {
      const prefix = world.path(name);
      assertComplete(prefix);
      for (const file of [
        'bin/mcpcage',
        'libexec/mcpcage/mcpcage-init',
        'libexec/mcpcage/mcpcage-probe',
      ])
        assert.equal(fs.readFileSync(`${prefix}/${file}`).readUInt16LE(18), EM_AARCH64, file);

      // With a back end, explain would start mcpcage-init, which this kernel cannot run.
      const mcpcage = [...QEMU, `${prefix}/bin/mcpcage`];
      const server = `${prefix}/libexec/mcpcage/mcpcage-probe`;
      const policy = ['--isolation', 'none', '--memory', '1.5G'];
      const plan = JSON.parse(await sh(...mcpcage, 'explain', '--json', ...policy, '--', server));
      assert.equal(plan.sandbox.executable, server);
      assert.equal(plan.policy.find(({ key }) => key === 'limits.memory').value, 1.5 * 2 ** 30);

      const config = world.write('config.yaml', 'version: 1\ndefaults: {seccomp.deny: mincore}');
      assert.match(await sh(...mcpcage, 'check', config), /is valid/);
    });
  }

  await t.test('the .deb is for arm64, and passes lintian', async () => {
    assert.equal(await sh('dpkg-deb', '--field', deb, 'Architecture'), 'arm64\n');
    assert.equal(await sh('lintian', '--fail-on', 'error,warning', deb), '');
  });

  await t.test('the man pages and schemas are those of the native build', () => {
    for (const file of ['mcpcage.1', 'mcpcage.5', 'config.schema.json', 'profile.schema.json']) {
      const [cross, native] = [CROSS_BUILD, BUILD].map((top) => `${top}/data/${file}`);
      assert.equal(fs.readFileSync(cross, 'utf8'), fs.readFileSync(native, 'utf8'));
    }
  });
});
