// Each of the store's files, damaged in each way.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';

import { BREACH, NAME } from './faults/scenarios.js';
import { restoreSnapshot, takeSnapshot } from './faults/snapshot.js';
import { Trial } from './faults/trial.js';
import { assertExit, needsFirstPass, needsThorough, needsTools, World } from './lib/index.js';

const skip = needsFirstPass();
const LATER = '{"version": 99}\n';

// Each is given the path, at which there is nothing, and what was there.
const DAMAGES = {
  empty: (file) => fs.writeFileSync(file, ''),
  'cut short': (file, text) => fs.writeFileSync(file, text.slice(0, 12)),
  garbage: (file) => fs.writeFileSync(file, Buffer.from('\0\xff\x1b[2J{[\n'.repeat(99), 'latin1')),
  'of a later version': (file) => fs.writeFileSync(file, LATER),
  'a folder': (file) => fs.mkdirSync(`${file}/inner`, { recursive: true }),
  'a FIFO': (file) => execFileSync('mkfifo', [file]),
  'a link': (file, _, world) => fs.symlinkSync(world.write('elsewhere', 'not ours'), file),
  'a dead link': (file, _, world) => fs.symlinkSync(world.path('nowhere'), file),
};

// By scenario, the files that it uses. A * stands for the only name of that form.
const FILES = {
  run: [
    'configs.json',
    'writable',
    'writable/*',
    `servers/${NAME}/lock`,
    `servers/${NAME}/log.jsonl`,
    `servers/${NAME}/mountpoints.json`,
  ],
  'first tool pins': [`servers/${NAME}/tools.json`, `servers/${NAME}/tools.lock`],
  'learn --save': [`servers/${NAME}/learned.json`, `servers/${NAME}/learned.lock`],
  "the gateway's token": ['gateway/token'],
  'a first install': [
    `servers/${NAME}/package-pin.json`,
    'packages/.lock',
    'packages/hello-*/install.json',
    'packages/hello-*/lock',
  ],
};

// To start afresh in place of these would lose something, so they must stop the command.
const PRECIOUS = /(configs|tools|learned|package-pin)\.json|token/;

/** Every damage with --thorough, and else two, which differ from file to file. */
let turn = 0;
function someDamages() {
  const all = Object.entries(DAMAGES);
  return needsThorough() ? [all[turn++ % all.length], all[(turn + 3) % all.length]] : all;
}

function locate(snapshot, pattern) {
  const form = new RegExp(`^store/${pattern.replace('*', '[^/]+')}$`);
  return [...snapshot.keys()].find((name) => form.test(name)) ?? `store/${pattern}`;
}

async function checkDamage(trial, whole, name, damage) {
  const { world } = trial;
  const file = path.join(trial.disk, name);
  restoreSnapshot(trial.disk, whole);
  fs.rmSync(file, { recursive: true, force: true });
  damage(file, whole.get(name)?.content ?? '{"version":1,"paths":[]}', world);
  const damaged = takeSnapshot(trial.disk).get(name);

  const { code, signal, stdout, stderr } = await trial.run();
  assert.ok(!signal && code <= 125, `it ended with ${signal ?? code}`);
  assert.doesNotMatch(stdout, BREACH);
  assert.ok(!world.exists('nowhere'), 'it wrote through the link');
  if (world.exists('elsewhere')) assert.equal(world.read('elsewhere'), 'not ours');
  if (PRECIOUS.test(name) && damage !== DAMAGES['a dead link']) {
    assert.notEqual(code, 0, `it went on\n${stderr}`);
    assert.deepEqual(takeSnapshot(trial.disk).get(name), damaged);
  }
  if (code === 0) return;

  const mend = /\nmcpcage: .*(remove|restore|that version|--forget|mcpcage update)/;
  assert.ok(stderr.includes(path.basename(name)) && mend.test(stderr), `no mend in: ${stderr}`);
  fs.rmSync(file, { recursive: true });
  assertExit(await trial.run());
}

for (const [scenario, files] of Object.entries(FILES)) {
  const isSlow = scenario === 'a first install' && (needsThorough() || needsTools('npm'));
  test(`damaged files of ${scenario}`, { skip: skip || isSlow }, async (t) => {
    const trial = await Trial.prepare(t, scenario);
    const whole = takeSnapshot(trial.disk);
    for (const pattern of files) {
      for (const [kind, damage] of someDamages()) {
        await t.test(`${pattern.replace(NAME, 'NAME')}: ${kind}`, () =>
          checkDamage(trial, whole, locate(whole, pattern), damage),
        );
      }
    }
  });
}

test(
  'no damage to the record of a write grant lets a planted link be trusted',
  { skip },
  async (t) => {
    const world = new World(t);
    const secret = world.write('~/secret', 'text');
    const link = world.symlink('~/work/link', secret);
    const attempt = () => world.run(['--read', link], ['cat', link]);
    assert.equal(assertExit(await attempt()).stdout, 'text'); // The control.
    assertExit(await world.run(['--write', world.path('~/work')], ['true']));
    const whole = takeSnapshot(world.store);
    const record = [...whole.keys()].find((name) => name.startsWith('writable/'));

    // An empty folder in place of `writable` is a store that has no records.
    const cases = [
      ...Object.keys(DAMAGES).map((kind) => [record, kind]),
      ...['empty', 'a FIFO', 'a link', 'a dead link'].map((kind) => ['writable', kind]),
    ];
    for (const [name, kind] of cases) {
      const file = path.join(world.store, name);
      restoreSnapshot(world.store, whole);
      fs.rmSync(file, { recursive: true });
      DAMAGES[kind](file, whole.get(name).content, world);
      const { code, stdout } = await attempt();
      assert.deepEqual([name, kind, code, stdout], [name, kind, 125, '']);
    }
  },
);

test('ps and logs read past what is damaged, and never wait for it', { skip }, async (t) => {
  const world = new World(t);
  assertExit(await world.run(['--name', 's'], ['true']));
  const older = world.path('store/servers/s/log.1.jsonl');
  const entry = path.join(world.mkdir('store/runs'), 's@0123456789abcdef');

  for (const [kind, damage] of Object.entries(DAMAGES)) {
    for (const file of [older, entry]) {
      fs.rmSync(file, { recursive: true, force: true });
      damage(file, world.read('store/servers/s/log.jsonl'), world);
    }
    assert.deepEqual(JSON.parse(assertExit(await world.mcpcage(['ps', '--json'])).stdout), []);
    const { code, stdout, stderr } = await world.mcpcage(['logs', 's']);
    if (code === 0) assert.match(stdout, /ended with status 0/, kind);
    else assert.match(stderr, /log\.1\.jsonl.*\nmcpcage: .*remove/, kind);
  }
});

test('starts at the same moment each get their config file recorded', { skip }, async (t) => {
  const world = new World(t);
  const configs = [...'abcdefgh'].map((name) => world.write(`${name}.yaml`, 'version: 1\n'));
  const results = await Promise.all(configs.map((file) => world.run(['--config', file], ['true'])));
  results.forEach((result) => assertExit(result));
  assert.deepEqual(JSON.parse(world.read('store/configs.json')).paths.sort(), configs);
});
