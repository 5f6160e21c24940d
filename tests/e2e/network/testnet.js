// A network of the tests' own, from which no packet or look-up can reach the machine's.
//
//   the host (192.0.2.1), where mcpcage runs  <-- veth -->  the internet (192.0.2.2 and FAR)
//
// The host has its own resolv.conf, hosts file and nsswitch.conf. An ordinary user makes all this
// in a user namespace, and stays that user, without capabilities, on the host.
import assert from 'node:assert/strict';
import { after, before } from 'node:test';

import {
  assertExit,
  fixture,
  IS_ROOT,
  needsTools,
  needsUnshare,
  NODE,
  waitFor,
  World,
} from '../lib/index.js';

export const WEB = '203.0.113.10';
export const WEB6 = '2001:db8::10';
export const LAN = '10.1.2.3';
export const METADATA = '169.254.169.254';
export const HOST = '192.0.2.1';
export const SILENT = '203.0.113.99'; // What is sent there is dropped.

const FAR = [WEB, LAN, METADATA, '100.64.0.5', '169.254.7.7'];
const FAR6 = [WEB6, 'fd00::5', '64:ff9b::a01:203'];
const CERTIFIED = ['allowed.test', 'other.test', 'proxied.test', 'six.test'];

const ZONE = {
  'allowed.test': { A: [WEB] },
  'other.test': { A: [WEB] },
  'api.allowed.test': { A: [WEB] },
  'six.test': { AAAA: [WEB6] },
  'lan.test': { A: [LAN] },
  'proxy.test': { A: [LAN] },
};

const NAMESPACES = [...(IS_ROOT ? [] : ['--map-current-user', '--keep-caps']), '--net', '--mount'];

export function needsTestNetwork() {
  return needsTools('ip', 'nsenter', 'openssl') || needsUnshare(...NAMESPACES);
}

/** A client that takes orders. `ask(ACT, ...)` gives the result of an act of client.js. */
export function remoteControl(child) {
  child.ask = (...order) => {
    child.write(`${JSON.stringify(order)}\n`);
    return child.receive();
  };
  return child;
}

export class TestNetwork {
  #world;
  #shell;

  /** A network that lasts for all the tests of a file. */
  static shared(options) {
    const network = new TestNetwork();
    if (!needsTestNetwork()) {
      before(() => network.start(options));
      after(() => network.dispose());
    }
    return network;
  }

  async start({ hasIpv6 = true, names = [] } = {}) {
    const world = (this.#world = new World());
    await this.#certify(names);
    world.write('resolv.conf', 'nameserver 192.0.2.2\nsearch corp.test\noptions timeout:20\n');
    world.write('nsswitch.conf', 'passwd: files\ngroup: files\nhosts: files dns\n');
    this.reset();

    this.#shell = world.spawnBare(['unshare', ...NAMESPACES, 'sh', '-e']);
    const user = IS_ROOT ? [] : ['--user', '--preserve-credentials'];
    this.via = ['nsenter', `--target=${this.#shell.pid}`, ...user, '--net', '--mount', '--wd=.'];
    this.farPid = await this.administer(`
      for name in resolv.conf nsswitch.conf hosts; do mount --bind $name /etc/$name; done
      if [ -d /var/run/nscd ]; then mount -t tmpfs none /var/run/nscd; fi
      ${hasIpv6 ? '' : 'for conf in /proc/sys/net/ipv6/conf/*; do echo 1 >$conf/disable_ipv6; done'}
      ip link set lo up
      mkfifo made
      setpriv --pdeathsig KILL unshare --net sh -c 'echo >made; exec sleep 1800' &
      far=$!
      read -r _ <made
      far() { nsenter --target=$far --net "$@"; }
      ip link add near index 50 type veth peer name far index 51 netns $far
      far ip link set lo up
      far ip link set far up
      far ip address add 192.0.2.2/24 dev far
      for address in ${FAR.join(' ')}; do far ip address add $address dev lo; done
      ip link set near up
      ip address add ${HOST}/24 dev near
      ip route add default via 192.0.2.2
      echo $far`);
    if (hasIpv6) {
      await this.administer(`
        far ip address add 2001:db8:1::2/64 dev far nodad
        for address in ${FAR6.join(' ')}; do far ip address add $address dev lo; done
        ip address add 2001:db8:1::1/64 dev near nodad
        ip route add default via 2001:db8:1::2
        echo`);
    }
    await this.administer(
      'far sh -c "echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start"; echo',
    );
    this.viaFar = ['nsenter', `--target=${this.farPid}`, ...user, '--net', '--mount', '--wd=.'];
    const services = [NODE, fixture('network/internet.js'), world.root];
    await world.spawnBare(services, { via: this.viaFar }).readLine();
    return this;
  }

  async #certify(moreNames) {
    const names = [...CERTIFIED, ...moreNames].map((name) => `DNS:${name}`).join();
    const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1';
    const result = await this.#world.runBare([
      ...`openssl ${request} -keyout key.pem -out cert.pem -subj /CN=test`.split(' '),
      ...['-addext', `subjectAltName=${names}`],
    ]);
    assertExit(result);
    const file = (this.certificate = this.#world.path('cert.pem'));
    this.trust = { NODE_EXTRA_CA_CERTS: file, SSL_CERT_FILE: file, CURL_CA_BUNDLE: file };
  }

  dispose() {
    return this.#world.dispose();
  }

  /** A path in the folder of the far side's services. They serve its `files`. */
  path(name) {
    return this.#world.path(name);
  }

  /** Runs shell commands with every capability on the host. They must print one line, at the end. */
  administer(commands) {
    this.#shell.write(`${commands}\n`);
    return this.#shell.readLine();
  }

  /** Puts the names back as they were, and forgets the events. */
  reset() {
    this.setZone({});
    this.setHosts('');
    this.forget();
  }

  setZone(additions) {
    this.#world.write('zone.json', JSON.stringify({ ...ZONE, ...additions }));
  }

  setHosts(lines) {
    this.#world.write('hosts', `127.0.0.1 localhost\n::1 localhost\n${lines}\n`);
  }

  forget() {
    this.#world.write('events.jsonl');
  }

  /** What of one kind has reached the far side: dns, http, tls, upgrade, bytes, udp or proxy. */
  seen(kind) {
    const lines = this.#world.read('events.jsonl').split('\n').slice(0, -1);
    return lines.map((line) => JSON.parse(line)).filter((event) => event.kind === kind);
  }

  /** A world whose processes all start on this network's host. */
  world(t) {
    this.reset();
    return new NetworkWorld(t, this);
  }
}

class NetworkWorld extends World {
  constructor(t, network) {
    super(t);
    this.network = network;
  }

  spawnBare(command, { via = [], isFar = false, ...options } = {}) {
    const place = isFar ? this.network.viaFar : this.network.via;
    return super.spawnBare(command, { ...options, via: [...place, ...via] });
  }

  connectBare(command, { via = [], ...options } = {}) {
    return super.connectBare(command, { ...options, via: [...this.network.via, ...via] });
  }

  /** client.js, unconfined: the control. */
  clientBare(options) {
    return remoteControl(this.spawnBare([NODE, fixture('network/client.js')], options));
  }

  /** client.js, confined. */
  client(flags, options) {
    return remoteControl(this.spawn(flags, [NODE, fixture('network/client.js')], options));
  }

  /** Waits for the logged denial with these fields, and gives all of it. */
  denial(fields, name) {
    const matches = (event) => Object.entries(fields).every(([key, value]) => event[key] === value);
    const what = () => `a denial ${JSON.stringify(fields)} in ${JSON.stringify(this.log(name))}`;
    return waitFor(what, () => this.log(name).find(matches), 20_000);
  }
}

export const allow = (...rules) => rules.flatMap((rule) => ['--allow-host', rule]);

/** The broker ends a connection with a reset, which a client may meet in several ways. */
export function assertReset(result) {
  assert.match(String(result), /^(RESET|ECONNRESET|EPIPE|UND_ERR_SOCKET)$/);
}
