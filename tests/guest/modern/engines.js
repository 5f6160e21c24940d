// The control for the other suites: each engine runs an image that is made from a folder.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { BUILD, World } from '../../e2e/lib/index.js';

export default function (guest) {
  test('Podman runs an image made from a folder of the host', async (t) => {
    const world = new World(t);
    fs.copyFileSync(`${BUILD}/mcpcage-init`, `${world.mkdir('root')}/static`);
    await guest.importImage('user', 'podman', world.path('root'), 'made', ['CMD ["/static"]']);
    const result = await guest.run('user', ['podman', 'run', '--rm', 'made']);
    assert.match(result.stderr, /started by mcpcage/);
  });
}
