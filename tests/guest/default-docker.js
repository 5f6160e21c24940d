// mcpcage inside a container as `docker run` makes it, with no option: there bubblewrap cannot work.
import assert from 'node:assert/strict';
import { before, test } from 'node:test';

import { assertExit, World } from '../e2e/lib/index.js';
import { HOG_IN_GUEST, MCPCAGE_IN_GUEST, PROBE_IN_GUEST } from './guest.js';

const IMAGE = 'mcpcage-inside';
const PROGRAMS =
  `/opt/mcpcage /opt/mcpcage-init /opt/mcpcage-probe ${HOG_IN_GUEST} ${PROBE_IN_GUEST}
  /usr/bin/bwrap /bin/sh`.split(/\s+/);

const MAKE_ROOT = `mkdir -p /tmp/inside && cd /tmp/inside
  mkdir -p usr/bin usr/lib usr/lib64 root && ln -s usr/bin usr/lib usr/lib64 .
  mkdir -p -m 1777 tmp var/tmp home/app
  printf key >home/app/key
  cp -L --parents ${PROGRAMS.join(' ')} $(ldd /opt/mcpcage /opt/hog /usr/bin/bwrap | grep -o '/lib[^ ]*' | sort -u) .`;

/** `dockerFlags` choose the user. */
export function confinesInDefaultDocker(guest, landlockAbi, dockerFlags) {
  const inside = (...argv) => ['docker', 'run', '--rm', '-i', ...dockerFlags, IMAGE, ...argv];
  const run = (...argv) => guest.run('root', inside(...argv));

  before(async () => {
    await Promise.all([guest.startDocker(), guest.asRoot(MAKE_ROOT)]);
    await guest.importImage('root', 'docker', { inGuest: '/tmp/inside' }, IMAGE, [
      'ENV HOME=/home/app',
    ]);
    await guest.asRoot('rm -r /tmp/inside');
  });

  test('a server answers its client, confined by the fallback', async (t) => {
    const script = `${PROBE_IN_GUEST} read ~/key >&2
      ${MCPCAGE_IN_GUEST} run --isolation landlock -- ${PROBE_IN_GUEST} read ~/key >&2 </dev/null
      exec ${MCPCAGE_IN_GUEST} run --startup-timeout 5m -- ${HOG_IN_GUEST}`;
    const command = guest.shell('root', inside('sh', '-c', script));
    const session = await new World(t).connectBare(command);
    const call = { name: 'open-files', arguments: { amount: 2000, seconds: 0 } };
    const result = await session.client.callTool(call);

    assert.equal(Number.parseFloat(result.content[0].text), 1024);
    assert.match(session.stderr, /^ok key\n(mcpcage: .*\n)*EACCES\n/);
    assert.match(session.stderr, /bubblewrap.*namespace[^]*landlock/);
  });

  test('doctor says which layer is missing, and selftest passes', async () => {
    const script = `${MCPCAGE_IN_GUEST} doctor --json && ${MCPCAGE_IN_GUEST} selftest --json`;
    const result = await run('sh', '-c', script);
    assert.equal(result.code, 0, result.stderr + result.stdout.replaceAll('},', '},\n'));
    const [doctor, selftest] = assertExit(result).stdout.trim().split('\n').map(JSON.parse);
    const check = (id) => doctor.checks.find((each) => each.id === id);
    const row = (id) => selftest.rows.find((each) => each.id === id);

    assert.equal(doctor.isolation, 'landlock');
    assert.equal(check('landlock-abi').abi, landlockAbi);
    for (const id of ['bubblewrap', 'user-namespaces']) {
      assert.match(check(id).mend, /container's seccomp.*seccomp=unconfined/, id);
    }
    assert.equal(selftest.isolation, 'landlock');
    const mustHold = `read-key write-outside truncate-outside environment see-process signal-process
      unix-socket tcp udp new-privileges outlive-client outlive-mcpcage memory pids`;
    for (const id of mustHold.split(/\s+/)) assert.equal(row(id).result, 'passed', id);
  });
}
