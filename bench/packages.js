// The same npx line, unconfined and under mcpcage, once both have the package. The registry is on
// loopback, which flatters npx: it asks for the newest version at every start.
import { Registry } from '../tests/e2e/packages/registry.js';
import { firstReply } from './lib/first-reply.js';
import { compare, interleave, inWorld, pick, target } from './lib/index.js';

const PACKAGE = '@modelcontextprotocol/server-filesystem';
const ROUNDS = Number(process.argv[2] ?? 21);

await inWorld(async (world) => {
  const registry = await Registry.start(world);
  registry.publishReal(PACKAGE);
  const notes = world.mkdir('~/notes');
  const line = ['npx', '-y', PACKAGE, notes];

  // The first of the warm-up rounds installs.
  const samples = await interleave(
    {
      npx: firstReply(world, line),
      mcpcage: firstReply(world, world.caged(['--write', notes], line)),
    },
    { rounds: ROUNDS, warmUps: 2 },
  );

  const time = compare('server-filesystem, to its first reply', pick(samples, 'ms'), {
    unit: 'ms',
  });
  target('at least 2.5 times sooner than a warm npx', time.npx >= 2.5 * time.mcpcage);
  const memory = compare('Its process tree, PSS', pick(samples, 'mebibytes'), { unit: 'MiB' });
  target('at most 65% of its memory', memory.mcpcage <= 0.65 * memory.npx);
  if (process.geteuid() !== 0) {
    console.log("Only root can read the PSS of mcpcage's own processes: it may be missing here.\n");
  }
});
