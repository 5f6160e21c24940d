// The confinement tests and the real servers again, under the firejail back end.
import { needsFirejail, rerun } from './lib/index.js';

await rerun('firejail', { skip: needsFirejail() }, [
  // Its starts are slow, and those left out try only code that it shares with landlock.
  ...['files', 'identity', 'orphans', 'seccomp', 'servers', 'sockets'].map(
    (name) => `${name}.test.js`,
  ),
  'backends/in-place.js',
  'backends/limits.js',
]);
