// An npm registry on loopback, with packages that a test makes or repacks from node_modules.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';

import { listen, ROOT } from '../lib/index.js';

const packed = new Map(); // Real packages by folder, for all of a file's tests.

// What npm 12 needs before it fetches from git or runs a script.
const PERMISSIONS = 'allow-git=all\nallow-remote=all\ndangerously-allow-all-scripts=true\n';

// Most files of a real package are never loaded, and an install's time goes by their number.
const LEFT_OUT = ['./node_modules', '*.map', '*.ts', '*.[cm]ts', '*.md', './test', 'examples'];

/** npm and pnpm take an archive that is not compressed. */
function pack(folder) {
  const options = ['--transform=s,^\\.,package,', ...LEFT_OUT.map((each) => `--exclude=${each}`)];
  return execFileSync('tar', ['-c', ...options, '-C', folder, '.'], { maxBuffer: 1 << 28 });
}

function locate(name, from) {
  const folder = path.join(from, 'node_modules', name);
  if (fs.existsSync(folder)) return folder;
  return from === ROOT ? null : locate(name, path.dirname(from));
}

/** Writes a package whose program, of the same name, runs `main`. Gives its folder. */
export function writePackage(world, name, { main, files = {}, ...fields } = {}) {
  const manifest = { name, version: '1.0.0', bin: { [path.basename(name)]: 'cli.js' }, ...fields };
  const folder = world.path(`sources/${name}-${manifest.version}`);
  const source = main ?? `console.log('${name} ${manifest.version}', ...process.argv.slice(2))`;
  world.write(`${folder}/package.json`, JSON.stringify(manifest));
  world.write(`${folder}/cli.js`, `#!/usr/bin/env node\n${source}\n`, 0o755);
  for (const [file, text] of Object.entries(files)) world.write(`${folder}/${file}`, text);
  return folder;
}

export class Registry {
  /** The paths that have been asked for. */
  requests = [];
  /** While it is a promise, archives wait for it. */
  gate = null;
  #packages = new Map();
  #archives = new Map();

  /** With `token`, it serves only those who show it. The world's ~/.npmrc is pointed at it. */
  static async start(world, { token, permitsAll = true } = {}) {
    const registry = new Registry();
    registry.world = world;
    registry.server = http.createServer((request, reply) => {
      const isAllowed = !token || request.headers.authorization === `Bearer ${token}`;
      if (isAllowed) return registry.#serve(decodeURIComponent(request.url), reply);
      return reply.writeHead(401).end('{}');
    });
    registry.url = `http://127.0.0.1:${await listen(world, registry.server)}/`;
    const login = token ? `${registry.url.slice('http:'.length)}:_authToken=\${TEST_TOKEN}\n` : '';
    world.write('~/.npmrc', `registry=${registry.url}\nupdate-notifier=false\n${login}`);
    if (permitsAll) {
      fs.appendFileSync(world.path('~/.npmrc'), PERMISSIONS);
      world.write('~/.config/pnpm/config.yaml', 'blockExoticSubdeps: false\n');
    }
    if (token) world.env.TEST_TOKEN = token;
    return registry;
  }

  /** Takes the arguments of writePackage. The last version published is the latest. */
  publish(name, fields) {
    const folder = writePackage(this.world, name, fields);
    return this.#add(folder, pack(folder));
  }

  /** Publishes a package of node_modules, and all that it depends on. */
  publishReal(name, from = ROOT, seen = new Set()) {
    const folder = locate(name, from);
    if (!folder || seen.has(folder)) return;
    seen.add(folder);
    if (!packed.has(folder)) packed.set(folder, pack(folder));
    const { dependencies, peerDependencies } = this.#add(folder, packed.get(folder));
    for (const each of Object.keys({ ...dependencies, ...peerDependencies })) {
      this.publishReal(each, folder, seen);
    }
  }

  /** Serves a git repository by git's dumb protocol. Gives its address. */
  publishRepository(folder) {
    const top = path.join(folder, '.git');
    execFileSync('git', ['-C', folder, 'update-server-info']);
    for (const name of fs.readdirSync(top, { recursive: true })) {
      const file = path.join(top, name);
      if (fs.statSync(file).isFile()) this.#archives.set(`repo.git/${name}`, fs.readFileSync(file));
    }
    return `git+${this.url}repo.git`;
  }

  close() {
    this.server.close();
    this.server.closeAllConnections();
  }

  #add(folder, archive) {
    const manifest = JSON.parse(fs.readFileSync(path.join(folder, 'package.json')));
    const { name, version } = manifest;
    const file = `${name}/-/${path.basename(name)}-${version}.tgz`;
    const integrity = `sha512-${createHash('sha512').update(archive).digest('base64')}`;
    const entry = { ...manifest, dist: { tarball: this.url + file, integrity } };
    const versions = { ...this.#packages.get(name)?.versions, [version]: entry };
    this.#packages.set(name, { name, versions, 'dist-tags': { latest: version } });
    this.#archives.set(file, archive);
    return entry;
  }

  async #serve(url, reply) {
    const [name] = url.slice(1).split('?');
    this.requests.push(name);
    reply.setHeader('cache-control', 'no-cache');
    if (this.#archives.has(name)) {
      await this.gate;
      return reply.end(this.#archives.get(name));
    }
    reply.writeHead(this.#packages.has(name) ? 200 : 404, { 'content-type': 'application/json' });
    return reply.end(JSON.stringify(this.#packages.get(name) ?? { error: 'Not found' }));
  }
}

/** Makes a repository of a folder. Gives its address. */
export function commit(folder) {
  const git = (...args) => execFileSync('git', ['-C', folder, ...args], { stdio: 'pipe' });
  git('init');
  git('add', '.');
  git('-c', 'user.name=test', '-c', 'user.email=test@example.com', 'commit', '-m', 'all');
  return `git+file://${folder}`;
}
