// Docker in the guest.
import { exportText } from '../../e2e/export/exporting.js';
import { assertExit, World } from '../../e2e/lib/index.js';
import { GUEST_PATIENCE_MS } from '../guest.js';
import { BASE_IMAGE } from './base-image.js';
import { REGISTRY_FLAGS } from './registry.js';

/** Runs `docker ARGS`, which must succeed, and gives its output. */
export async function docker(guest, args, input) {
  const command = ['env', 'DOCKER_BUILDKIT=1', 'docker', ...args];
  return assertExit(
    await guest.run('root', command, { input, timeoutMs: 2 * GUEST_PATIENCE_MS }),
  ).stdout.trim();
}

/** Builds a Dockerfile, on the stand-in for its base images. `context` is a folder of the guest. */
export function buildImage(guest, tag, dockerfile, context) {
  const bases = ['BASE_IMAGE', 'BUILD_IMAGE'].map((name) => `--build-arg=${name}=${BASE_IMAGE}`);
  const source = context ? ['-f', '-', context] : ['-'];
  return docker(
    guest,
    ['build', '--quiet', '-t', tag, ...bases, ...REGISTRY_FLAGS, ...source],
    dockerfile,
  );
}

export async function buildExported(guest, name, entry, context) {
  const world = new World();
  const dockerfile = await exportText(world, 'dockerfile', { [name]: entry }).finally(() =>
    world.dispose(),
  );
  await buildImage(guest, `localhost/mcp-${name}`, dockerfile, context);
}

export function waitUntilHealthy(guest, container) {
  return guest.asRoot(`
    until state=$(docker inspect -f '{{.State.Status}} {{.State.Health.Status}}' ${container})
      [ "$state" != 'running starting' ]; do sleep 5; done
    [ "$state" = 'running healthy' ] || { docker logs ${container} >&2; exit 1; }`);
}
