// An npm registry and a Python index on the guest's loopback, both behind a password.
import crypto from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';

import { assertExit, fixture } from '../../e2e/lib/index.js';
import { buildWheel } from '../../e2e/lib/wheels.js';

const ADDRESS = '127.0.0.1:4873';
const FOLDER = '/srv/registry';

export const PASSWORD = 'canary-of-the-registry';
const LOGIN = `builder:${PASSWORD}`;

/** The registry's credentials as they are written, in any file. */
export const CREDENTIALS = [PASSWORD, btoa(LOGIN)];

/** What `docker build` needs to reach it. */
export const REGISTRY_FLAGS = [
  '--network=host',
  ...['npmrc', 'pip.conf'].map((id) => `--secret=id=${id},src=${FOLDER}/${id}`),
];

/** Its install script leaves a record of what it could see. */
async function publishToNpm(world, version) {
  const postinstall =
    '{ id -u; env; cat /run/secrets/*; find ~ -type f -exec cat {} +; } >seen; true';
  const manifest = {
    name: 'tiny-server',
    version,
    type: 'module',
    bin: { other: 'server.js' },
    scripts: { postinstall },
  };
  world.write('package/package.json', JSON.stringify(manifest));
  fs.copyFileSync(fixture('exported/server.js'), world.path('package/server.js'));
  const archive = world.write(`registry/www/${version}.tgz`);
  assertExit(await world.runBare(['tar', '-czf', archive, 'package']));
  const shasum = crypto.hash('sha1', fs.readFileSync(archive));
  return { ...manifest, dist: { shasum, tarball: `http://${ADDRESS}/${version}.tgz` } };
}

/** Serves `tiny-server` 1.0.0 and 2.0.0 for npm, and `tiny` 1.0 for Python, until the world ends. */
export async function startRegistry(world, guest) {
  const versions = {};
  for (const version of ['1.0.0', '2.0.0']) versions[version] = await publishToNpm(world, version);
  const about = { name: 'tiny-server', 'dist-tags': { latest: '2.0.0' }, versions };
  world.write('registry/www/tiny-server', JSON.stringify(about));

  const wheel = await buildWheel(world, 'tiny', fs.readFileSync(fixture('exported/server.py')));
  const name = path.basename(wheel);
  world.write(`registry/www/${name}`, fs.readFileSync(wheel));
  world.write('registry/www/simple/tiny/index.html', `<a href="/${name}">${name}</a>`);

  world.write('registry/httpd.conf', `/:${LOGIN}\n`);
  world.write(
    'registry/npmrc',
    `registry=http://${ADDRESS}/\n//${ADDRESS}/:_auth=${btoa(LOGIN)}\n`,
  );
  world.write('registry/pip.conf', `[global]\nindex-url = http://${LOGIN}@${ADDRESS}/simple\n`);
  await guest.copyIn([world.path('registry')], path.dirname(FOLDER));
  const serve = `busybox httpd -f -p ${ADDRESS} -h ${FOLDER}/www -c ${FOLDER}/httpd.conf`;
  await guest.asRoot(`systemd-run --quiet --collect --unit=test-registry ${serve}`);
  world.defer(() => guest.asRoot('systemctl stop test-registry'));
}
