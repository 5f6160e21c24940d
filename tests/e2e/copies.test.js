// Copies of one server share a home, where back ends put links or mount points for their grants.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';

import { assertExit, needsLandlock, tool, waitFor, World } from './lib/index.js';

const BOTH = { skip: needsLandlock() };
const READS = ['sh', '-c', 'while cat "$HOME/notes/today" && read _; do :; done'];
const under = (type) => ['--isolation', type, '--fallback', 'none'];

/** The flags for the server `s`, which is granted ~/notes. That is a link to `target`, if given. */
function notesIn(world, target) {
  if (target) fs.symlinkSync(target, world.path('~/notes'));
  world.write(target ? 'data/today' : '~/notes/today', 'a note\n');
  return ['--name', 's', '--read', world.path('~/notes')];
}

function withStandIn(world, program, script) {
  world.script(`bin/${program}`, script);
  return { env: { PATH: `${world.path('bin')}:${world.env.PATH}` } };
}

/** Ends a copy of READS that has read once. It must still be able to, and have moved nothing. */
async function assertUndisturbed(copy) {
  copy.closeInput('\n');
  const { stdout, stderr } = assertExit(await copy.wait());
  assert.equal(stdout, 'a note\n'.repeat(2));
  assert.doesNotMatch(stderr, /in the way/);
}

const CONFLICTS = {
  'a mount point': ['bubblewrap', 'landlock'],
  'a link': ['landlock', 'bubblewrap'],
  "a mount point that is the server's own folder": ['bubblewrap', 'landlock', { isOwn: true }],
  'a link that both need': ['bubblewrap', 'landlock', { target: '../data' }],
};

for (const [what, [one, other, { isOwn, target } = {}]] of Object.entries(CONFLICTS)) {
  test(`a copy under another back end leaves the first ${what}`, BOTH, async (t) => {
    const world = new World(t);
    if (isOwn) assertExit(await world.run(['--name', 's'], ['sh', '-c', 'mkdir "$HOME/notes"']));
    const flags = notesIn(world, target);
    const first = world.spawn([...flags, ...under(one)], READS);
    await first.readLine();

    const second = await world.run([...flags, ...under(other)], ['true']);
    assert.match(assertExit(second, 125).stderr, /runs under another back end.* another --name/);
    await assertUndisturbed(first);
  });
}

test('a copy with a narrower grant leaves the first its link', BOTH, async (t) => {
  const world = new World(t);
  const first = world.spawn([...notesIn(world), ...under('landlock')], READS);
  await first.readLine();

  const narrow = ['--name', 's', '--read', world.mkdir('~/notes/old'), ...under('landlock')];
  assert.match(assertExit(await world.run(narrow, ['true']), 125).stderr, /with other grants/);
  await assertUndisturbed(first);
  assertExit(await world.run(narrow, ['true']));
});

for (const target of [undefined, '../data']) {
  const through = target ? ', with a grant through a link' : '';
  test(`copies that all fall back leave each other alone${through}`, BOTH, async (t) => {
    const world = new World(t);
    const flags = [...notesIn(world, target), '--fallback', 'landlock'];
    const options = withStandIn(world, 'bwrap', 'sleep 0.1; exit 1');
    const start = () => world.spawn(flags, READS, options);

    const copies = [start(), start(), start(), start()];
    for (const copy of copies) assert.equal(await copy.readLine(), 'a note');
    copies.push(start());
    assert.equal(await copies.at(-1).readLine(), 'a note');
    for (const copy of copies) await assertUndisturbed(copy);
    assert.deepEqual(fs.readdirSync(`${world.serverFolder('s')}/home`), []);
  });
}

test('a copy that falls back may have one grant more than the first', BOTH, async (t) => {
  const world = new World(t);
  const flags = [...notesIn(world), '--fallback', 'landlock'];
  const options = withStandIn(world, 'bwrap', 'exit 1');
  const first = world.spawn(flags, READS, options);
  await first.readLine();

  world.write('~/archive/old', 'an old note\n');
  const more = ['--read', world.path('~/archive'), ...flags];
  const second = await world.run(more, ['sh', '-c', 'cat "$HOME/archive/old"'], options);
  assert.equal(assertExit(second).stdout, 'an old note\n');
  await assertUndisturbed(first);
});

/** Starts a copy whose bwrap waits for `go`, and one under Landlock that has to wait for it. */
async function meetDuringStart(world, thenBwrap) {
  const flags = notesIn(world);
  const [held, go] = [world.path('held'), world.path('go')];
  const waits = `for _ in $(seq 3000); do [ -e ${go} ] || sleep 0.02; done`;
  const options = withStandIn(world, 'bwrap', `: >${held}; ${waits}; ${thenBwrap}`);
  const first = world.spawn([...flags, ...under('bubblewrap')], READS, options);
  await waitFor('bwrap', () => world.exists('held'));

  const second = world.spawn([...flags, ...under('landlock')], READS);
  const status = () => fs.readFileSync(`/proc/${second.pid}/status`, 'utf8');
  await waitFor('its tries', () => /^voluntary\S+\s+([3-9]\d|\d{3})/m.test(status()));
  world.write('go', '');
  return [first, second];
}

test('a copy that is still starting keeps its mount points', BOTH, async (t) => {
  const [first, second] = await meetDuringStart(new World(t), `exec ${tool('bwrap')} "$@"`);
  assert.match(assertExit(await second.wait(), 125).stderr, /runs under another back end/);
  await assertUndisturbed(first);
});

test('a start waits for a copy whose back end is about to fail', BOTH, async (t) => {
  const [first, second] = await meetDuringStart(new World(t), 'exit 1');
  assertExit(await first.wait(), 125);
  await assertUndisturbed(second);
});

test('a copy that has saved over a link does not stop the next', BOTH, async (t) => {
  const world = new World(t);
  const flags = [
    '--name',
    's',
    '--isolation',
    'landlock',
    '--write',
    world.write('~/state', 'old'),
  ];
  const saves = 'cd; echo new > draft; mv draft state; echo saved; read _';
  await world.spawn(flags, ['sh', '-c', saves]).readLine();
  assert.match(assertExit(await world.run(flags, ['true'])).stderr, /renamed the server's own/);
});
