// What mcpcage adds to a start: for the smallest program, and for a real server.
import fs from 'node:fs';

import {
  compare,
  fixture,
  interleave,
  inWorld,
  officialServer,
  outputOf,
  pick,
  ROOT,
  target,
  tool,
  treePss,
} from './lib/index.js';

const INITIALIZE = {
  id: 1,
  method: 'initialize',
  params: {
    protocolVersion: '2025-11-25',
    capabilities: {},
    clientInfo: { name: 'bench', version: '1' },
  },
};

/** The least that is still a sandbox: new namespaces, a read-only system, /proc, /dev and /tmp. */
function bubblewrap(extraFlags = []) {
  const system = ['/usr', '/bin', '/sbin', '/lib', '/lib64', '/etc']
    .filter((folder) => fs.existsSync(folder))
    .flatMap((folder) =>
      fs.lstatSync(folder).isSymbolicLink()
        ? ['--symlink', fs.readlinkSync(folder), folder]
        : ['--ro-bind', folder, folder],
    );
  const kernel = ['--proc', '/proc', '--dev', '/dev', '--tmpfs', '/tmp'];
  return [tool('bwrap'), '--unshare-all', ...system, ...kernel, ...extraFlags];
}

async function smallestProgram(world) {
  // Node takes milliseconds to start a process, which would flatter the ratio. So C holds the clock.
  const time = (command) => () =>
    Number(outputOf([fixture('stopwatch'), ...command], { env: world.env, cwd: world.root }));
  const samples = await interleave(
    {
      bare: time(['/bin/true']),
      bubblewrap: time([...bubblewrap(), '/bin/true']),
      mcpcage: time(world.caged([], ['/bin/true'])),
    },
    { rounds: 200, warmUps: 5 },
  );

  console.log(`Bubblewrap alone is \`bwrap ${bubblewrap().slice(1).join(' ')}\`.\n`);
  const medians = compare('/bin/true, to its exit', samples, {
    unit: 'ms',
    baseline: 'bubblewrap',
  });
  target("within 2 times bubblewrap's time", medians.mcpcage <= 2 * medians.bubblewrap);
}

async function realServer(world) {
  const notes = world.mkdir('~/notes');
  const server = [...officialServer('filesystem'), notes];
  const firstReply = (command) => async () => {
    const start = performance.now();
    const child = world.spawnBare(command);
    let ms;
    child.process.stdout.once('data', () => (ms = performance.now() - start));
    child.send(INITIALIZE);
    const reply = await child.receive();
    if (!reply.result) throw new Error(`no result: ${JSON.stringify(reply)}`);
    const mebibytes = treePss(child.pid) / 2 ** 20;
    child.closeInput();
    await child.wait();
    return { ms, mebibytes };
  };
  const binds = [ROOT, server[0], notes].flatMap((each) => ['--ro-bind', each, each]);
  const samples = await interleave(
    {
      bare: firstReply(server),
      bubblewrap: firstReply([...bubblewrap(binds), ...server]),
      mcpcage: firstReply(world.caged(['--write', notes], server)),
    },
    { rounds: 21 },
  );

  compare('server-filesystem, to its first reply', pick(samples, 'ms'), { unit: 'ms' });
  compare('Its process tree, PSS', pick(samples, 'mebibytes'), { unit: 'MiB' });
  if (process.geteuid() !== 0) {
    console.log("Only root can read the PSS of mcpcage's own processes: it may be missing here.\n");
  }
}

await inWorld(smallestProgram);
await inWorld(realServer);
