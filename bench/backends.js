// What each back end costs: to start, to start a real server, and for each file that is opened.
import {
  compare,
  fixture,
  interleave,
  inWorld,
  needsFirejail,
  needsLandlock,
  officialServer,
  outputOf,
  skipped,
  timed,
} from './lib/index.js';

const OPENS = 20_000;
const TIME_OPENS = `import os, sys, time
start = time.perf_counter()
for _ in range(${OPENS}): os.close(os.open(sys.argv[1], os.O_RDONLY))
print((time.perf_counter() - start) * 1e6 / ${OPENS})`;

const types = ['bubblewrap'];
for (const [type, lack] of [
  ['firejail', needsFirejail()],
  ['landlock', needsLandlock()],
]) {
  if (lack) skipped(type, lack);
  else types.push(type);
}

async function measure(world, { title, unit, rounds }, flags, command, take) {
  const caged = (type) =>
    world.caged(['--isolation', type, '--fallback', 'none', ...flags], command);
  const variants = Object.fromEntries(types.map((type) => [type, () => take(caged(type))]));
  compare(title, await interleave({ bare: () => take(command), ...variants }, { rounds }), {
    unit,
  });
}

await inWorld(async (world) => {
  const figureOf = (command) => Number(outputOf(command, { env: world.env, cwd: world.root }));
  const file = world.write('work/file');
  const grant = ['--write', world.path('work'), '--cpus', 'unlimited'];
  const opens = ['/usr/bin/python3', '-c', TIME_OPENS, file];

  await measure(
    world,
    { title: '/bin/true, to its exit', unit: 'ms', rounds: 50 },
    [],
    ['/bin/true'],
    (command) => figureOf([fixture('stopwatch'), ...command]),
  );
  await measure(
    world,
    { title: 'server-filesystem, until a client is connected', unit: 'ms', rounds: 10 },
    grant,
    [...officialServer('filesystem'), world.path('work')],
    async (command) => {
      let session;
      const ms = await timed(async () => (session = await world.connectBare(command)));
      await session.close();
      return ms;
    },
  );
  await measure(world, { title: 'Opening a file', unit: 'µs', rounds: 5 }, grant, opens, figureOf);
  world.write('work/.ssh/key');
  await measure(
    world,
    { title: 'The same, in a grant that holds a hidden path', unit: 'µs', rounds: 5 },
    grant,
    opens,
    figureOf,
  );
});
