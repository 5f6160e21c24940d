// Starts that meet other work on the same store. Each is held at the spot that matters.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';

import {
  assertExit,
  needsFirejail,
  needsLandlock,
  needsTools,
  tool,
  waitFor,
  World,
} from './lib/index.js';

const DOUBT = /an earlier server could write/g;
const EMPTY = 'version: 1\n';
const HOLDS = { skip: needsTools('flock') };

/** Starts a run with a new config file, and holds it between its plan and its records. */
async function holdAfterPlan(world, config, flags, command) {
  const holder = world.spawnBare(['flock', world.mkdir('store'), 'sh', '-c', 'echo; read _']);
  await holder.readLine();
  const held = world.spawn(['--name', 'held', '--config', config, ...flags], command);
  await waitFor('the plan', () => world.exists('store/servers/held/lock'));
  return () => {
    holder.closeInput();
    return held.wait();
  };
}

test(
  'a config file that becomes writable during its first start is warned of',
  HOLDS,
  async (t) => {
    const world = new World(t);
    const finish = await holdAfterPlan(world, world.write('work/cage.yaml', EMPTY), [], ['true']);
    assertExit(await world.run(['--write', 'work'], ['true']));
    assert.equal(assertExit(await finish()).stderr.match(DOUBT)?.length, 1);
  },
);

test('a file that becomes a config during a start is hidden from it', HOLDS, async (t) => {
  const world = new World(t);
  const config = world.write('work/cage.yaml', EMPTY);
  const command = ['sh', '-c', `cat ${config} || echo hidden`];
  assertExit(await world.run(['--store', 'other', '--config', config], ['true']));
  assert.equal((await world.run(['--read', 'work'], command)).stdout, EMPTY);

  const finish = await holdAfterPlan(
    world,
    world.write('own.yaml', EMPTY),
    ['--write', 'work'],
    command,
  );
  fs.copyFileSync(world.path('other/configs.json'), world.path('store/configs.json'));
  assert.equal(assertExit(await finish()).stdout, 'hidden\n');
});

test('a config file is not doubted for a grant that hides it', HOLDS, async (t) => {
  const world = new World(t);
  const config = world.write('work/cage.yaml', EMPTY);
  assertExit(
    await world.run(['--store', 'other', '--config', config, '--write', 'work'], ['true']),
  );

  const finish = await holdAfterPlan(world, config, [], ['true']);
  for (const record of ['configs.json', 'writable']) {
    fs.cpSync(world.path(`other/${record}`), world.path(`store/${record}`), { recursive: true });
  }
  assert.doesNotMatch(assertExit(await finish()).stderr, DOUBT);
});

test('a fallback does not lose that warning', { skip: needsLandlock() }, async (t) => {
  const world = new World(t);
  const config = world.write('work/cage.yaml', EMPTY);
  assertExit(await world.run(['--write', 'work'], ['true']));
  world.script('bin/bwrap', 'exit 1');
  const env = { PATH: `${world.path('bin')}:${world.env.PATH}` };
  const { stderr } = await world.run(['--config', config, '--fallback', 'landlock'], ['true'], {
    env,
  });
  assert.match(stderr, /falling back to landlock/);
  assert.equal(stderr.match(DOUBT)?.length, 1);
});

test(
  'firejail starts over where a granted file is replaced',
  { skip: needsFirejail() },
  async (t) => {
    const world = new World(t);
    const [file, next] = [world.write('file', 'old'), world.write('next', 'new')];
    world.script(
      'bin/firejail',
      `! [ -e ${next} ] || mv ${next} ${file}\nexec ${tool('firejail')} "$@"`,
    );
    const env = { PATH: `${world.path('bin')}:${world.env.PATH}` };
    const flags = ['--isolation', 'firejail', '--fallback', 'none', '--read', file];
    assert.equal(assertExit(await world.run(flags, ['cat', file], { env })).stdout, 'new');
  },
);

// Locks the whole of a file as `reset` does, and removes a folder once a line comes.
const RESETS = `import fcntl, shutil, sys
lock = open(sys.argv[1], "w")
fcntl.lockf(lock, fcntl.LOCK_EX)
print(flush=True)
input()
shutil.rmtree(sys.argv[2])`;

test(
  'a start waits for a reset, and gets a fresh home',
  { skip: needsTools('python3') },
  async (t) => {
    const world = new World(t);
    const flags = ['--name', 's', '--read', world.mkdir('~/notes')];
    assertExit(await world.run(flags, ['sh', '-c', 'touch "$HOME/old"']));
    const folder = world.serverFolder('s');
    const reset = world.spawnBare(['python3', '-c', RESETS, `${folder}/lock`, `${folder}/home`]);
    await reset.readLine();

    const start = world.spawn(flags, ['sh', '-c', 'ls "$HOME"']);
    const status = () => fs.readFileSync(`/proc/${start.pid}/status`, 'utf8');
    await waitFor('a hundred tries at the lock', () => /^voluntary\S+\s+\d{3}/m.test(status()));
    reset.write('\n');
    assert.equal(assertExit(await start.wait()).stdout, 'notes\n');
  },
);
