// One start of a server: the time to its first reply, and the memory of its tree at that moment.
import { treePss } from '../../tests/e2e/lib/index.js';

export const INITIALIZE = {
  jsonrpc: '2.0',
  id: 1,
  method: 'initialize',
  params: {
    protocolVersion: '2025-11-25',
    capabilities: {},
    clientInfo: { name: 'bench', version: '1' },
  },
};

/** A variant for `interleave`, whose samples are {ms, mebibytes}. */
export function firstReply(world, command) {
  return async () => {
    const start = performance.now();
    const child = world.spawnBare(command);
    let ms;
    child.process.stdout.once('data', () => (ms = performance.now() - start));
    child.send(INITIALIZE);
    const reply = await child.receive(300_000);
    if (!reply.result) throw new Error(`no result: ${JSON.stringify(reply)}`);
    const mebibytes = treePss(child.pid) / 2 ** 20;
    child.closeInput();
    await child.wait();
    return { ms, mebibytes };
  };
}
