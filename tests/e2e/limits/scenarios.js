// What must hold under every means of enforcement. The guest's tests run these too.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { assertStruck, MIB, Site } from './site.js';

/** `means` is what must enforce memory, pids and CPU in `place`. */
export function holdsEveryLimit(place, means) {
  test('a memory hog is ended, and a server beside it keeps answering', async (t) => {
    const site = new Site(t, place);
    const [hog, neighbour] = await Promise.all([
      site.connect(['--name', 'hog', '--memory', '48M']),
      site.connect(['--name', 'neighbour', '--memory', '48M']),
    ]);
    assert.equal(await site.actBare('heap', 96), 96);
    assert.equal((await hog.act('heap', 24, 0.5)).figure, 24);

    const error = await assertStruck(hog, ['heap', 96], 'limits.memory', '--memory');
    assert.equal(error.data.value, 48 * MIB);
    assert.equal(error.data.enforcedBy, means);
    assert.equal((await neighbour.act('heap', 24)).figure, 24);
  });

  test('a hog among the children ends the whole server', async (t) => {
    const session = await new Site(t, place).connect(['--memory', '48M']);
    await assertStruck(session, ['spread-over-children', 96], 'limits.memory', '--memory');
  });

  test('memory is limited from the first instruction', async (t) => {
    const result = await new Site(t, place).run(
      ['--memory', '48M'],
      [place.hog, 'heap', '96', '60'],
    );
    assert.equal(result.code, 137, result.stderr);
    assert.match(result.stderr, /limits\.memory is 48M/);
  });

  for (const storm of ['forks', 'threads']) {
    test(`a storm of ${storm} is stopped in the name of pids`, async (t) => {
      const site = new Site(t, place);
      const [hog, neighbour] = await Promise.all([
        site.connect(['--name', 'hog', '--pids', '16']),
        site.connect(['--name', 'neighbour', '--pids', '16']),
      ]);
      assert.equal(await site.actBare(storm, 64), 64);

      const error = await assertStruck(hog, [storm, 64], 'limits.pids', '--pids');
      assert.equal(error.data.enforcedBy, means);
      assert.doesNotMatch(error.message, /memory/);
      // With itself that makes 16: mcpcage's own processes do not count.
      assert.equal((await neighbour.act(storm, 15, 0.5)).figure, 15);
    });
  }

  test('CPU is capped after the first reply', async (t) => {
    const session = await new Site(t, place).connect(['--cpus', '0.05']);
    const { figure, seconds } = await session.act('spin', 60, 2);
    // A loaded machine only lowers this. How closely the cap is held is the benchmark's to say.
    assert.ok(figure < seconds / 3, `${figure} s of CPU in ${seconds} s`);
  });

  test('the server cannot lift its limits', async (t) => {
    const site = new Site(t, place);
    const session = await site.connect(['--open-files', '64', '--nice', '15']);
    assert.equal(await site.actBare('open-files', 200), 200);
    assert.equal((await session.act('open-files', 200)).figure, 64);
    assert.equal((await session.act('nice', 12)).figure, 15);
    assert.equal((await session.act('nice', 17)).figure, 17);

    const lookForCgroups = ['sh', '-c', 'grep -q " - cgroup" /proc/self/mountinfo; echo $?'];
    assert.equal((await site.shell(lookForCgroups)).stdout, '0\n');
    assert.equal((await site.run([], lookForCgroups)).stdout, '1\n');
  });
}

/** For a place that has swap, and a cgroup to limit it. */
export function holdsSwap(place) {
  test('a server may use the swap that it is given, and no more', async (t) => {
    const site = new Site(t, place);
    const flags = ['--memory', '32M', '--swap', '32M', '--io-write', 'unlimited'];
    // The kernel may give up on a slow disk with swap still free. With no swap, no try succeeds.
    let session;
    let held;
    for (let tries = 0; tries < 4 && !held; tries++) {
      session = await site.connect(flags);
      held = await session.act('heap', 34).catch(() => null);
    }
    assert.equal(held?.figure, 34);
    await assertStruck(session, ['heap', 96], 'limits.memory', '--memory');
  });
}
