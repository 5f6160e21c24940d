// From a Git URL, as an ordinary user: clone, build, install in ~/.local, and throw the clone away.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';

import { assertExit, needsThorough, needsTools, ROOT, World } from '../e2e/lib/index.js';
import {
  assertComplete,
  assertConfines,
  copyServer,
  hiding,
  needsHiding,
  ordinaryUser,
} from './lib/installed.js';

const skip =
  needsThorough() ||
  needsTools('git') ||
  needsHiding() ||
  (!fs.existsSync(`${ROOT}/.git`) && 'needs a Git checkout');

test('the last commit installs from a Git URL', { skip }, async (t) => {
  const world = new World(t);
  const server = await copyServer(world);
  const repository = world.path('mcpcage.git');
  const publish = ['git', 'clone', '--quiet', '--bare', '--no-hardlinks', ROOT, repository];
  assertExit(await world.runBare(publish));

  const via = [...hiding(ROOT), ...(await ordinaryUser(world))];
  const asUser = async (script) => {
    const options = { via, cwd: world.home, timeoutMs: 1_200_000 };
    const result = await world.runBare(['sh', '-ec', script, repository], options);
    assert.equal(result.code, 0, result.stdout.slice(-4000) + result.stderr);
  };
  await asUser(`git clone "file://$0" mcpcage && cd mcpcage
    scripts/setup build
    meson setup build --prefix ~/.local -Dtests=disabled && meson install -C build`);
  assertComplete(world.path('~/.local'));

  const mcpcage = world.path('~/.local/bin/mcpcage');
  const clone = world.path('~/mcpcage');
  // The default store lies in this prefix too.
  delete world.env.MCP_PACKAGE_STORE_DIR;
  await assertConfines(world, { mcpcage, server, via: hiding(ROOT, clone) });

  assert.equal(fs.statSync(world.path('~/.local/share/mcpcage')).mode & 0o777, 0o700);

  await asUser('ninja -C mcpcage/build uninstall');
  const left = fs.readdirSync(world.path('~/.local'), { recursive: true, withFileTypes: true });
  const files = left
    .filter((each) => each.isFile())
    .map((each) => `${each.parentPath}/${each.name}`);
  assert.ok(
    files.some((file) => file.endsWith('/log.jsonl')),
    'the store is kept',
  );
  assert.deepEqual(
    files.filter((file) => !file.includes('/.local/share/mcpcage/')),
    [],
  );
});
