// The shipped unit, under a real systemd: hardened, yet able to make sandboxes with kernel limits.
import assert from 'node:assert/strict';
import path from 'node:path';
import { after, before, test } from 'node:test';

import { BUILD, fixture, ROOT, waitFor } from '../../e2e/lib/index.js';

const CONFIG = `
version: 1
defaults: {timeouts: {startup: 2m}, limits: {memory: 64M, enforcement: kernel}}
servers:
  hog: {command: /opt/hog}
  tiny: {command: /opt/serve/tiny_server, network: {allowedHosts: [allowed.test]}}
`;

export default function (guest) {
  /** Gives the whole response, head and body. */
  const post = (name, message, session) =>
    guest.asRoot(
      `curl -si http://127.0.0.1:3100/mcp/${name} -d @- -H 'Content-Type: application/json' \\
        -H "Authorization: Bearer $(cat /var/lib/mcpcage/store/gateway/token)" \\
        ${session ? `-H 'Mcp-Session-Id: ${session}'` : ''}`,
      JSON.stringify({ jsonrpc: '2.0', id: 1, ...message }),
    );
  const begin = async (name) => {
    const response = await post(name, { method: 'initialize', params: {} });
    const session = /^Mcp-Session-Id: (\w+)/m.exec(response)?.[1];
    assert.ok(session && response.includes('"result"'), response);
    return session;
  };

  before(async () => {
    const unit = path.join(BUILD, 'systemd/mcpcage.service');
    const account = path.join(ROOT, 'systemd/mcpcage.sysusers');
    await guest.copyIn([unit, account, fixture('tiny_server')], '/opt/serve');
    await guest.asRoot(
      `mkdir -p /etc/mcpcage && cat >/etc/mcpcage/config.yaml &&
      systemd-sysusers /opt/serve/mcpcage.sysusers &&
      sed 's|^ExecStart=[^ ]*|ExecStart=/opt/mcpcage|' /opt/serve/mcpcage.service \\
        >/run/systemd/system/mcpcage.service &&
      systemctl daemon-reload && systemctl start mcpcage`,
      CONFIG,
    );
  });
  after(() =>
    guest.asRoot(`systemctl stop mcpcage
      rm -rf /run/systemd/system/mcpcage.service /etc/mcpcage /var/lib/mcpcage /opt/serve`),
  );

  test('the unit gives each session bubblewrap and a cgroup of its own', async () => {
    await guest.asRoot('/opt/mcpcage health');
    const [tiny, hog] = [await begin('tiny'), await begin('hog')];
    const runs = JSON.parse(
      await guest.asRoot('/opt/mcpcage ps --json --store /var/lib/mcpcage/store'),
    );
    assert.deepEqual(
      runs.map(({ isolation, limits }) => [isolation, limits.memory.enforcedBy]),
      Array(2).fill(['bubblewrap', 'cgroup-v2']),
    );

    const params = { name: 'heap', arguments: { amount: 200, seconds: 5 } };
    const killed = await post('hog', { method: 'tools/call', params }, hog);
    assert.match(killed, /-31004.*limits\.memory is 64M/);
    const count = 'find /sys/fs/cgroup/system.slice/mcpcage.service -name "mcpcage-hog-*" | wc -l';
    await waitFor('its cgroups to go', async () => Number(await guest.asRoot(count)) === 0);

    await guest.asRoot('systemctl reload mcpcage');
    assert.match(await post('tiny', { method: 'ping' }, tiny), /"result"/);
    const stop = 'systemctl stop mcpcage; systemctl show mcpcage --property Result --value';
    assert.equal((await guest.asRoot(stop)).trim(), 'success');
  });
}
