// All that is in a folder, as a Map from each path to {kind, content, mode, inode}.
import fs from 'node:fs';
import path from 'node:path';

// What npm keeps for itself is not ours to judge, and is large.
const FOREIGN = /^store\/npm-cache/;

function describe(file) {
  const status = fs.lstatSync(file);
  const entry = { mode: status.mode & 0o7777, inode: status.ino };
  if (status.isFile()) return { ...entry, kind: 'file', content: fs.readFileSync(file, 'latin1') };
  if (status.isSymbolicLink()) return { ...entry, kind: 'link', content: fs.readlinkSync(file) };
  return { ...entry, kind: status.isDirectory() ? 'folder' : 'special', content: '' };
}

export function takeSnapshot(top, below = '', snapshot = new Map()) {
  for (const each of fs.readdirSync(path.join(top, below)).sort()) {
    const name = path.join(below, each);
    if (FOREIGN.test(name)) continue;
    snapshot.set(name, describe(path.join(top, name)));
    if (snapshot.get(name).kind === 'folder') takeSnapshot(top, name, snapshot);
  }
  return snapshot;
}

export function restoreSnapshot(top, snapshot) {
  const firstNames = new Map();
  for (const name of fs.readdirSync(top)) fs.rmSync(path.join(top, name), { recursive: true });
  for (const [name, { kind, content, mode, inode }] of snapshot) {
    const file = path.join(top, name);
    if (kind === 'folder') fs.mkdirSync(file, mode);
    else if (kind === 'link') fs.symlinkSync(content, file);
    else if (firstNames.has(inode)) fs.linkSync(firstNames.get(inode), file);
    else fs.writeFileSync(file, content, { encoding: 'latin1', mode });
    firstNames.set(inode, file);
  }
}

/** Takes out what differs from one run to the next: times, random names and the token. */
export function steady(text) {
  return text
    .replace(/\d{8}T[\d.]+Z/g, 'TIME')
    .replace(/("began":|"installedAt":)("[^"]*"|\d+)/g, '$1TIME')
    .replace(/^[\da-f]{64}\n$/, 'TOKEN')
    .replace(/(hello-|tmp\/)[\da-f]{8}\b/g, '$1ID')
    .replace(/(@|\.new-)[\da-f]{16}|(draft-)\w+/g, '$1$2ID');
}

export const isLog = (name) => /\/log(\.1)?\.jsonl$/.test(name);

/** A snapshot as lines that can be compared: a Set of 'PATH: KIND MODE CONTENT'. */
export function linesOf(snapshot) {
  // A run that ends at once makes no registry.
  const entries = [...snapshot].filter(([name]) => !isLog(name) && name !== 'store/runs');
  return new Set(
    entries.map(
      ([name, { kind, mode, content }]) =>
        `${steady(name)}: ${kind} ${mode.toString(8)} ${steady(content).trimEnd()}`,
    ),
  );
}
