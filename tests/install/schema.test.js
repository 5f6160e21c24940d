// The JSON Schemas, in a real validator, against mcpcage's own verdicts.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';

import Ajv from 'ajv';
import YAML from 'yaml';

import { assertExit, BUILD, ROOT, World } from '../e2e/lib/index.js';

const read = (file) => fs.readFileSync(file, 'utf8');
const schemaOf = (kind) => JSON.parse(read(`${BUILD}/data/${kind}.schema.json`));
const filesIn = (folder, ending) =>
  fs
    .readdirSync(`${ROOT}/${folder}`)
    .filter((name) => name.endsWith(ending))
    .map((name) => read(`${ROOT}/${folder}/${name}`));

/** Gives a function that checks both verdicts on a file's text. */
function judge(world, kind) {
  const validate = new Ajv({ allowUnionTypes: true }).compile(schemaOf(kind));
  const file = kind === 'config' ? 'config.yaml' : '~/.config/mcpcage/profiles/tried.yaml';
  const args = kind === 'config' ? ['check', world.path(file)] : ['profiles', 'tried'];

  return async (text, isValid) => {
    world.write(file, text);
    const variables = [...text.matchAll(/\$\{(\w+)\}/g)].map(([, name]) => [name, '/srv/value']);
    const { code, stderr } = await world.mcpcage(args, { env: Object.fromEntries(variables) });
    assert.equal(code, isValid ? 0 : 1, `mcpcage on:\n${text}\n${stderr}`);
    const verdict = validate(YAML.parse(text, { merge: true }));
    assert.equal(verdict, isValid, `the schema on:\n${text}\n${JSON.stringify(validate.errors)}`);
  };
}

// For each key, values that are right and values that are wrong, parted by ' | '.
const VALUES = {
  args: ['[] | [-y, 1, true, null] | null', 'one | [[a]] | {a: b}'],
  cwd: ['/srv | "~" | ../up | ${TOP}/a', '"" | ~ | ~other | $TOP/a | [/a]'],
  profile: ['strict | " Strict "', '../a | ""'],
  user: ['1000 | "1000:1000"', 'me | -1 | "1:" | 4294967295'],
  hostname: ['box-1.local | 7', '-box | a b'],
  envFile: ['[] | null', '[[a]] | ""'],
  env: [
    'A | [A, B=c, a.b=c] | {A: null, B: 1, C: true, D: text} | [{A: b}]',
    'a-b | [1A] | {A: [b]} | {"A B": c}',
  ],
  capabilities: ['[] | null', 'SYS_ADMIN | [NET_RAW]'],
  allowUnsafe: ['true | No | "ON" | 0', 'maybe | 2 | null | [true]'],
  'isolation.type': ['landlock | Firejail', 'docker | [none] | 1'],
  'isolation.fallback': ['none | [firejail] | "firejail, landlock"', 'chroot | [firejail, x]'],
  'filesystem.read': [
    '/srv | [/a, ~/b, c..d] | [{source: /a, target: /b}] | {source: /a}',
    '[~] | /a/../b | ../a | [{target: /b}] | [{source: /a, target: b}] | [{source: /a, mode: r}]',
  ],
  'filesystem.hide': ['[/a]', '[{source: /a}]'],
  'network.mode': ['none | PARTIAL', 'off | false'],
  'network.isolation': ['partial', 'none'],
  'network.allowedHosts': [
    'a.example | ["*", "*.a.example:443", a.example., 192.0.2.0/24, "2001:db8::7"] | ' +
      '["[2001:db8::/32]:443"] | "a.example, b.example"',
    'https://a.example | a.example/path | "a*.example" | me@a.example | a.example:https | ""',
  ],
  'network.allowedPorts': ['443 | [80, "8080"] | "80,443"', '0 | [65536] | http | 1.5 | ""'],
  'limits.cpus': ['0.5 | 2 | 500m | 2 cores | unlimited', '0 | 0.001 | -1 | half | 1G'],
  'limits.memory': [
    '512M | 1.5 GiB | 512mb | 1e3M | Unlimited',
    '512 | "512" | 0 | 0M | -1G | 1X | none | 1G1M',
  ],
  'limits.swap': ['0 | none | 0M | 1G', '1 | lots'],
  'limits.ioRead': ['10M | 10MB/s', '10M/h | 10'],
  'limits.pids': ['64 | "64" | unlimited', '0 | 1.5 | 4194305 | many'],
  'limits.nice': ['0 | 19 | "5"', '-1 | 20 | "20"'],
  'timeouts.request': ['500ms | 1m30s | 2 hours | none', '30 | 0s | 1w | soon'],
  'tools.allow': ['"read_*" | [a, b] | []', '[[a]] | {a: b}'],
  limits: ['{memory: 1G} | null', '1G | {memroy: 1G} | [memory]'],
};

test('the schema and check agree on the examples', async (t) => {
  const agree = judge(new World(t), 'config');
  const examples = filesIn('examples', '.yaml');
  assert.ok(examples.length >= 2);
  for (const text of examples) await agree(text, true);
});

test('they agree on right and wrong values', async (t) => {
  const agree = judge(new World(t), 'config');
  const file = (line) => `version: 1\nservers:\n  a:\n    command: cat\n    ${line}\n`;

  for (const [key, [right, wrong]] of Object.entries(VALUES)) {
    for (const value of right.split(' | ')) await agree(file(`${key}: ${value}`), true);
    for (const value of wrong.split(' | ')) await agree(file(`${key}: ${value}`), false);
  }
  for (const line of ['name: a', 'store: /a', 'memory: 1G', 'limits.memroy: 1G'])
    await agree(file(line), false);
});

test("they agree on each key's default, and refuse a map in its place", async (t) => {
  const agree = judge(new World(t), 'config');
  const file = (key, value) => JSON.stringify({ version: 1, defaults: { [key]: value } });

  for (const [key, about] of Object.entries(schemaOf('config').definitions)) {
    if (key === 'entry') continue;
    assert.ok(about.description, key);
    if ('default' in about) await agree(file(key, about.default), true);
    await agree(file(key, { no: { such: 'thing' } }), false);
  }
});

test('they agree on the top of the file', async (t) => {
  const agree = judge(new World(t), 'config');
  const right = [
    '{version: "1"}',
    '{version: 1, $schema: a, store: ~/store, defaults: null, servers: null}',
    '{version: 1, x-base: &base {command: cat}, servers: {a: {<<: *base}}}',
  ];
  const wrong = [
    '{}',
    '[]',
    '{version: 2}',
    '{version: 1, server: {}}',
    '{version: 1, servers: [a]}',
    '{version: 1, servers: {a: cat}}',
    '{version: 1, servers: {"a b": {command: cat}}}',
  ];
  for (const text of right) await agree(text, true);
  for (const text of wrong) await agree(text, false);
});

test('the schema of profiles agrees on the shipped ones, and on wrong ones', async (t) => {
  const agree = judge(new World(t), 'profile');
  const profiles = filesIn('profiles', '.yaml');
  assert.ok(profiles.length >= 20);
  for (const text of profiles) await agree(text, true);
  for (const line of [
    'polcy: {}',
    'policy: {command: cat}',
    'policy: {limits: {memory: 1}}',
    'packages: {a: b}',
    'arguments: [{from: --a}]',
    'arguments: [{from: --a, grant: all}]',
  ])
    await agree(`version: 1\n${line}`, false);
});

test('the command prints the installed schemas', async (t) => {
  const world = new World(t);
  const printed = async (...args) => assertExit(await world.mcpcage(['schema', ...args])).stdout;
  assert.deepEqual(JSON.parse(await printed()), schemaOf('config'));
  assert.deepEqual(JSON.parse(await printed('profile')), schemaOf('profile'));
  assert.match(assertExit(await world.mcpcage(['schema', 'x']), 2).stderr, /config or profile/);
});
