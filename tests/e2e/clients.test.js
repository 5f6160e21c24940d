// wrap, unwrap and status on clients' files.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import vm from 'node:vm';

import {
  atTerminal,
  connectEntry,
  FILES,
  machine,
  readServers,
  sample,
  wrapEntry,
  writeServers,
} from './clients/machine.js';
import { assertExit, condaTool, MCPCAGE, needsConda, needsTools } from './lib/index.js';

const MEMORY = { command: 'mcp-server-memory' };
const needsTerminal = { skip: needsTools('script') };

const FORMS = {
  'as written': (text) => text,
  'with CR LF': (text) => text.replaceAll('\n', '\r\n'),
  'with a byte order mark': (text) => `\ufeff${text}`,
  'with tabs': (text) => text.replace(/^ +/gm, (spaces) => '\t'.repeat(spaces.length / 2)),
  'with spaces at line ends': (text) => text.replace(/(?<!\\)\n/g, ' \t\n'),
  'without a last line end': (text) => text.trimEnd(),
};

function writeSamples(world, form = FORMS['as written']) {
  for (const [client, file] of Object.entries(FILES)) {
    world.write(file, form(sample(world, client)));
  }
}

const readAll = (world) => Object.values(FILES).map((file) => world.read(file));

async function status(world, ...args) {
  return JSON.parse((await world.mcpcage(['status', '--json', ...args])).stdout);
}

/** The file as a parser other than ours reads it. JSON with comments is JavaScript. */
async function parse(world, file) {
  if (!file.endsWith('.toml')) return vm.runInNewContext(`(${world.read(file)})`);
  const code =
    'import json,sys,tomllib; json.dump(tomllib.load(sys.stdin.buffer), sys.stdout, default=str)';
  const result = await world.runBare([condaTool('python'), '-c', code], {
    input: world.read(file),
  });
  return JSON.parse(assertExit(result).stdout);
}

for (const [name, form] of Object.entries(FORMS)) {
  test(`every client's file comes back identical, ${name}`, async (t) => {
    const world = machine(t);
    writeSamples(world, form);
    const before = readAll(world);

    const { stdout } = assertExit(await world.mcpcage(['wrap', '--yes']));
    assert.doesNotMatch(stdout, /SECRET/);
    const wrapped = readAll(world);
    for (const [i, text] of wrapped.entries()) {
      assert.ok(text.includes(MCPCAGE));
      assert.equal(text.split('SECRET').length, before[i].split('SECRET').length);
      assert.equal(/(?<!\r)\n/.test(text), /(?<!\r)\n/.test(before[i]));
    }
    assert.match(assertExit(await world.mcpcage(['wrap', '--yes'])).stdout, /Nothing to change/);
    assert.deepEqual(readAll(world), wrapped);

    assert.doesNotMatch(assertExit(await world.mcpcage(['unwrap', '--yes'])).stdout, /SECRET/);
    assert.deepEqual(readAll(world), before);
  });
}

for (const [client, file] of Object.entries(FILES)) {
  const skip = client === 'codex' && needsConda('python');
  test(`${client}: the wrapped entry starts a real server`, { skip }, async (t) => {
    const world = machine(t);
    world.write(file, sample(world, client));
    assertExit(await world.mcpcage(['wrap', '--yes', '--client', client]));

    const top = await parse(world, file);
    const { notes } =
      top.mcpServers ?? top.servers ?? top.context_servers ?? top.mcp_servers ?? top.mcp;
    const env = { MCP_STARTUP_TIMEOUT_MS: '120000', MCP_CPU_CORES_MAX: '2' };
    const session = await connectEntry(world, notes.transport ?? notes, { env });
    const written = world.path('~/notes/new');
    await session.call('write_file', { path: written, content: 'from inside' });
    assert.equal(world.read(written), 'from inside');
    assert.equal(world.log()[0].network, 'none');
  });
}

test('unwrap needs only the entry, whatever else has changed', async (t) => {
  const world = machine(t);
  const servers = {
    bare: MEMORY,
    empty: { ...MEMORY, args: [] },
    full: { ...MEMORY, args: ['a'] },
  };
  writeServers(world, FILES.cursor, servers);
  world.write(FILES.vscode, sample(world, 'vscode'));
  assertExit(await world.mcpcage(['wrap', '--yes']));

  // One client sorts the keys and saves all anew; in the other file, the user edits.
  const sorted = (key, value) =>
    value.constructor === Object ? Object.fromEntries(Object.entries(value).sort()) : value;
  world.write(FILES.cursor, JSON.stringify(JSON.parse(world.read(FILES.cursor)), sorted, 4));
  const edit = (text) => text.replace('/* Mine. */', '"new": { "url": "x" }, // Added.');
  world.write(
    FILES.vscode,
    edit(world.read(FILES.vscode)).replace('"--",', '"--cpus", "2", "--",'),
  );
  fs.rmSync(world.path('~/.local/share/mcpcage'), { recursive: true });

  assertExit(await world.mcpcage(['unwrap', '--yes']));
  assert.deepEqual(readServers(world, FILES.cursor), servers);
  assert.equal(world.read(FILES.vscode), edit(sample(world, 'vscode')));
});

test('a link, the mode and a second name survive, and the backup is private', async (t) => {
  const world = machine(t);
  const before = sample(world, 'zed');
  const real = world.write('~/dotfiles/zed.json', before);
  fs.chmodSync(real, 0o640);
  const link = world.symlink(FILES.zed, real);
  fs.linkSync(writeServers(world, FILES.cursor, { memory: MEMORY }), world.path('second'));

  const { stdout } = assertExit(await world.mcpcage(['wrap', '--yes']));
  assert.equal(fs.readlinkSync(link), real);
  assert.equal(fs.statSync(real).mode & 0o7777, 0o640);
  assert.deepEqual(fs.readdirSync(path.dirname(real)), ['zed.json']);
  assert.ok(world.read(real).includes(MCPCAGE) && world.read('second').includes(MCPCAGE));

  const [backup] = /\/\S+\/zed-\w+\/\S+/.exec(stdout);
  assert.equal(world.read(backup), before);
  assert.equal(fs.statSync(backup).mode & 0o777, 0o600);
  assert.equal(world.read(path.join(backup, '../../.gitignore')), '*\n');
  assert.match(await world.probeBare(['read', backup]), /^ok/);
  assert.equal(await world.probe(['--read', world.home], ['read', backup]), 'ENOENT');
});

test('a broken file is refused with its line and left untouched; the rest go on', async (t) => {
  const world = machine(t);
  writeSamples(world);
  const broken = {
    'claude-desktop': [(text) => text.slice(0, text.indexOf('SECRET')), '14:46: the file ends'],
    gemini: [(text) => text.replace('false', 'false,'), '9:21: .* comma'],
    codex: [(text) => text.replace('startup_timeout_sec', 'args'), '17:1: .* twice'],
    cursor: [(text) => text.replace('"search"', '"notes"'), '7:3: .* twice'],
    zed: [(text) => Buffer.from(`\ufeff${text}`, 'utf16le'), '1:1: .* UTF-16'],
  };
  for (const [client, [damage]] of Object.entries(broken)) {
    world.write(FILES[client], damage(sample(world, client)));
  }
  const before = readAll(world);

  const { stderr } = assertExit(await world.mcpcage(['wrap', '--yes']), 1);
  assert.doesNotMatch(stderr, /ghp_/);
  for (const [i, [client, file]] of Object.entries(FILES).entries()) {
    assert.equal(world.read(file) === before[i], client in broken, client);
    if (broken[client]) assert.match(stderr, RegExp(`${world.path(file)}:${broken[client][1]}`));
  }
  assertExit(await world.mcpcage(['status']), 1);
});

test('without a terminal or --yes, and in a dry run, nothing changes', async (t) => {
  const world = machine(t);
  writeSamples(world);
  const before = readAll(world);
  assert.match(assertExit(await world.mcpcage(['wrap'], { input: 'y\n' }), 1).stderr, /add --yes/);
  const { stdout } = assertExit(await world.mcpcage(['wrap', '--dry-run', '--yes']));
  assert.match(stdout, /^ {4}\+ .* run --name notes\.zed-\w{6} --profile filesystem --write /m);
  assert.deepEqual(readAll(world), before);
  assert.ok(!world.exists('~/.local') && !world.exists(world.store));
});

test(
  'at a terminal it asks, and refuses a file that changed meanwhile',
  needsTerminal,
  async (t) => {
    const world = machine(t);
    const file = writeServers(world, FILES.cursor, { memory: MEMORY });
    const before = world.read(file);
    const answer = async (text, meanwhile) => {
      const child = atTerminal(world, ['wrap']);
      await child.asks(/Wrap 1 server\? \[y\/N\]/);
      meanwhile?.();
      child.write(text);
      return child.wait();
    };

    assertExit(await answer('\n'), 1);
    assert.equal(world.read(file), before);
    const changed = before.replace('"memory"', '"other"');
    const { stdout } = assertExit(await answer('y\n', () => world.write(file, changed)), 1);
    assert.match(stdout, /mcp\.json:3: the file changed/);
    assert.equal(world.read(file), changed);
    assertExit(await answer('y\n'));
    assert.equal(readServers(world, file).other.command, MCPCAGE);
  },
);

test('names differ between clients and projects, and outlast a change of command', async (t) => {
  const world = machine(t);
  writeSamples(world);
  assertExit(await world.mcpcage(['wrap', '--yes']));
  const names = (await status(world)).flatMap((each) => each.policy?.name ?? []);
  assert.ok(names.length > 20);
  assert.equal(new Set(names).size, names.length);

  const nameIn = async (file, args) =>
    (await wrapEntry(world, { ...MEMORY, args }, { file })).entry.args[2];
  assert.equal(await nameIn('a/.mcp.json', ['1']), await nameIn('a/.mcp.json', ['2']));
  assert.notEqual(await nameIn('a/.mcp.json', []), await nameIn('b/.mcp.json', []));
});

test('status tells each state, and how tightly', async (t) => {
  const world = machine(t);
  const caged = (...flags) => ({ command: MCPCAGE, args: ['run', ...flags, '--', 'true'] });
  const servers = {
    tight: caged('--allow-host', 'a.example', '--env', 'TOKEN=SECRET'),
    'open-network': caged(),
    loose: caged('--net', 'none', '--read', '${userHome}'),
    broken: caged('--read', '/no/such/folder'),
    unconfined: { ...caged(), env: { MCP_ISOLATION_TYPE: 'none' } },
    remote: { url: 'https://a.example/?key=SECRET' },
  };
  writeServers(world, FILES.cursor, { ...servers, '\x1b[2Jplain': MEMORY });

  const states = (await status(world)).map((each) => each.policy?.tightness ?? each.state);
  assert.deepEqual(states, [...Object.keys(servers), 'unconfined']);
  const { stdout } = assertExit(await world.mcpcage(['status']), 1);
  assert.match(stdout, /\\x1b\[2Jplain: NOT CONFINED/);
  assert.match(stdout, /Confined: 3 of 6 local servers/);
  assert.doesNotMatch(stdout, /SECRET/);
  assertExit(await world.mcpcage(['status', '--check', 'tight']));
  assertExit(await world.mcpcage(['status', 'unconfined']));
  assertExit(await world.mcpcage(['status', '--check', 'unconfined']), 1);
});

test('an entry that was wrapped by hand is left alone, unless --all', async (t) => {
  const world = machine(t);
  const byHand = { command: MCPCAGE, args: ['run', '--env=TOKEN=SECRET', '--', 'cat', '-u'] };
  const named = { command: MCPCAGE, args: ['run', 'from-config'] };
  world.write(
    '~/.config/mcpcage/config.yaml',
    'version: 1\nservers: {from-config: {command: cat}}',
  );
  writeServers(world, FILES.cursor, { byHand, named });
  for (const command of ['wrap', 'unwrap']) {
    assert.match(assertExit(await world.mcpcage([command, '--yes'])).stdout, /Nothing to change/);
  }
  const { stdout } = assertExit(await world.mcpcage(['unwrap', '--yes', '--all']));
  assert.doesNotMatch(stdout, /SECRET/);
  assert.deepEqual(readServers(world, FILES.cursor), {
    byHand: { command: 'cat', args: ['-u'] },
    named,
  });
});

test('wrap mends the path of an mcpcage that has moved', async (t) => {
  const world = machine(t);
  const { entry } = await wrapEntry(world, MEMORY);
  writeServers(world, FILES.cursor, { server: { ...entry, command: '/gone/mcpcage' } });
  assert.equal((await status(world))[0].state, 'broken');
  assertExit(await world.mcpcage(['wrap', '--yes']));
  assert.deepEqual(readServers(world, FILES.cursor).server, entry);
});

test('wrong usage names the mend', async (t) => {
  const world = machine(t);
  const file = writeServers(world, 'servers.json', { memory: MEMORY });
  for (const [args, code, pattern] of [
    [['--client', 'curser'], 2, /did you mean 'cursor'/],
    [['--client', 'zed'], 1, /found no file of zed/],
    [['--file', file], 1, /add --client/],
    [['--file', 'absent.json'], 1, /No such file/],
    [['--file', file, '--client', 'cursor', 'memroy'], 1, /did you mean 'memory'/],
  ]) {
    assert.match(assertExit(await world.mcpcage(['wrap', ...args]), code).stderr, pattern);
  }
});
