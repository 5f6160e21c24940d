// A Kubernetes control plane on loopback: etcd, the API server, and the controllers that make a
// Deployment's pods. It has no node, so a pod is admitted and never runs.
import fs from 'node:fs';
import https from 'node:https';

import { assertExit, tool, waitFor } from '../e2e/lib/index.js';
import { freePort } from '../e2e/oauth/desktop.js';
import { platformTool } from './platforms.js';

const TOKEN = 'token-of-the-tests';
const START_MS = 300_000;

async function freePorts(count) {
  const ports = new Set();
  while (ports.size < count) ports.add(await freePort());
  return ports;
}

export class Cluster {
  #world;
  #port;
  #programs = [];

  constructor(world) {
    this.#world = world;
  }

  async start() {
    const world = this.#world;
    const [port, etcd, peer] = await freePorts(3);
    this.#port = port;
    const certificate = 'req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test';
    const names = ['-addext', 'subjectAltName=IP:127.0.0.1'];
    assertExit(await world.runBare([tool('openssl'), ...certificate.split(' '), ...names]));
    world.write('tokens', `${TOKEN},tester,1,system:masters\n`);

    this.#run('etcd', {
      'data-dir': 'etcd',
      'listen-client-urls': `http://127.0.0.1:${etcd}`,
      'advertise-client-urls': `http://127.0.0.1:${etcd}`,
      'listen-peer-urls': `http://127.0.0.1:${peer}`,
    });
    this.#run('kube-apiserver', {
      'etcd-servers': `http://127.0.0.1:${etcd}`,
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'endpoint-reconciler-type': 'none',
      'secure-port': port,
      'tls-cert-file': 'cert',
      'tls-private-key-file': 'key',
      'token-auth-file': 'tokens',
      'service-account-issuer': 'test',
      'service-account-key-file': 'key',
      'service-account-signing-key-file': 'key',
      'service-cluster-ip-range': '192.0.2.0/24',
    });
    const isReady = async () => (await this.request('GET', '/readyz').catch(() => {}))?.status;
    await this.waitFor('the API server', async () => (await isReady()) === 200);

    const access = {
      clusters: [
        {
          name: 'test',
          cluster: { server: `https://127.0.0.1:${port}`, 'certificate-authority': 'cert' },
        },
      ],
      users: [{ name: 'test', user: { token: TOKEN } }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
      'current-context': 'test',
    };
    this.#run('kube-controller-manager', {
      kubeconfig: world.write('kubeconfig', JSON.stringify(access)),
      controllers: 'deployment,replicaset,serviceaccount',
      'leader-elect': false,
      'secure-port': 0,
    });
  }

  waitFor(what, check) {
    const logs = () => this.#programs.map((program) => program.stderr.slice(-1500)).join('\n');
    return waitFor(() => `${what}\n${logs()}`, check, START_MS);
  }

  /** `body` is YAML or JSON. Gives {status, text, warning}. */
  request(method, path, body) {
    const headers = { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/yaml' };
    const ca = fs.readFileSync(this.#world.path('cert'));
    const options = { host: '127.0.0.1', port: this.#port, method, path, headers, ca };
    return new Promise((resolve, reject) => {
      const answered = async (reply) => {
        const text = Buffer.concat(await reply.toArray()).toString();
        resolve({ status: reply.statusCode, text, warning: reply.headers.warning });
      };
      https.request(options, answered).on('error', reject).end(body);
    });
  }

  async get(path) {
    return JSON.parse((await this.request('GET', path)).text);
  }

  #run(name, flags) {
    const words = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    const command = ['setpriv', '--pdeathsig', 'KILL', platformTool(name), ...words];
    this.#programs.push(this.#world.spawnBare(command));
  }
}
