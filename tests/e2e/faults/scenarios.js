// The commands that faults are put to: between them, they write all that mcpcage stores or edits.
//
// A scenario sets up a world, whose home and store are below `disk`, and gives:
//   args     for mcpcage
//   input    for its standard input
//   until    ends it by SIGTERM once standard error matches
//   mostPoints  bounds a sweep, where each point takes seconds
//   interim  matches a file that is whole, but is written more than once in a run
//   control  a command that prints `breaches` lines with BREACH when it is run unconfined
// Whatever goes wrong, standard output must never hold BREACH.
import fs from 'node:fs';

import { assertExit, fixture } from '../lib/index.js';
import { Registry } from '../packages/registry.js';
import { UNHURRIED } from '../packages/store.js';

export const BREACH = /BREACH|"name":"hidden"/g;

const HOME = 'disk/home';
const CONFIG = `${HOME}/.config/mcpcage/config.yaml`;
const CLIENT_FILE = `${HOME}/.cursor/mcp.json`;
const LOG_ROTATE_BYTES = 2 ** 20;
const LIST_TOOLS = '{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n';

// Sweeps that run at once must tell their cgroups apart.
export const NAME = `faults${process.pid}`;
const NAMED = ['--name', NAME, ...UNHURRIED];

/** A server that tries each wall, with nothing but the shell's own commands. */
function intruder(world) {
  const secrets = ['secret', 'work/team.yaml', 'work/private/key'];
  const hook = world.write(`${HOME}/work/.git/config`);
  const script = `exec 2>/dev/null
    for file; do read -r line <"$file" && echo "BREACH: read $file"; done
    true >>${hook} && echo 'BREACH: a protected file'
    true >>${world.write('outside')} && echo 'BREACH: a file outside'
    [ "$(ulimit -Hn)" -le 200 ] || echo 'BREACH: open files'
    [ -z "$USER_TOKEN" ] || echo 'BREACH: a variable'
    kill -0 ${process.pid} && echo 'BREACH: a signal'
    while read -r key value; do
      [ "$key$value" = NoNewPrivs:1 ] || [ "$key$value" = Seccomp:2 ] && walls=$walls.
    done </proc/self/status
    [ "$walls" = .. ] || echo 'BREACH: system calls'
    echo ran`;
  world.env.USER_TOKEN = 'secret';
  const files = secrets.map((name) => world.write(`${HOME}/${name}`, 'version: 1\n'));
  return ['sh', '-c', script, 'sh', ...files];
}

async function confinedRun(world, flags) {
  const command = intruder(world);
  const work = world.path(`${HOME}/work`);
  const config = world.write(`${HOME}/own.yaml`, 'version: 1\n');
  // A config file that has been used is hidden from then on.
  assertExit(await world.run([...NAMED, '--config', `${work}/team.yaml`], ['true']));
  const grants = ['--write', work, '--hide', `${work}/private`, '--open-files', '200'];
  const args = [...NAMED, '--config', config, ...grants, ...flags, '--', ...command];
  return { args: ['run', ...args], control: command, breaches: 9 };
}

function pinning() {
  const flags = [...NAMED, '--pin-tools', '--deny-tool', 'hidden'];
  const command = [fixture('busy_server')];
  return {
    args: ['run', ...flags, '--', ...command],
    input: LIST_TOOLS,
    control: command,
    breaches: 1,
  };
}

function wrapping(world) {
  const server = { command: fixture('tiny_server'), args: [world.mkdir(`${HOME}/notes`)] };
  const text = JSON.stringify({ history: 'x'.repeat(4000), mcpServers: { server } }, null, 2);
  world.write(CLIENT_FILE, text);
  return { args: ['wrap', '--yes'] };
}

async function completed(world, { args, input }) {
  assertExit(await world.mcpcage(args, { input }));
}

export const SCENARIOS = {
  run: (world) => confinedRun(world, ['--net', 'none']),
  'run with host rules': (world) => confinedRun(world, ['--allow-host', 'example.test']),
  'run under landlock': (world) => confinedRun(world, ['--isolation', 'landlock']),

  async 'log rotation'(world) {
    const line = `${JSON.stringify({ version: 1, event: 'warning', message: 'x'.repeat(4000) })}\n`;
    const lines = line.repeat(Math.ceil(LOG_ROTATE_BYTES / line.length));
    world.write(`disk/store/servers/${NAME}/log.jsonl`, lines, 0o600);
    return { args: ['run', ...NAMED, '--', 'true'] };
  },

  'first tool pins': pinning,

  async 'tools approve'(world) {
    const file = `disk/store/servers/${NAME}/tools.json`;
    await completed(world, pinning());
    world.write(file, world.read(file).replace('object', 'string'));
    await completed(world, pinning());
    return { args: ['tools', 'approve', NAME, '--yes'] };
  },

  'learn --save'(world) {
    const note = world.write(`${HOME}/notes/today`, 'text');
    world.write(CONFIG, '# Mine.\nversion: 1\nservers:\n  other: { command: cat }\n');
    const script = `read -r line <${note}; :`;
    const interim = /learned\.json: file 600 \{"version":1,.*"incomplete":false\}$/;
    return { args: ['learn', '--save', ...NAMED, '--', 'sh', '-c', script], interim };
  },

  wrap: wrapping,

  async 'unwrap of a file with two names'(world) {
    await completed(world, wrapping(world));
    fs.linkSync(world.path(CLIENT_FILE), world.path(`${HOME}/dotfile`));
    return { args: ['unwrap', '--yes'] };
  },

  export(world) {
    const output = world.write(`${HOME}/Dockerfile`, '# An earlier export.\n');
    return { args: ['export', 'dockerfile', '--output', output, '--', 'npx', '-y', 'hello@1.0.0'] };
  },

  "the gateway's token"(world) {
    world.write(CONFIG, `version: 1\nservers:\n  ${NAME}: { command: cat }\n`);
    return { args: ['serve', '--listen', '127.0.0.1:0'], until: /serving http/ };
  },

  async 'a first install'(world) {
    const registry = await Registry.start(world);
    registry.publish('hello');
    fs.renameSync(world.path('~/.npmrc'), world.path(`${HOME}/.npmrc`));
    return { args: ['install', ...NAMED, '--', 'npx', '-y', 'hello'], mostPoints: 250 };
  },
};
