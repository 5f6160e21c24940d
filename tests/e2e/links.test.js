// Links: the user's own work, and those that a server planted lead nowhere.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { assertExit, denied, needsOrdinaryUser, testOnce, tool, World } from './lib/index.js';

const shell = (script) => ['sh', '-c', script];

/** Has a server with a write grant on `work` replace `name` in it by a link. */
async function plant(world, name, target) {
  const link = `${world.mkdir('work')}/${name}`;
  assertExit(
    await world.run(['--write', 'work'], shell(`rm -rf ${link}; ln -s ${target} ${link}`)),
  );
  return link;
}

test("a grant through the user's own link works under both names", async (t) => {
  const world = new World(t);
  const real = world.write('disk/notes/a', 'note');
  const link = world.symlink('~/notes', '../disk/notes');

  assert.equal(await world.probe(['--read', link], ['read', `${link}/a`]), 'ok note');
  assert.equal(await world.probe(['--read', link], ['read', real]), 'ok note');
});

test('a home folder behind a link works', async (t) => {
  const world = new World(t);
  const env = { HOME: world.symlink('linked', 'home') };
  world.write('~/notes/a', 'note');

  const result = await world.run(['--read', 'linked/notes'], shell('touch ~/x; cat ~/notes/a'), {
    env,
  });
  assert.equal(assertExit(result).stdout, 'note');
  assert.ok(fs.existsSync(`${world.serverFolder()}/home/x`));
});

test('a link inside a grant leads to nothing that was not granted', async (t) => {
  const world = new World(t);
  const link = await plant(world, 'link', world.write('~/secret', 'hidden'));

  assert.equal(await world.probeBare(['read', link]), 'ok hidden');
  assert.equal(await world.probe(['--write', 'work'], ['read', link]), denied('ENOENT'));
});

testOnce(
  'a grant through a planted link is refused, even once the write grant is gone',
  async (t) => {
    const world = new World(t);
    world.write('~/private/a', 'hidden');
    const link = await plant(world, 'data', world.path('~/private'));

    assert.equal(await world.probeBare(['read', `${link}/a`]), 'ok hidden');
    for (const flags of [
      ['--write', 'work', '--read', link],
      ['--read', `${link}/a`],
      ['--workspace', link],
      ['--env-file', `${link}/a`],
    ]) {
      const result = assertExit(await world.run(flags, ['cat', `${link}/a`]), 125);
      assert.match(result.stderr, /could have planted it/);
      assert.equal(result.stdout, '');
    }
  },
);

testOnce('planted links to / do not excuse each other', async (t) => {
  const world = new World(t);
  const links = [await plant(world, 'a', '/'), await plant(world, 'b', '/')];
  const flags = ['--allow-unsafe', ...links.flatMap((link) => ['--write', link])];

  assert.match(assertExit(await world.run(flags, ['true']), 125).stderr, /could have planted it/);
});

testOnce('a planted link does not name a credential folder for the server', async (t) => {
  const world = new World(t);
  const key = world.write('work/.ssh/key', 'secret');
  const link = await plant(world, 'data', '.ssh');

  const result = await world.run(['--write', 'work', '--read', link], ['cat', key]);
  assert.equal(assertExit(result, 125).stdout, '');
});

test('a planted link does not choose the certificates to be shown', async (t) => {
  const world = new World(t);
  const secret = world.write('~/secret', 'hidden');
  const link = await plant(world, 'ca.pem', secret);
  const read = (file) => world.probe([], ['read', secret], { env: { SSL_CERT_FILE: file } });

  assert.equal(await read(secret), 'ok hidden');
  assert.equal(await read(link), denied('ENOENT'));
});

test('an env file that a server could write chooses no files', async (t) => {
  const world = new World(t);
  const secret = world.write('~/secret', 'hidden');
  const flags = ['--env-file', world.write('work/env', `SSL_CERT_FILE=${secret}\n`)];

  assert.equal(await world.probe(flags, ['read', secret]), 'ok hidden');
  assert.equal(
    await world.probe([...flags, '--write', 'work'], ['write', flags[1], '']),
    denied('EROFS'),
  );
  assert.equal(await world.probe(flags, ['read', secret]), denied('ENOENT'));
});

testOnce('nor does one that was granted to a server by itself', async (t) => {
  const world = new World(t);
  const read = ['read', world.write('~/secret', 'hidden')];
  const file = world.write('work/env', `SSL_CERT_FILE=${read[1]}\n`);

  assert.equal(await world.probe(['--env-file', file], read), 'ok hidden');
  assertExit(await world.run(['--write', file], ['true']));
  assert.equal(await world.probe(['--env-file', file], read), 'ENOENT');
});

testOnce("a link in one server's workspace is no way to grant another anything", async (t) => {
  const world = new World(t);
  const secret = world.write('~/secret', 'hidden');
  const link = `${world.store}/servers/first/workspace/report`;

  assertExit(await world.run(['--name', 'first'], ['ln', '-s', secret, '/workspace/report']));
  assert.equal(await world.probeBare(['read', link]), 'ok hidden');
  assert.match(assertExit(await world.run(['--read', link], ['true']), 125).stderr, /planted/);
});

test("a link in the server's own home does not redirect a mount", async (t) => {
  const world = new World(t);
  const victim = world.mkdir('victim');
  const file = world.write('~/.config/tool/settings', 'mine');
  const name = ['--name', 'planter'];

  // /oldroot is where bubblewrap keeps the host's tree while it mounts.
  for (const target of [victim, `/oldroot${victim}`, `../../../../victim`]) {
    assertExit(await world.run(name, shell(`ln -s ${target} ~/.config`)));
    const result = assertExit(await world.run([...name, '--read', file], ['cat', file]));
    assert.equal(result.stdout, 'mine');
    assert.match(result.stderr, /removed the link home\/\.config/);
    assert.deepEqual(fs.readdirSync(victim), []);
  }
});

test("the server's own file in the way of a mount is kept under another name", async (t) => {
  const world = new World(t);
  const name = ['--name', 'keeper'];

  assertExit(await world.run(name, shell('echo mine > ~/notes; chmod 0 ~')));
  const result = await world.run(
    [...name, '--read', world.mkdir('~/notes')],
    shell('cat ~/notes.*'),
  );
  assert.equal(assertExit(result).stdout, 'mine\n');
});

testOnce('a bwrap that a server could have planted is not used', async (t) => {
  const world = new World(t);
  const marker = world.path('ran');
  world.script('work/bin/bwrap', `: > ${marker}; exec ${tool('bwrap')} "$@"`);
  const env = { PATH: `${world.path('work/bin')}:${world.env.PATH}` };

  assertExit(await world.run([], ['true'], { env }));
  fs.rmSync(marker);

  const result = assertExit(await world.run(['--write', 'work'], ['true'], { env }));
  assert.match(result.stderr, /not using .*bin\/bwrap/);
  assert.ok(!world.exists(marker));
});

testOnce(
  'a grant that is swapped between the plan and the mount stops the start',
  { skip: needsOrdinaryUser() },
  async (t) => {
    const world = new World(t);
    const data = world.mkdir('data');
    world.write('private/a', 'hidden');
    // The path is whole again by the time that mcpcage plans anew.
    world.script(
      'bin/bwrap',
      `/bin/mv ${data} ${data}.old; /bin/ln -s private ${data}; ${tool('bwrap')} "$@"
    /bin/rm ${data}; /bin/mv ${data}.old ${data}`,
    );
    const env = { PATH: `${world.path('bin')}:${world.env.PATH}` };

    const result = await world.run(['--read', data], ['cat', `${data}/a`], { env });
    assert.match(assertExit(result, 125).stderr, /is not what it was a moment ago/);
    assert.equal(result.stdout, '');
  },
);

testOnce('an anchor that was mounted somewhere else stops the start', async (t) => {
  const world = new World(t);
  const [anchor, other] = [world.mkdir('work/a'), world.mkdir('work/b')];
  const flags = ['--write', 'work', '--hide', world.mkdir('work/a/private')];
  const env = { PATH: `${world.path('bin')}:${world.env.PATH}` };
  // Before 0.12, bubblewrap follows a link that stands at the target for a moment.
  const mountAt = (target) =>
    world.write(
      'bin/bwrap',
      `#!/bin/bash
      eval "exec $2< <(sed -z '\\|^${anchor}$|{n;s|.*|${target}|}' <&$2)"
      wait $!; exec ${tool('bwrap')} "$@"`,
      0o755,
    );

  mountAt(anchor);
  assertExit(await world.run(flags, ['true'], { env }));
  mountAt(other);
  assert.match(assertExit(await world.run(flags, ['true'], { env }), 125).stderr, /somewhere else/);
});

testOnce('a file that is replaced during the start only makes it start over', async (t) => {
  const world = new World(t);
  const file = world.write('data/file', 'old');
  const draft = world.write('data/draft', 'new');
  world.script('bin/bwrap', `/bin/mv ${draft} ${file} 2>/dev/null; exec ${tool('bwrap')} "$@"`);
  const env = { PATH: `${world.path('bin')}:${world.env.PATH}` };

  assert.equal(await world.probe(['--read', file], ['read', file], { env }), 'ok new');
});
