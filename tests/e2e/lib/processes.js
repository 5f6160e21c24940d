// The host's view of processes, from /proc.
import fs from 'node:fs';

/** The text of /proc/PID/NAME, or '' when the process has gone or keeps it private. */
export function procFile(pid, name) {
  try {
    return fs.readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch {
    return '';
  }
}

/** The fields of a /proc/PID/status text, by name. */
export function parseStatus(text) {
  return Object.fromEntries([...text.matchAll(/^(\w+):[ \t]*(.*)$/gm)].map((m) => [m[1], m[2]]));
}

export function commandLine(pid) {
  return procFile(pid, 'cmdline').split('\0').slice(0, -1);
}

/** A zombie counts as gone. */
export function isAlive(pid) {
  return /^[^ZX]/.test(parseStatus(procFile(pid, 'status')).State ?? '');
}

function allPids() {
  return fs
    .readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map(Number);
}

/** `pid` and its living descendants, parents first. */
export function processTree(pid) {
  const parents = allPids().map((each) => [each, parseStatus(procFile(each, 'status')).PPid]);
  const tree = [pid];
  for (const member of tree) {
    tree.push(...parents.filter(([, parent]) => Number(parent) === member).map(([each]) => each));
  }
  return tree.filter(isAlive);
}

/** The living processes whose arguments hold `text`. */
export function processesMentioning(text) {
  return allPids().filter((pid) => procFile(pid, 'cmdline').includes(text) && isAlive(pid));
}

/** The proportional set size of `pid` and its descendants, in bytes. */
export function treePss(pid) {
  return processTree(pid)
    .map((each) => Number(/^Pss:\s+(\d+)/m.exec(procFile(each, 'smaps_rollup'))?.[1] ?? 0))
    .reduce((sum, kibibytes) => sum + 1024 * kibibytes, 0);
}
