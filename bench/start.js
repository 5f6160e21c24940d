// What mcpcage adds to a start: for the smallest program, and for a real server.
import fs from 'node:fs';

import { firstReply } from './lib/first-reply.js';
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
} from './lib/index.js';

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
  const binds = [ROOT, server[0], notes].flatMap((each) => ['--ro-bind', each, each]);
  const samples = await interleave(
    {
      bare: firstReply(world, server),
      bubblewrap: firstReply(world, [...bubblewrap(binds), ...server]),
      mcpcage: firstReply(world, world.caged(['--write', notes], server)),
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
