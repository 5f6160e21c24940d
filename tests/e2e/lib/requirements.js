// Reasons to skip. Each function gives false when the test can run, and else the reason:
//
//   test('...', { skip: needsRoot() || needsTools('ip', 'curl') }, async (t) => { ... });
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';

import { condaTool, MCPCAGE, tool } from './paths.js';

export const IS_ROOT = process.geteuid() === 0;

/** Whether the program under test was built with the sanitizers, and so is larger and slower. */
export const IS_SANITIZED =
  fs.existsSync(MCPCAGE) && fs.readFileSync(MCPCAGE).includes('__asan_init');

export function needsRoot() {
  return !IS_ROOT && 'needs root';
}

export function needsOrdinaryUser() {
  return IS_ROOT && 'needs an ordinary user';
}

export function needsReleaseBuild() {
  return IS_SANITIZED && 'needs a build without sanitizers';
}

/** For a slow test that shows nothing new when it is repeated sanitized, or as another user. */
export function needsFirstPass() {
  const isRepeat = IS_SANITIZED || process.env.MCPCAGE_TEST_REPEAT === '1';
  return isRepeat && 'slow, so only the e2e stage runs it';
}

/** For a test that is too slow for every run. */
export function needsThorough() {
  return process.env.MCPCAGE_TEST_THOROUGH !== '1' && 'slow: run scripts/test with --thorough';
}

export function needsTools(...names) {
  const missing = names.filter((name) => !tool(name));
  return missing.length > 0 && `needs ${missing.join(', ')}`;
}

export function needsConda(...names) {
  const missing = names.filter((name) => !condaTool(name));
  return (
    missing.length > 0 &&
    `needs ${missing.join(', ')} from conda-forge: install micromamba, then run scripts/setup`
  );
}

/** For a test that builds a stand-in host with unshare(1), given these flags. */
export function needsUnshare(...flags) {
  const { status } = spawnSync(tool('unshare') ?? 'unshare', [...flags, 'true']);
  return status !== 0 && `needs a host that allows unshare ${flags.join(' ')}`;
}
