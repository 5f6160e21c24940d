// Stand-ins for parts of a host.
import { once } from 'node:events';

import { IS_ROOT, needsUnshare } from './requirements.js';

const MOUNT_NAMESPACE = IS_ROOT ? ['--mount'] : ['--mount', '--map-root-user'];

export function needsPrivateMounts() {
  return needsUnshare(...MOUNT_NAMESPACE);
}

/** A `via` that first runs the shell script `mounts`, in a mount namespace that the host never sees. */
export function withPrivateMounts(mounts) {
  return ['unshare', ...MOUNT_NAMESPACE, 'sh', '-ec', `${mounts}\nexec "$@"`, 'sh'];
}

/** Has one of Node's servers listen until the test ends: on a unix socket, else on loopback. */
export async function listen(world, server, path) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  server.listen(path ? { path } : { host: '127.0.0.1', port: 0 });
  await once(server, 'listening');
  world.defer(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return path ?? String(server.address().port);
}
