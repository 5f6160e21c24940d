// What docs/in-containers.md says that mcpcage needs inside Docker.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { assertExit, needsThorough } from '../../e2e/lib/index.js';

const OPENINGS = ['seccomp', 'apparmor', 'systempaths'].map(
  (name) => `--security-opt=${name}=unconfined`,
);
const NO_CAPABILITY = ['--cap-drop=ALL', '--security-opt=no-new-privileges'];
const AS_ADMIN = ['--user=0', '-eHOME=/root', '--cap-add=SYS_ADMIN', '--cap-add=NET_ADMIN'];
const BUBBLEWRAP = ['--fallback', 'none'];
const MOUNT = ['sh', '-ec', 'mkdir /tmp/m; memo_fs /tmp/m; find /tmp/m/memo'];

export function privilegeTests(guest, image) {
  const skip = needsThorough();
  const run = (options, flags, command = ['true']) =>
    guest.run('root', [
      ...['docker', 'run', '--rm', '--network=none', ...options, image],
      ...['run', '--cpus', 'unlimited', '--nice', '0', ...flags, '--', ...command],
    ]);

  test('with no added privilege, landlock confines', async () => {
    const script = 'probe write /home/mcpcage/file x; probe write ~/file x';
    const result = assertExit(await run(NO_CAPABILITY, [], ['sh', '-c', script]));
    assert.equal(result.stdout, 'EACCES\nok\n');
    assert.match(result.stderr, /landlock/);
  });

  test('three options, and no capability, give bubblewrap, host rules and with the device FUSE', async () => {
    const flags = [...BUBBLEWRAP, '--allow-host', 'allowed.test', '--fuse'];
    const result = await run([...NO_CAPABILITY, ...OPENINGS, '--device=/dev/fuse'], flags, MOUNT);
    assert.equal(assertExit(result).stdout, '/tmp/m/memo\n');
    assert.match(assertExit(await run(OPENINGS, flags, MOUNT), 125).stderr, /--device \/dev\/fuse/);
  });

  test('they do so for root too', { skip }, async () => {
    assertExit(await run([...OPENINGS, ...AS_ADMIN], BUBBLEWRAP));
  });

  for (const missing of OPENINGS) {
    test(`SYS_ADMIN and NET_ADMIN do not make up for ${missing}`, { skip }, async () => {
      const others = OPENINGS.filter((option) => option !== missing);
      const [asUser, asAdmin] = await Promise.all([
        run(others, BUBBLEWRAP),
        run([...others, ...AS_ADMIN], BUBBLEWRAP),
      ]);
      assert.deepEqual([asUser.code, asAdmin.code], [125, 125], asUser.stderr + asAdmin.stderr);
      assert.match(asUser.stderr, /--security-opt/);
    });
  }
}
