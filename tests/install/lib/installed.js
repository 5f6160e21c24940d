// Installing mcpcage, and proving that an installed one works.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';

import {
  assertExit,
  BUILD,
  CA_ENV,
  IS_ROOT,
  needsUnshare,
  NODE,
  ROOT,
} from '../../e2e/lib/index.js';

export const SLOW = { timeoutMs: 400_000 };

/** What npm needs to reach this machine's registry. */
export const REGISTRY_ENV = {
  ...CA_ENV,
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) =>
      /^(npm_config_registry|(https?|no)_proxy)$/i.test(name),
    ),
  ),
};

/** What every way of installing puts below its prefix. A .deb compresses the man pages. */
export const INSTALLED_FILES = [
  /^bin\/mcpcage$/,
  /^libexec\/mcpcage\/mcpcage-init$/,
  /^libexec\/mcpcage\/mcpcage-probe$/,
  /^lib\/systemd\/system\/mcpcage\.service$/,
  /^lib\/sysusers\.d\/mcpcage\.conf$/,
  /^share\/man\/man1\/mcpcage\.1/,
  /^share\/man\/man5\/mcpcage\.5/,
  /^share\/bash-completion\/completions\/mcpcage$/,
  /^share\/zsh\/(site-functions|vendor-completions)\/_mcpcage$/,
  /^share\/fish\/vendor_completions.d\/mcpcage.fish$/,
  /^share\/mcpcage-data\/config.schema.json$/,
  /^share\/mcpcage-data\/profile.schema.json$/,
  /^share\/mcpcage-data\/mcpcage-bwrap$/,
  /^share\/doc\/mcpcage\/docs\/install.md$/,
  /^share\/doc\/mcpcage\/SECURITY.md$/,
];

export function assertComplete(prefix) {
  const files = fs.readdirSync(prefix, { recursive: true });
  const missing = INSTALLED_FILES.filter((wanted) => !files.some((file) => wanted.test(file)));
  assert.deepEqual(missing, []);
}

/** Runs `meson install` on the build under test, and moves the result to `prefix`. */
export async function installBuild(world, prefix) {
  const staged = world.path('staged');
  const install = [
    'bash',
    '-c',
    'source "$0"; install_below "$@"',
    `${ROOT}/scripts/lib/package.sh`,
  ];
  assertExit(await world.runBare([...install, BUILD, staged], SLOW));
  const options = JSON.parse(fs.readFileSync(`${BUILD}/meson-info/intro-buildoptions.json`));
  fs.renameSync(staged + options.find(({ name }) => name === 'prefix').value, prefix);
  return prefix;
}

/** Runs scripts/package, and gives the paths that it prints. */
export async function makePackages(world, ...args) {
  const command = [`${ROOT}/scripts/package`, '--output', world.mkdir('dist'), ...args];
  const env = { ...process.env, TMPDIR: world.tmp };
  const { stdout } = assertExit(await world.runBare(command, { env, timeoutMs: 1_200_000 }));
  return stdout.trim().split('\n');
}

const USER_ID = 20_001;

/** What to put before a command so that it runs as an ordinary user, who then owns the world. */
export async function ordinaryUser(world) {
  if (!IS_ROOT) return [];
  assertExit(await world.runBare(['chown', '-hR', `${USER_ID}:${USER_ID}`, world.root]));
  return ['setpriv', `--reuid=${USER_ID}`, `--regid=${USER_ID}`, '--clear-groups'];
}

export function needsHiding() {
  return IS_ROOT ? needsUnshare('--mount') : needsUnshare('--map-root-user', '--mount');
}

/** What to put before a command so that it finds these folders empty. */
export function hiding(...folders) {
  const cover = 'while [ "$1" != -- ]; do mount -t tmpfs tmpfs "$1" || exit; shift; done; shift';
  const hide = ['--mount', 'sh', '-c', `${cover}; exec "$@"`, 'sh', ...folders, '--'];
  if (IS_ROOT) return ['unshare', ...hide];
  const self = [`--map-user=${process.getuid()}`, `--map-group=${process.getgid()}`];
  return ['unshare', '--map-root-user', ...hide, 'unshare', ...self];
}

function dependenciesOf(name, lock, found = new Set(), parent = '') {
  const place = [`${parent}/node_modules/${name}`, `node_modules/${name}`].find((at) => lock[at]);
  if (!place || found.has(place)) return found;
  found.add(place);
  for (const each of Object.keys(lock[place].dependencies ?? {}))
    dependenciesOf(each, lock, found, place);
  return found;
}

/** Copies the official filesystem server out of the checkout, and gives its command. */
export async function copyServer(world) {
  const name = '@modelcontextprotocol/server-filesystem';
  const lock = JSON.parse(fs.readFileSync(`${ROOT}/package-lock.json`)).packages;
  const folders = [...dependenciesOf(name, lock)].filter((at) => !at.includes('/node_modules/'));
  const app = world.mkdir('app');
  assertExit(await world.runBare(['cp', '-R', '--parents', ...folders, app], { cwd: ROOT }));
  // Root's Node may be where nobody else can run it.
  const isShared = /^\/(usr|opt|var\/cache)\//.test(NODE) || !IS_ROOT;
  const node = isShared ? NODE : path.join(world.mkdir('node/bin'), 'node');
  if (!isShared) fs.copyFileSync(NODE, node);
  return [node, `${app}/node_modules/${name}/dist/index.js`];
}

/**
 * The official client talks to `server` through `mcpcage`, which an ordinary user runs behind
 * `via`. It writes a granted file, and cannot read one that the same user can.
 */
export async function assertConfines(world, { mcpcage, server, via }) {
  const notes = world.mkdir('~/notes');
  const secret = world.write('~/secret', 'under the mat');
  fs.rmSync(`${notes}/new`, { force: true });
  const options = { via: [...via, ...(await ordinaryUser(world))] };

  const look = ['sh', '-c', 'cat "$0"; ! test -e "$1"', secret, `${ROOT}/meson.build`];
  assert.equal(assertExit(await world.runBare(look, options)).stdout, 'under the mat');

  const policy = ['--write', notes, '--net', 'none', '--fallback', 'none'];
  const patience = ['--startup-timeout', '2m'];
  const command = [mcpcage, 'run', ...policy, ...patience, '--', ...server, world.home];
  const session = await world.connectBare(command, options);
  const written = await session.call('write_file', { path: `${notes}/new`, content: 'hello' });
  assert.equal(written.isError, false, written.text);
  assert.equal(world.read('~/notes/new'), 'hello');
  assert.notEqual(fs.statSync(`${notes}/new`).uid, 0);
  assert.match((await session.call('read_text_file', { path: secret })).text, /ENOENT/);
  await session.close();
  return options;
}
