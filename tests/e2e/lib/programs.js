// For tests that a program is found with no grant, and that the rest of the home stays hidden.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';

import { assertExit } from './child.js';

/** Programs that print whether they can see the file that is their last argument. */
export const REPORT_JS = `console.log(require('node:fs').existsSync(process.argv.at(-1)) ? 'seen' : 'hidden');\n`;
export const REPORT_PY = `import os, sys
def main():
    print("seen" if os.path.exists(sys.argv[-1]) else "hidden")
if __name__ == "__main__":
    main()
`;

/**
 * Runs a command that ends in one of those programs: confined, where it must not see `secret`, and
 * then unconfined, where it must. `control` replaces a command that only mcpcage can start.
 */
export async function assertRunsAlone(
  world,
  command,
  { flags = [], secret = '~/secret', control = command, ...options } = {},
) {
  const file = world.exists(secret) ? world.path(secret) : world.write(secret, 'secret');
  const confined = assertExit(await world.run(flags, [...command, file], options));
  assert.equal(confined.stdout, 'hidden\n', confined.stderr);
  assert.doesNotMatch(confined.stderr, /left .*out of the program/);
  assert.equal(assertExit(await world.runBare([...control, file], options)).stdout, 'seen\n');
}

/** Copies a file or folder into the world. */
export async function copyInto(world, source, name) {
  const target = world.path(name);
  world.mkdir(path.dirname(target));
  const copy = ['cp', '-RT', '--reflink=auto', '--preserve=mode', fs.realpathSync(source), target];
  assertExit(await world.runBare(copy));
  return target;
}
