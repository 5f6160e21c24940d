// What each back end costs for each file that is opened.
import {
  BARE,
  commandLines,
  compare,
  FIREJAIL_BACKEND,
  interleave,
  inWorld,
  LANDLOCK_BACKEND,
  LIFTED,
  mapValues,
  MISSING,
  outputOf,
  skipped,
} from './lib/index.js';

const NAMES = [BARE, 'mcpcage', FIREJAIL_BACKEND, LANDLOCK_BACKEND];
const OPENS = 20_000;
const TIME_OPENS = `import os, sys, time
start = time.perf_counter()
for _ in range(${OPENS}): os.close(os.open(sys.argv[1], os.O_RDONLY))
print((time.perf_counter() - start) * 1e6 / ${OPENS})`;

async function timeOpens(world, title) {
  const command = ['/usr/bin/python3', '-c', TIME_OPENS, world.write('work/file')];
  const lines = commandLines(world, NAMES, command, { write: [world.path('work')], flags: LIFTED });
  const options = { env: world.env, cwd: world.root };
  const variants = mapValues(lines, (line) => () => Number(outputOf(line, options)));
  compare(title, await interleave(variants, { rounds: 5 }), { unit: 'µs' });
}

for (const name of NAMES) if (MISSING[name]) skipped(name, MISSING[name]);
await inWorld(async (world) => {
  await timeOpens(world, 'Opening a file');
  world.write('work/.ssh/key');
  await timeOpens(world, 'The same, in a grant that holds a hidden path');
});
