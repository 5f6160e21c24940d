// The part of tests/guest/dev that needs the Guest class.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

import { Guest } from './guest.js';

const KEEP_MS = 2 * 3600 * 1000;

/** Boots, makes `link` lead to the guest's folder, and waits to be told to stop. */
async function keep(guest, link, kernel, memory) {
  const told = new Promise((resolve) => {
    process.on('SIGTERM', resolve);
    setTimeout(resolve, KEEP_MS).unref();
  });
  await guest.start({ kernel, memory });
  fs.writeFileSync(path.join(guest.folder, 'pid'), String(process.pid));
  fs.symlinkSync(process.env.MCPCAGE_GUEST, path.join(guest.folder, 'image'));
  fs.symlinkSync(guest.folder, link);
  await told;
  fs.rmSync(link);
}

async function use(guest, verb, args) {
  guest.join(process.env.MCPCAGE_GUEST_UP);
  if (verb === 'push') {
    await guest.installBuild();
  } else if (verb === 'copy') {
    const sources = args.slice(0, -1).map((each) => path.resolve(each));
    await guest.copyIn(sources, args.at(-1));
  } else {
    const [program, ...words] = guest.shell(verb, ['bash', '-c', args.join(' ')]);
    process.exitCode = spawnSync(program, words, { stdio: 'inherit' }).status ?? 1;
  }
}

const [verb, ...args] = process.argv.slice(2);
const guest = new Guest();
try {
  await (verb === 'keep' ? keep(guest, ...args) : use(guest, verb, args));
} finally {
  await guest.stop();
}
