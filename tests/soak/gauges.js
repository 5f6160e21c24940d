// What the soak measures: a process, the store, and what is left on the host.
import fs from 'node:fs';
import path from 'node:path';

import { parseStatus, processesMentioning, procFile, waitFor } from '../e2e/lib/index.js';
import { cgroupsNamed } from '../e2e/limits/site.js';

const LOG = /^log(\.1)?\.jsonl$/;
const LOG_MAX_BYTES = 2 * 2 ** 20;

/** Those that have ended and were not waited for count too. */
export function childrenOf(pid) {
  const pids = fs.readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  return pids.filter((each) => Number(/.*\) . (\d+)/s.exec(procFile(each, 'stat'))?.[1]) === pid);
}

export function processGauges(who, pid) {
  const status = parseStatus(procFile(pid, 'status'));
  const kibibytes = (...keys) => keys.reduce((sum, key) => sum + parseInt(status[key], 10), 0);
  return {
    [`${who}: heap and stack, KiB`]: kibibytes('RssAnon', 'VmSwap'),
    [`${who}: mappings`]: procFile(pid, 'maps').split('\n').length - 1,
    [`${who}: descriptors`]: fs.readdirSync(`/proc/${pid}/fd`).length,
    [`${who}: threads`]: Number(status.Threads),
    [`${who}: children`]: childrenOf(pid).length,
  };
}

function storeFiles(world) {
  return fs.readdirSync(world.store, { recursive: true }).map((name) => ({
    name,
    isLog: LOG.test(path.basename(name)),
    status: fs.lstatSync(path.join(world.store, name), { throwIfNoEntry: false }),
  }));
}

/** The logs grow until they are rotated, so `leftovers` holds them to their bound instead. */
export function storeGauges(world) {
  const files = storeFiles(world).filter(({ isLog }) => !isLog);
  const sizes = files.map(({ status }) => (status?.isFile() ? status.size : 0));
  return {
    'store: files, without logs': files.length,
    'store: their bytes': sizes.reduce((sum, size) => sum + size, 0),
  };
}

/** What the servers whose names begin with `name` have on the host. */
export function onHost(world, name) {
  const mounts = procFile('self', 'mountinfo').split('\n');
  return {
    processes: processesMentioning(name),
    cgroups: cgroupsNamed(`${name}*`),
    mounts: mounts.filter((line) => line.includes(world.root)),
    'temporary files': fs.readdirSync(world.tmp),
  };
}

export function hostGauges(world, name) {
  const found = Object.entries(onHost(world, name));
  return Object.fromEntries(found.map(([kind, all]) => [`host: ${kind}`, all.length]));
}

/** A line for each thing that is still there, once all servers have ended. */
export async function leftovers(world, name) {
  await waitFor('the end', () => processesMentioning(name).length === 0).catch(() => {});
  const files = storeFiles(world);
  const found = {
    ...onHost(world, name),
    'in the store': files
      .map((file) => file.name)
      .filter((file) => /^(runs|tmp)\/|draft|mountpoints|\/home\//.test(file)),
    'logs beyond their bound': files
      .filter(({ isLog, status }) => isLog && status.size > LOG_MAX_BYTES)
      .map((file) => file.name),
  };
  return Object.entries(found)
    .filter(([, all]) => all.length > 0)
    .map(([kind, all]) => `LEFT: ${all.length} ${kind}, such as ${all[0]}`);
}
