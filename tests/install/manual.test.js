// The table of commands against the real parsers, and the man pages against both tables.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';

import { assertExit, BUILD, needsTools, ROOT, World } from '../e2e/lib/index.js';

const page = (section) => `${BUILD}/data/mcpcage.${section}`;

async function offers(world, ...words) {
  const { stdout } = assertExit(await world.mcpcage(['__complete', '--', ...words]));
  const lines = stdout.trimEnd().split('\n');
  return lines.slice(1).map((line) => line.split('\t')[0]);
}

async function flagsOf(world, ...words) {
  return (await offers(world, ...words, '--')).filter((flag) => flag !== '--help');
}

async function render(world, section) {
  const command = ['mandoc', '-T', 'ascii', '-O', 'width=1000', page(section)];
  // eslint-disable-next-line no-control-regex -- Bold is written as letter, backspace, letter.
  return assertExit(await world.runBare(command)).stdout.replace(/.\x08/g, '');
}

test('the table lists the flags that each command takes, and no others', async (t) => {
  const world = new World(t);
  const source = fs
    .readdirSync(`${ROOT}/src/cli`)
    .filter((name) => !/^(command_table|complete|main)\./.test(name))
    .map((name) => fs.readFileSync(`${ROOT}/src/cli/${name}`, 'utf8'));
  const unlisted = new Set(source.join().match(/(?<=")--[a-z-]+(?=")/g));
  const policyFlags = await flagsOf(world, 'run');
  const verbs = { import: ['srt'], export: ['dockerfile'], tools: ['list', 'approve'] };

  for (const command of await offers(world, '')) {
    for (const start of verbs[command]?.map((verb) => [command, verb]) ?? [[command]]) {
      const listed = await flagsOf(world, ...start);
      for (const flag of listed) unlisted.delete(flag);
      if (command === 'help') continue;

      // A parser answers a flag that it lacks with a list of those it has, or the nearest one.
      const { stderr } = await world.mcpcage([...start, '--qqqqqqqq']);
      const taken = /its options are (.*)/.exec(stderr)?.[1].split(', ');
      const ignored = ['-y', ...(command === 'status' ? ['--dry-run'] : [])];
      if (taken) {
        const expected = taken.filter((flag) => !ignored.includes(flag));
        assert.deepEqual(listed.toSorted(), expected.toSorted(), command);
        continue;
      }
      for (const flag of listed.filter((each) => !policyFlags.includes(each))) {
        const value = /^--(json|save|show|forget|allow-weaker)$/.test(flag) ? [] : ['x'];
        const result = await world.mcpcage([...start, flag, ...value, '--qqqqqqqq']);
        assert.match(result.stderr, /option '--qqqqqqqq'/, `${command} ${flag}`);
      }
    }
  }
  assert.deepEqual([...unlisted], []);
});

test('a misspelt command gets the right one, and every help fits a terminal', async (t) => {
  const world = new World(t);
  assert.match(assertExit(await world.mcpcage(['explian']), 2).stderr, /did you mean 'explain'\?/);
  const docs = fs.readFileSync(`${ROOT}/docs/commands.md`, 'utf8');
  for (const command of await offers(world, '')) {
    const { stdout } = assertExit(await world.mcpcage(['help', command]));
    assert.ok(stdout.startsWith(`Usage: mcpcage ${command} `), command);
    assert.doesNotMatch(stdout, /^.{81}/m);
    assert.match(docs, new RegExp(`^\\| (\`[^|]*, )?\`${command}\\b`, 'm'));
  }
});

test('the man pages', { skip: needsTools('mandoc') }, async (t) => {
  const world = new World(t);

  await t.test('are sound', async () => {
    const lint = await world.runBare(['mandoc', '-T', 'lint', '-W', 'warning', page(1), page(5)]);
    assert.equal(lint.stdout + lint.stderr, '');
  });

  await t.test('have every command and flag', async () => {
    const text = await render(world, 1);
    const policy = text.slice(text.indexOf('\nPOLICY OPTIONS'));
    for (const command of await offers(world, '')) {
      const own = new RegExp(`^ {3}${command}\n(( {4,}.*)?\n)+`, 'm').exec(text)?.[0];
      assert.ok(own, command);
      for (const flag of await flagsOf(world, command))
        assert.match(own + policy, new RegExp(`^ +${flag}\\b`, 'm'));
    }
    assert.match(text, /--net MODE\s+its network: full, none or partial \(default: full\)/);
  });

  await t.test('have every key, and an example that is valid', async () => {
    const text = await render(world, 5);
    const schema = JSON.parse(assertExit(await world.mcpcage(['schema'])).stdout);
    const keys = Object.keys(schema.definitions).filter((key) => !/^entry|\.isolation/.test(key));
    for (const key of keys) assert.match(text, new RegExp(`^ +${key}: `, 'm'));

    const example = /^EXAMPLES\n(.*)^SEE ALSO/ms.exec(text)[1];
    const result = await world.mcpcage(['check', world.write('example.yaml', example)]);
    assert.match(assertExit(result).stdout, /is valid: 2 servers/);
  });
});
