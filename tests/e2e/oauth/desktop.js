// Stand-ins for the user's desktop and browser.
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import net from 'node:net';
import path from 'node:path';

import { SYSTEM_PATH, waitFor } from '../lib/index.js';

/** Gives `world` an xdg-open that only notes its arguments. Returns a function that lists them. */
export function addDesktop(world) {
  const record = world.write('opened');
  const opener = world.script('desktop/xdg-open', `echo noise; printf '%s\\n' "$@" >>${record}`);
  Object.assign(world.env, { PATH: `${path.dirname(opener)}:${SYSTEM_PATH}`, DISPLAY: 'made-up' });
  return () => world.read('opened').split('\n').slice(0, -1);
}

/** Follows a link and its redirects. A server may ask for a browser before it listens. */
export function browse(link) {
  return waitFor(`an answer from ${link}`, () =>
    fetch(link).then(
      (response) => response.text(),
      () => false,
    ),
  );
}

/** A port that nothing listens on, below those that the kernel hands out. */
export async function freePort() {
  for (;;) {
    const port = randomInt(20000, 30000);
    const server = net.createServer().listen(port, '127.0.0.1');
    const isFree = await once(server, 'listening').catch(() => false);
    await new Promise((resolve) => server.close(resolve));
    if (isFree) return port;
  }
}
