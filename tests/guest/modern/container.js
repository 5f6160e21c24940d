// The container back end on real Docker and real Podman.
import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';

import { assertExit, needsThorough, waitFor } from '../../e2e/lib/index.js';
import { assertStruck, Site } from '../../e2e/limits/site.js';
import { GUEST_PATIENCE_MS } from '../guest.js';
import { confinesAServer } from './container/confinement.js';
import { Engine, IMAGE, makeImageRoot, Shell } from './container/engine.js';

/** A web server on an address that the guest gives itself, under two names. */
const SERVICE = { address: '192.0.2.7', port: '8081' };
const ONE_HOST = ['--allow-host', `allowed.test:${SERVICE.port}`, '--allow-local'];

async function startShell(t, ...args) {
  const shell = new Shell();
  t.after(() => shell.dispose());
  return shell.start(...args);
}

async function assertFiltersHosts(shell) {
  const get = (host) => shell.ask(`wget -qO- http://${host}:${SERVICE.port}/file`);
  assert.equal(await get('allowed.test'), 'shipped');
  assert.match(await get('other.test'), /bad address/);
  await shell.said(/blocked.*other\.test/);
}

/** `shell` serves on port 8080. A second server looks for it by its address. */
async function assertOutOfANeighboursReach(t, engine, shell) {
  const address = await shell.ask("ip -4 -o addr show eth0 | grep -o '[0-9.]*/' | tr -d /");
  assert.equal(await engine.guest.asRoot(`curl -sS ${address}:8080/file`), 'shipped\n');
  const neighbour = await startShell(t, engine, ['--name', 'neighbour'], []);
  assert.equal(await neighbour.probe('connect', SERVICE.address, SERVICE.port), 'ok');
  // The firewall drops the packets, so there is no answer to wait for.
  const attempt = await neighbour.ask(`timeout 4 probe connect ${address} 8080; echo $?`);
  assert.match(attempt, /^(Terminated\n)?143$|^E[A-Z]+\n/);
  assertExit(await neighbour.exit(0));
}

function onDocker(guest) {
  const engine = new Engine(guest, 'user', 'docker');

  before(async () => {
    await guest.startDocker();
    await guest.asRoot('chgrp user /run/docker.sock');
    await engine.importImage();
  });
  after(() => guest.asRoot('chgrp docker /run/docker.sock'));

  describe('an ordinary user', () => {
    const { shell, replaceGuardedFile } = confinesAServer(engine, SERVICE);

    test('another server cannot reach it', (t) => assertOutOfANeighboursReach(t, engine, shell));

    test('a guard that falls ends the server, and nothing is left', async () => {
      await replaceGuardedFile();
      const result = assertExit(await shell.child.wait(GUEST_PATIENCE_MS), 125);
      assert.match(result.stderr, /\.git\/config was replaced/);
      await engine.assertNothingIsLeft();
    });

    test('what cannot be had is refused, with the cause and the mend', async () => {
      assert.match(await engine.refusal(ONE_HOST, [IMAGE]), /closed to mcpcage[^]*--engine podman/);
      assert.match(
        await engine.refusal([], ['--pull=never', 'localhost/absent']),
        /No such image[^]*docker pull localhost\/absent/,
      );
      const stopped = new Engine(guest, 'user', 'docker', ['env', 'DOCKER_HOST=unix:///tmp/none']);
      assert.match(await stopped.refusal([], [IMAGE]), /does not answer[^]*start its daemon/);
    });
  });

  test("root's server is not root, has its hosts filtered, and ends with a SIGKILL", async (t) => {
    const asRoot = new Engine(guest, 'root', 'docker');
    const shell = await startShell(t, asRoot, ONE_HOST, []);
    assert.equal(await shell.ask('id -u; touch ~/own'), '65532');
    await assertFiltersHosts(shell);
    await shell.ask(`setsid sh -c 'trap "" TERM; exec sleep 987' &`);
    await guest.asRoot(
      `until ps -eo args | grep -qx 'sleep 987'; do sleep 1; done; kill -KILL ${shell.pid}`,
    );
    await asRoot.assertNothingIsLeft();
    assert.doesNotMatch(await guest.asRoot('ps -eo args'), /sleep 987/);
  });
}

function onRootlessPodman(guest) {
  const engine = new Engine(guest, 'user', 'podman');
  const withSettings = async (text) => {
    await guest.as('user', 'cat >~/containers.conf', text);
    return new Engine(guest, 'user', 'podman', [
      'env',
      'CONTAINERS_CONF=/home/user/containers.conf',
    ]);
  };

  before(() => engine.importImage());

  describe('one server', () => {
    const { shell, project, replaceGuardedFile } = confinesAServer(engine, SERVICE);

    test('a guard that falls is put back', async () => {
      const config = `${project}/.git/config`;
      await replaceGuardedFile();
      const isGuarded = async () => (await shell.probe('write', config, 'x')) === 'EROFS';
      await waitFor('the guard', isGuarded, GUEST_PATIENCE_MS);
    });

    test('the container ends with a SIGKILL, and nothing is left', async () => {
      await guest.asRoot(`kill -KILL ${shell.pid}`);
      await engine.assertNothingIsLeft();
    });
  });

  test('hosts are filtered, and --user is only a number inside', async (t) => {
    const shell = await startShell(t, engine, ONE_HOST, ['-u', '500', '-v', '/home/user/shelf:/s']);
    await assertFiltersHosts(shell);
    assert.equal(await shell.ask('id -u; touch /s/made'), '500');
    assert.equal(await engine.script('stat -c %U ~/shelf/made'), 'user\n');
    assertExit(await shell.exit(7), 7);
  });

  test('a storm of forks is stopped in the name of pids', async (t) => {
    const session = await new Site(t, engine.place()).connect(['--pids', '16', '--net', 'none']);
    assert.equal((await session.act('forks', 15, 0.5)).figure, 15);
    const error = await assertStruck(session, ['forks', 64], 'limits.pids', '--pids');
    assert.equal(error.data.enforcedBy, 'cgroup-v2');
  });

  test('without a cgroup, the watchdog takes over and says so', async () => {
    const bare = await withSettings('[engine]\ncgroup_manager = "cgroupfs"\n');
    const result = await bare.run(
      ['--net', 'none'],
      ['-m', '48m', IMAGE, 'hog', 'heap', '96', '60'],
    );
    assert.match(assertExit(result, 137).stderr, /watchdog takes over[^]*limits\.memory is 48M/);
  });

  test('a mount from containers.conf is refused', async () => {
    const lavish = await withSettings('[containers]\nvolumes = ["/home/user:/extra"]\n');
    const refusal = await lavish.refusal(['--net', 'none'], [IMAGE]);
    assert.match(refusal, /put \/extra into the container[^]*containers\.conf/);
  });
}

/** Left to start containerd itself, the daemon gives up on it sooner than a busy guest is ready. */
const PATIENT_DAEMON = `#!/bin/sh
socket=$XDG_RUNTIME_DIR/containerd.sock
rm -f $socket
printf 'version = 2\\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\\n' >~/containerd.toml
NOTIFY_SOCKET= containerd --config ~/containerd.toml --root ~/containerd --address $socket &
until test -S $socket; do kill -0 $! || exit; sleep 1; done
exec /usr/sbin/dockerd --containerd $socket "$@"`;

function onRootlessDocker(guest) {
  const socket = 'DOCKER_HOST=unix:///run/user/1234/docker.sock';
  const engine = new Engine(guest, 'user', 'docker', ['env', socket]);

  before(async () => {
    await guest.as(
      'user',
      'mkdir -p ~/patient; install /dev/stdin ~/patient/dockerd',
      PATIENT_DAEMON,
    );
    await engine.script(`systemd-run --user --collect --quiet --unit rootless-docker -p Delegate=yes \
      -p Type=notify -p NotifyAccess=all -p TimeoutStartSec=400 -E PATH=$HOME/patient:/usr/sbin:/usr/bin \
      /usr/share/docker.io/contrib/dockerd-rootless.sh --iptables=false --bridge=none`);
    await engine.importImage();
  });
  after(() => engine.script('systemctl --user stop rootless-docker'));

  test('the server is the caller on the host, and has its hosts filtered', async (t) => {
    const shell = await startShell(t, engine, ONE_HOST, ['-v', '/home/user/shelf:/s']);
    assert.match(
      await shell.ask('touch /s/rootless; grep CapBnd /proc/self/status'),
      /^CapBnd:\t0+$/,
    );
    assert.equal(await engine.script('stat -c %U ~/shelf/rootless'), 'user\n');
    assert.equal(await shell.probe('write', '/app/new', 'x'), 'EROFS');
    await assertFiltersHosts(shell);
    assertExit(await shell.exit(0));
  });
}

function onPodmanAsRoot(guest) {
  const engine = new Engine(guest, 'root', 'podman');

  test('one server cannot reach another, and the networks go with them', async (t) => {
    await engine.importImage();
    const shell = await startShell(t, engine, [], []);
    assert.equal(await shell.ask('id -u; httpd -p 8080 -h /app'), '65532');
    await assertOutOfANeighboursReach(t, engine, shell);
    assertExit(await shell.exit(0));
    await engine.assertNothingIsLeft();
  });
}

export default function (guest) {
  before(async () => {
    await makeImageRoot(guest);
    await guest.asRoot(`
      ip address replace ${SERVICE.address}/32 dev lo
      echo ${SERVICE.address} allowed.test other.test >>/etc/hosts
      systemd-run --quiet --unit stand-in busybox httpd -f -p ${SERVICE.port} -h /srv/fixtures/app`);
    await guest.as('user', 'mkdir -p ~/shelf');
  });
  after(() => guest.asRoot('systemctl stop stand-in'));

  describe('rootless Podman', () => onRootlessPodman(guest));
  describe('Podman as root', { skip: needsThorough() }, () => onPodmanAsRoot(guest));
  describe('Docker', () => onDocker(guest));
  describe('rootless Docker', { skip: needsThorough() }, () => onRootlessDocker(guest));
}
