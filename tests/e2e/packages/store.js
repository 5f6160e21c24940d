// Looking at a world's package store.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';

import { assertExit } from '../lib/index.js';

/** Flags that lift the limits which would only slow a test's server down. */
export const UNHURRIED = ['--cpus', 'unlimited', '--io-read', 'unlimited', '--nice', '0'];

/** The JSON that `mcpcage ARGS` prints. */
export async function jsonOf(world, args, options) {
  return JSON.parse(assertExit(await world.mcpcage(args, options)).stdout);
}

/** The folders of the installs, whole or not. */
export function installs(world) {
  const names = world.exists('store/packages') ? fs.readdirSync(world.path('store/packages')) : [];
  return names
    .filter((name) => name[0] !== '.')
    .map((name) => world.path(`store/packages/${name}`));
}

/** The names of the files in the store that hold `text`, outside the package managers' caches. */
export function filesHolding(world, text) {
  const folders = ['store/packages', 'store/servers'].map((name) => world.path(name));
  return spawnSync('grep', ['-rlF', text, ...folders], { encoding: 'utf8' }).stdout;
}

export async function majorVersion(world, program) {
  return parseInt((await world.runBare([program, '--version'])).stdout);
}
