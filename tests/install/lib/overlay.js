// A copy of this machine to install into: an overlay whose changes stay in memory, in a mount
// namespace that ends with the test.
import fs from 'node:fs';

import { needsUnshare, ROOT } from '../../e2e/lib/index.js';

export function needsOverlay() {
  const hasOverlay = /\boverlay$/m.test(fs.readFileSync('/proc/filesystems', 'utf8'));
  return needsUnshare('--mount', '--pid', '--fork') || (!hasOverlay && 'needs overlayfs');
}

const SETUP = `set -e
  top=$1 world=$2
  shift 2
  mount -t tmpfs tmpfs "$top"
  mkdir "$top/changes" "$top/work" "$top/root"
  mount -t overlay -o "lowerdir=/,upperdir=$top/changes,workdir=$top/work" overlay "$top/root"
  mkdir -p "$top/root$world"
  mount --bind "$world" "$top/root$world"
  for hidden; do
    if [ -d "$top/root$hidden" ]; then mount -t tmpfs tmpfs "$top/root$hidden"; fi
  done
  echo ready
  exec cat`;

/** The world's folder is shared with it, and `hidden` are empty. Commands enter it behind `via`. */
export async function throwAwayRoot(world, hidden) {
  const top = world.mkdir('overlay');
  const setup = ['unshare', '--mount', 'sh', '-c', SETUP, 'sh', top, world.root, ...hidden];
  const holder = world.spawnBare(setup);
  await holder.readLine();
  const enter = [`${ROOT}/tests/install/enter-root`, `${top}/root`];
  return {
    via: ['nsenter', '--mount', `--target=${holder.pid}`, ...enter],
    changes: () => fs.readdirSync(`/proc/${holder.pid}/root${top}/changes`, { recursive: true }),
  };
}
