// meson install, the .deb and the tarball, all from the build under test.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';

import {
  assertExit,
  BUILD,
  needsRoot,
  needsThorough,
  needsTools,
  ROOT,
  World,
} from '../e2e/lib/index.js';
import {
  assertComplete,
  assertConfines,
  copyServer,
  hiding,
  installBuild,
  makePackages,
  needsHiding,
  ordinaryUser,
  SLOW,
} from './lib/installed.js';
import { needsOverlay, throwAwayRoot } from './lib/overlay.js';

const LICENCES = {
  glibc: /Lesser General Public/,
  jansson: /Petri Lehtinen/,
  libevent: /Niels Provos/,
  libyaml: /Kirill Simonov/,
};

function assertLicences(prefix) {
  for (const [name, holder] of Object.entries(LICENCES))
    assert.match(
      fs.readFileSync(`${prefix}/share/doc/mcpcage/licenses/${name}.txt`, 'utf8'),
      holder,
    );
}

test('out of the checkout', async (t) => {
  const world = new World(t);
  const server = await copyServer(world);
  const via = hiding(ROOT);
  const sh = async (...command) => assertExit(await world.runBare(command, SLOW)).stdout;

  await t.test("meson install works in a user's ~/.local", { skip: needsHiding() }, async () => {
    assertComplete(await installBuild(world, world.path('~/.local')));
    await assertConfines(world, { mcpcage: world.path('~/.local/bin/mcpcage'), server, via });
  });

  await t.test('the tarball works wherever it is', { skip: needsHiding() }, async () => {
    const [tarball] = await makePackages(world, '--build', BUILD, 'tarball');
    await sh('tar', '-xzf', tarball, '-C', world.mkdir('unpacked'));
    const [name, ...others] = fs.readdirSync(world.path('unpacked'));
    assert.deepEqual(others, []);
    const first = world.path(`unpacked/${name}`);
    assertComplete(first);
    assertLicences(first);
    assert.match(fs.readFileSync(`${first}/README`, 'utf8'), /needs glibc 2\.\d+ or later/);
    const unit = fs.readFileSync(`${first}/lib/systemd/system/mcpcage.service`, 'utf8');
    assert.match(unit, /^ExecStart=\/usr\/local\/bin\/mcpcage serve/m);
    await sh(...(await ordinaryUser(world)), `${first}/bin/mcpcage`, 'run', '--', 'true');

    const moved = `${world.mkdir('~/my tools')}/it's $here`;
    fs.renameSync(first, moved);
    const mcpcage = world.symlink('~/bin/mcpcage', `${moved}/bin/mcpcage`);
    await assertConfines(world, { mcpcage, server, via });
  });

  await t.test('the .deb', { skip: needsTools('dpkg-deb') }, async (suite) => {
    const [deb] = await makePackages(world, '--build', BUILD, 'deb');

    await suite.test('holds all, and depends on each library that it loads', async () => {
      await sh('dpkg-deb', '--extract', deb, world.path('deb'));
      assertComplete(world.path('deb/usr'));
      assertLicences(world.path('deb/usr'));
      const unit = world.read('deb/usr/lib/systemd/system/mcpcage.service');
      assert.match(unit, /^ExecStart=\/usr\/bin\/mcpcage serve/m);

      const depends = (await sh('dpkg-deb', '--field', deb, 'Depends')).match(/\b[a-z]\w+/g);
      const program = fs.readFileSync(world.path('deb/usr/bin/mcpcage'), 'latin1');
      const loaded = [...program.matchAll(/\0(lib\w+)\.so\.(\d+)(?=\0)/g)];
      const expected = new Set(['bubblewrap', ...loaded.map(([, name, abi]) => name + abi)]);
      assert.deepEqual(new Set(depends), expected);
    });

    const skip = needsRoot() || needsOverlay();
    await suite.test('is installed by dpkg, works, and is removed', { skip }, async () => {
      const root = await throwAwayRoot(world, [ROOT]);
      const inRoot = async (...command) => sh(...root.via, ...command);

      await inRoot('dpkg', '--force-unsafe-io', '--no-triggers', '--install', deb);
      assert.equal(await inRoot('dpkg', '--verify', 'mcpcage'), '');
      await assertConfines(world, { mcpcage: '/usr/bin/mcpcage', server, via: root.via });
      assert.ok(root.changes().includes('usr/bin/mcpcage'));
      await inRoot('dpkg', '--no-triggers', '--remove', 'mcpcage');
      assert.deepEqual(
        root.changes().filter((file) => file.includes('mcpcage')),
        [],
      );
    });

    const slow = needsThorough() || needsTools('lintian');
    await suite.test('passes lintian', { skip: slow }, async () => {
      const result = await world.runBare(['lintian', '--fail-on', 'error,warning', deb], SLOW);
      assert.equal(result.stdout, '');
      assertExit(result);
    });

    await suite.test('comes out the same twice', { skip: needsThorough() }, async () => {
      const before = fs.readFileSync(deb);
      const [again] = await makePackages(world, '--build', BUILD, 'deb');
      assert.ok(fs.readFileSync(again).equals(before));
    });
  });
});

test('scripts/package refuses what it cannot do', async (t) => {
  const world = new World(t);
  const refusal = async (code, ...args) =>
    assertExit(await world.runBare([`${ROOT}/scripts/package`, ...args]), code).stderr;

  assert.match(await refusal(2, 'rpm'), /^Usage: /);
  assert.match(await refusal(2, 'deb', '--output'), /^Usage: /);
  assert.match(await refusal(1, '--arch', 'mips', 'deb'), /only cross-build is for aarch64/);
  assert.match(await refusal(1, '--build', 'tmp', 'tarball'), /holds no built mcpcage/);
});
