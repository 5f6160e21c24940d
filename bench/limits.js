// How closely CPU and disk rates are held, by each means that this host offers.
import fs from 'node:fs';

import { meansOnThisHost, MIB, onThisHost, Site } from '../tests/e2e/limits/site.js';
import { figure, LIFTED, sleep, table, target } from './lib/index.js';

const SECONDS = 20;
const CPU = { limit: 'cpus', flag: '--cpus', unit: 'cores', suffix: '', tolerance: 0.1 };
const DISK = { unit: 'MiB/s', suffix: 'M', tolerance: 0.2 };
const READ = { ...DISK, limit: 'ioRead', flag: '--io-read', value: 10 };
const WRITE = { ...DISK, limit: 'ioWrite', flag: '--io-write', value: 5 };

const LOADS = [
  { ...CPU, value: 0.5, act: 'spin' },
  { ...CPU, value: 0.25, act: 'spin-in-children' },
  { ...READ, act: 'read-uncached' },
  { ...WRITE, act: 'write-synced' },
  // The kernel caps these on their way to the disk, which the writer does not see.
  { ...WRITE, act: 'write-buffered', onlyBy: 'watchdog' },
];

async function withHog(enforcement, flags, body) {
  const site = new Site(null, onThisHost('--enforcement', enforcement));
  try {
    const folder = site.world.mkdir('disk');
    fs.writeFileSync(`${folder}/data`, Buffer.alloc(16 * MIB, 1), { flush: true });
    return await body(await site.connect([...flags, '--write', folder, '--cwd', folder]));
  } finally {
    await site.world.dispose();
  }
}

function rate(enforcement, flags, act, seconds) {
  return withHog(enforcement, [...LIFTED, '--nice', '0', ...flags], async (session) => {
    await sleep(2000); // The hard case is a burst that meets an idle watchdog.
    const done = await session.act(act, 1024, seconds);
    return done.figure / done.seconds;
  });
}

async function rates() {
  const best = await meansOnThisHost();
  const rows = [];
  const misses = new Set();
  for (const load of LOADS) {
    const free = await rate('best', [], load.act, 1);
    for (const means of new Set([load.onlyBy ?? best[load.limit], 'watchdog'])) {
      const flags = [load.flag, `${load.value}${load.suffix}`];
      const held = await rate(means === 'watchdog' ? means : 'best', flags, load.act, SECONDS);
      const error = held / load.value - 1;
      if (Math.abs(error) > load.tolerance) misses.add(load.unit);
      const amounts = [free, load.value, held].map((each) => `${figure(each)} ${load.unit}`);
      rows.push([
        load.act,
        means,
        ...amounts,
        `${error < 0 ? '' : '+'}${(100 * error).toFixed(1)}%`,
      ]);
    }
  }
  table(['Load', 'Enforced by', 'With no limit', 'Limit', `Over ${SECONDS} s`, 'Off by'], rows);
  target('CPU within 10% of its limit', !misses.has(CPU.unit));
  target('disk rates within 20% of their limits', !misses.has(DISK.unit));
}

await rates();
