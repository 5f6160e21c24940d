// Runs test files again under another back end. Each test file is a process of its own, so one that
// calls `rerun` has the worlds of all the files that it names use that back end.
import { spawnSync } from 'node:child_process';
import test from 'node:test';

import { fixture, tool } from './paths.js';

// Each mediated call wakes the server anew, and at a low priority it then waits its turn.
const FOR_A_BUSY_MACHINE = ['--nice', '0', '--startup-timeout', '60s'];

export const backend = { type: 'bubblewrap', hasOwnTree: true, flags: [], env: {} };

/** `landlockVersion` makes mcpcage take this kernel for one that has no more than that. */
function useBackend(type, { landlockVersion } = {}) {
  const flags = ['--isolation', type, '--fallback', 'none', ...FOR_A_BUSY_MACHINE];
  const env = landlockVersion === undefined ? {} : olderLandlock(landlockVersion);
  Object.assign(backend, { type, hasOwnTree: false, landlockVersion, flags, env });
}

/** The variables for that. Version 0 is a kernel without Landlock. */
export function olderLandlock(version) {
  return { LD_PRELOAD: fixture('older_landlock.so'), OLDER_LANDLOCK: String(version) };
}

/** What a probe gets for a file out of reach: `errno` from the mounts, and EACCES from Landlock. */
export function denied(errno) {
  return backend.hasOwnTree ? errno : 'EACCES';
}

/** For what only bubblewrap does, or what no back end has a part in. */
export function testOnce(...args) {
  if (backend.hasOwnTree) test(...args);
}

export function needsLandlock() {
  const answer = spawnSync(fixture('probe'), ['landlock-version']).stdout.toString();
  return !(Number(answer.split(' ')[1]) >= 2) && 'needs Landlock 2';
}

export function needsFirejail() {
  const program = tool('firejail');
  const asked = program && spawnSync(program, ['--quiet', '--noprofile', 'sh', '-c', 'echo $PPID']);
  return needsLandlock() || (String(asked?.stdout) !== '1\n' && 'needs a firejail that works here');
}

/** Standard error without the line in which a back end says what it leaves unenforced. */
export function withoutGaps(stderr) {
  return stderr.replace(/^mcpcage: \S+ under (landlock|firejail), .*\n/m, '');
}

/** The files, below tests/e2e, that apply to a back end without a tree of its own. */
const CONFINEMENT_TESTS = [
  ...[
    'environment',
    'files',
    'guards',
    'identity',
    'links',
    'orphans',
    'seccomp',
    'servers',
    'sockets',
  ].map((name) => `${name}.test.js`),
  'backends/in-place.js',
  'backends/limits.js',
];

/** Runs the tests in `files` under the back end `type`. */
export async function rerun(type, { skip, ...options }, files = CONFINEMENT_TESTS) {
  if (skip) return test(`under ${type}`, { skip }, () => {});
  useBackend(type, options);
  for (const file of files) await import(`../${file}`);
}
