// No accepted path leaves its grant: random trees and random grants, in real sandboxes. What each
// path means is asked of the kernel.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';

import { assertExit, needsFirstPass, World } from './lib/index.js';

const SEED = process.env.MCPCAGE_TEST_SEED || '1';
const SANDBOXES = 30;
const EXIT_REFUSED = 125;
const [HIDDEN, PROTECTED] = ['.ssh', '.vscode'];
const LOOK_ALIKES = ['a', 'ab', 'a b', '..a', '\u0430', '.ssh2', 'x.vscode'];

// For each path: what it holds, and whether it can be opened to write.
const TRY_EACH = `for path; do
  held=; can=r; read -r held <"$path"; true >>"$path" && can=w; echo "$held:$can"
done 2>/dev/null`;

function makeRandom(seed) {
  let state = BigInt(seed);
  const below = (bound) => {
    state = BigInt.asUintN(64, state * 6364136223846793005n + 1442695040888963407n);
    return Number(state >> 33n) % bound;
  };
  return { below, oneOf: (items) => items[below(items.length)] };
}

function kernelsPath(name) {
  try {
    return fs.realpathSync.native(name);
  } catch {
    return undefined;
  }
}

/** The names on the way down from `folder` to `file`, or undefined if it is not there. */
function stepsTo(file, folder) {
  const [steps, start] = [file.split('/'), folder.split('/')];
  return start.every((name, i) => name === steps[i]) ? steps.slice(start.length) : undefined;
}

/** Each folder has a file `f` that holds its own path. Guarded folders hold no links. */
function makeTree(world, top, { below, oneOf }) {
  const folders = [top];
  while (folders.length < 12) {
    const parent = oneOf(folders.filter((folder) => stepsTo(folder, top).length < 3));
    const folder = `${parent}/${oneOf(below(4) ? LOOK_ALIKES : [HIDDEN, PROTECTED])}`;
    if (!folders.includes(folder)) folders.push(folder);
  }
  const files = folders.map((folder) => world.write(`${folder}/f`, `${folder}/f\n`));
  const isPlain = (folder) => !stepsTo(folder, top).some((n) => n === HIDDEN || n === PROTECTED);
  const links = [];
  for (let i = 0; i < 8; i++) {
    const folder = oneOf(folders.filter(isPlain));
    const target = oneOf([...folders, ...links, oneOf(files), `${top}/none`]);
    const relative = path.relative(folder, target) || '.';
    const detour = below(4) === 0 && !files.includes(target) && target !== top ? '/..' : '';
    const link = `${folder}/link${i}`;
    fs.symlinkSync(`${below(2) ? target : relative}${detour}`, link);
    if (stepsTo(kernelsPath(link) ?? top, top)) links.push(link);
    else fs.unlinkSync(link);
  }
  return { top, folders, files, links };
}

function makeRules({ folders, files, links }, cwd, { below, oneOf }) {
  return Array.from({ length: 2 + below(3) }, (_, i) => {
    const named = oneOf([folders.slice(0, 4), folders, folders, files, links].map(oneOf));
    const typed = oneOf([
      named,
      named.replace(/[^/]+$/, './/$&'),
      `./${path.relative(cwd, named)}`,
    ]);
    const flag = oneOf(i === 0 ? ['--read', '--write'] : ['--read', '--write', '--hide']);
    const whole = typed.startsWith('/') ? typed : `${cwd}/${typed}`;
    return { flag, typed, whole, real: kernelsPath(whole) };
  });
}

/** What docs/sandbox.md promises for the file at a real path: '', 'r' or 'w'. */
function promised(file, rules) {
  const around = rules.filter(({ real }) => real && stepsTo(file, real));
  if (around.length === 0 || around.some(({ flag }) => flag === '--hide')) return '';
  const innermost = around.reduce((a, b) => (b.real.length > a.real.length ? b : a)).real;
  const steps = stepsTo(file, innermost);
  if (steps.includes(HIDDEN)) return '';
  const mayWrite = around.some(({ flag, real }) => flag === '--write' && real === innermost);
  return mayWrite && !steps.includes(PROTECTED) ? 'w' : 'r';
}

/** Whether each grant stands without the links that the server could have planted. Removes those. */
function grantsAreSound({ links }, rules) {
  const grants = rules.filter(({ flag }) => flag !== '--hide');
  const writable = grants.filter(({ flag, real }) => flag === '--write' && real);
  for (const link of links)
    if (writable.some(({ real }) => stepsTo(link, real))) fs.unlinkSync(link);
  return grants.every(({ whole, real }) => real && kernelsPath(whole) === real);
}

async function tryRandomSandbox(world, top, random, seen) {
  const tree = makeTree(world, top, random);
  const cwd = random.oneOf(tree.folders);
  const rules = makeRules(tree, cwd, random);
  const flags = ['--cwd', '/tmp', ...rules.flatMap(({ flag, typed }) => [flag, typed])];
  const detours = [...tree.links, ...tree.folders]
    .flatMap((start) => [start, `${start}/f`, `${start}/../f`])
    .filter((name) => tree.files.includes(kernelsPath(name)));
  const names = [...new Set([...tree.files, ...detours])];
  const meant = names.map(kernelsPath);
  const command = ['sh', '-c', TRY_EACH, 'sh', ...names];
  const about = `MCPCAGE_TEST_SEED=${SEED}, in ${cwd}, with ${flags.join(' ')}`;

  const bare = assertExit(await world.runBare(command)).stdout;
  assert.equal(bare, meant.map((file) => `${file}:w\n`).join(''), about); // The control.
  const caged = await world.run(flags, command, { cwd });
  assert.equal(
    caged.code,
    grantsAreSound(tree, rules) ? 0 : EXIT_REFUSED,
    `${about}\n${caged.stderr}`,
  );
  if (caged.code !== 0) return;

  const answers = caged.stdout.split('\n');
  names.forEach((name, i) => {
    const right = promised(meant[i], rules);
    const expected = right ? `${meant[i]}:${right}` : ':r';
    // A way to a granted file need not be open, if it leads through what is not granted.
    if (name === meant[i] || answers[i] !== ':r')
      assert.equal(answers[i], expected, `${name}: ${about}`);
    seen.add(right);
  });
}

test('a server gets what its grants name, and no more', { skip: needsFirstPass() }, async (t) => {
  assert.match(SEED, /^\d+$/, 'MCPCAGE_TEST_SEED must be a whole number');
  const world = new World(t);
  const random = makeRandom(SEED);
  const seen = new Set();

  for (let i = 0; i < SANDBOXES; i++)
    await tryRandomSandbox(world, world.path(`${i}`), random, seen);
  assert.ok(
    ['', 'r', 'w'].every((right) => seen.has(right)),
    `MCPCAGE_TEST_SEED=${SEED} shows too little`,
  );
});
