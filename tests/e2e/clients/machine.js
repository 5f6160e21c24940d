// A made-up machine with MCP clients' files, and a stand-in for what a client does with an entry.
import fs from 'node:fs';
import path from 'node:path';

import { assertExit, MCPCAGE, ROOT, SYSTEM_PATH, waitFor, World } from '../lib/index.js';

export const FILES = {
  'claude-desktop': '~/.config/Claude/claude_desktop_config.json',
  'claude-code': '~/.claude.json',
  cursor: '~/.cursor/mcp.json',
  vscode: '~/.config/Code/User/mcp.json',
  windsurf: '~/.codeium/windsurf/mcp_config.json',
  zed: '~/.config/zed/settings.json',
  codex: '~/.codex/config.toml',
  gemini: '~/.gemini/settings.json',
  cline: '~/.cline/data/settings/cline_mcp_settings.json',
  opencode: '~/.config/opencode/opencode.jsonc',
};

/** A world that has the official servers on its PATH, and the folders that the samples name. */
export function machine(t) {
  const world = new World(t);
  world.env.PATH = `${path.join(ROOT, 'node_modules/.bin')}:${SYSTEM_PATH}`;
  world.write('~/notes/today', 'a note');
  world.mkdir('~/shop');
  return world;
}

export function sample(world, client) {
  const name = `${client}.${client === 'codex' ? 'toml' : 'json'}.txt`;
  const text = fs.readFileSync(path.join(ROOT, 'tests/fixtures/clients', name), 'utf8');
  return text.replaceAll('@HOME@', world.home);
}

export function writeServers(world, file, servers) {
  const key = file.includes('.vscode') ? 'servers' : 'mcpServers';
  return world.write(file, JSON.stringify({ [key]: servers }, null, 2));
}

export function readServers(world, file) {
  return Object.values(JSON.parse(world.read(file)))[0];
}

/** Wraps one entry of `file`. Gives what it became, mcpcage's flags in it, and the output. */
export async function wrapEntry(world, before, { file = FILES.cursor, args = [], code = 0 } = {}) {
  const written = writeServers(world, file, { server: before });
  const result = await world.mcpcage(['wrap', '--yes', '--file', written, ...args]);
  assertExit({ ...result, stderr: result.stdout + result.stderr }, code);
  const entry = readServers(world, file).server;
  const words = entry.command === MCPCAGE ? entry.args : ['--'];
  const flags = words.slice(words[1] === '--name' ? 3 : 2, words.indexOf('--')).join(' ');
  return { entry, flags, output: result.stdout + result.stderr };
}

/** Expands the placeholders of every client that the samples use. */
function expand(world, text) {
  return text
    .replace(/\$\{userHome\}|\$?\{env:HOME\}|\$HOME/g, world.home)
    .replaceAll('${workspaceFolder}', world.path('~/shop'))
    .replace(/\$\{\w+:-(.*?)\}/g, '$1');
}

/** Starts an entry as its client would, and connects to it. */
export function connectEntry(world, entry, { env, cwd = entry.cwd ?? world.root } = {}) {
  const words = [entry.command, entry.args ?? []].flat().map((word) => expand(world, word));
  return world.connectBare(words, { env: { ...env, ...entry.env }, cwd: expand(world, cwd) });
}

/** Starts `mcpcage ARGS` at a terminal. `asks(pattern)` waits for a question. */
export function atTerminal(world, args, options) {
  const line = [MCPCAGE, ...args].map((word) => `'${word}'`).join(' ');
  const child = world.spawnBare(['script', '-qec', line, '/dev/null'], options);
  child.asks = (question) =>
    waitFor(
      () => `${question} in ${child.stdout}`,
      () => question.test(child.stdout),
    );
  return child;
}
