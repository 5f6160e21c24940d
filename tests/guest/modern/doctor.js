import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';

import { ROOT } from '../../e2e/lib/index.js';
import { confinesInDefaultDocker } from '../default-docker.js';
import { MCPCAGE_IN_GUEST } from '../guest.js';

/** Debian 12 has AppArmor 3, which neither knows these three kinds of rule nor restricts them. */
function forAppArmor3(profile) {
  return profile.replace('abi/4.0', 'abi/3.0').replace(/^ +(userns|io_uring|mqueue),\n/gm, '');
}

export default function (guest) {
  describe('in a default Docker container, as its root', () =>
    confinesInDefaultDocker(guest, 6, []));

  test('the AppArmor profile lets mcpcage work, and gives programs no capability', async (t) => {
    const profile = forAppArmor3(fs.readFileSync(path.join(ROOT, 'data/mcpcage-bwrap'), 'utf8'));
    const asRootInside = 'bwrap --unshare-user --uid 0 --cap-add ALL --bind / /';
    const useCapability = () => guest.run('user', ['sh', '-c', `${asRootInside} unshare -n true`]);

    assert.equal((await useCapability()).code, 0); // The control.
    await guest.asRoot('cat >/tmp/profile && apparmor_parser -Kr /tmp/profile', profile);
    t.after(() => guest.asRoot('apparmor_parser -KR /tmp/profile'));
    assert.match((await useCapability()).stderr, /Operation not permitted/);

    // The broker, the keeper and the watchdog all reach into the sandbox.
    const label = await guest.as(
      'user',
      `mkdir -p guarded/.ssh
      ${MCPCAGE_IN_GUEST} run --allow-host guest.invalid --write guarded --enforcement watchdog \
        -- cat /proc/self/attr/apparmor/current
      rm -r guarded`,
    );
    assert.equal(label, 'bwrap//&mcpcage_sandboxed (enforce)\n');
  });
}
