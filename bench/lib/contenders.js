// The ways to run a command that the table compares.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

import {
  needsFirejail,
  needsLandlock,
  needsTools,
  NODE,
  ROOT,
  tool,
} from '../../tests/e2e/lib/index.js';

export const BARE = 'no sandbox';
export const FIREJAIL_BACKEND = 'firejail back end';
export const LANDLOCK_BACKEND = 'landlock back end';
export const WATCHDOG = 'watchdog alone';
export const CAT = '`cat` on both sides';

/** Those that every row has. */
export const MAIN = [BARE, 'bubblewrap', 'firejail', 'srt', 'mcpcage'];

const SRT = path.join(ROOT, 'node_modules/@anthropic-ai/sandbox-runtime/dist/cli.js');
const HARDENING = [
  ...['caps.drop all', 'nonewprivs', 'noroot', 'nogroups', 'seccomp', 'ipc-namespace'],
  ...['private-dev', 'private-tmp', 'dbus-user none', 'dbus-system none'],
];

const isBelow = (file, folder) => file.startsWith(`${folder}/`);
const eachWith = (flag, values) => values.flatMap((value) => [flag, value]);

function newFile(world, name, content) {
  return world.write(path.join(fs.mkdtempSync(world.path('settings-')), name), content);
}

/** What other sandboxes must be shown, and mcpcage finds by itself. */
function programFiles(command) {
  return [ROOT, command[0]].filter((each) => path.isAbsolute(each) && !/^\/(usr|bin)\//.test(each));
}

/** The least that is still a sandbox: new namespaces, a read-only system, /proc, /dev and /tmp. */
function bubblewrap(world, command, { read, write }) {
  const system = ['/usr', '/bin', '/sbin', '/lib', '/lib64', '/etc']
    .filter((folder) => fs.existsSync(folder))
    .flatMap((folder) =>
      fs.lstatSync(folder).isSymbolicLink()
        ? ['--symlink', fs.readlinkSync(folder), folder]
        : ['--ro-bind', folder, folder],
    );
  return [
    ...[tool('bwrap'), '--unshare-all', ...system],
    ...['--proc', '/proc', '--dev', '/dev', '--tmpfs', '/tmp'],
    ...read.flatMap((each) => ['--ro-bind', each, each]),
    ...write.flatMap((each) => ['--bind', each, each]),
    ...command,
  ];
}

function firejail(world, command, { read, write }) {
  const shown = [...read, ...write];
  // A whitelist hides the rest of its top folder, and cannot be joined with --private.
  const needsHome = shown.some((each) => isBelow(each, os.userInfo().homedir));
  const profile = [
    ...HARDENING,
    ...(needsHome ? [] : ['private']),
    ...['keep-var-tmp', 'writable-var'], // The world is there.
    ...shown.map((each) => `whitelist ${each}`),
    ...read.map((each) => `read-only ${each}`),
  ];
  const file = newFile(world, 'bench.profile', `${profile.join('\n')}\n`);
  return [tool('firejail'), '--quiet', `--profile=${file}`, ...command];
}

/** srt shows every file unless told otherwise, so only write grants cost it anything. */
function srt(world, command, { write, hosts }) {
  const settings = {
    network: { allowedDomains: hosts, deniedDomains: [] },
    filesystem: { denyRead: [], allowWrite: write, denyWrite: [] },
  };
  const file = newFile(world, 'srt.json', JSON.stringify(settings));
  return [NODE, SRT, '--settings', file, ...command];
}

function showingProgram(sandbox) {
  return (world, command, needs) => {
    const isOurs = command.some((word) => isBelow(word, ROOT));
    return sandbox(world, command, { ...needs, read: isOurs ? programFiles(command) : [] });
  };
}

function mcpcage(...ownFlags) {
  return (world, command, { write, hosts, flags }) =>
    world.caged(
      [...ownFlags, ...eachWith('--write', write), ...eachWith('--allow-host', hosts), ...flags],
      command,
    );
}

const backend = (type) => mcpcage('--isolation', type, '--fallback', 'none');

const CONTENDERS = {
  [BARE]: { wrap: (world, command) => command },
  [CAT]: { wrap: (world, command) => ['/bin/sh', '-c', 'cat | "$@" | cat', 'sh', ...command] },
  bubblewrap: { wrap: showingProgram(bubblewrap) },
  firejail: { wrap: showingProgram(firejail), lack: needsFirejail() },
  srt: { wrap: srt, lack: needsTools('rg', 'socat') },
  mcpcage: { wrap: backend('bubblewrap') },
  [WATCHDOG]: { wrap: mcpcage('--fallback', 'none', '--enforcement', 'watchdog') },
  [FIREJAIL_BACKEND]: { wrap: backend('firejail'), lack: needsFirejail() },
  [LANDLOCK_BACKEND]: { wrap: backend('landlock'), lack: needsLandlock() },
};

/** {name: why it cannot run on this host}. */
export const MISSING = Object.fromEntries(
  Object.entries(CONTENDERS).flatMap(([name, { lack }]) => (lack ? [[name, lack]] : [])),
);

/**
 * {name: command line}, for those of `names` that can run here. `write` and `hosts` are what the
 * command needs, and `flags` are for mcpcage.
 */
export function commandLines(world, names, command, { write = [], hosts = [], flags = [] } = {}) {
  return Object.fromEntries(
    names
      .filter((name) => !MISSING[name])
      .map((name) => [name, CONTENDERS[name].wrap(world, command, { write, hosts, flags })]),
  );
}
