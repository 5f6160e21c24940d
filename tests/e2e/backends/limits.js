// The watchdog, where it has to find the server's tree in the host's /proc.
import assert from 'node:assert/strict';
import test from 'node:test';

import { assertExit, backend, fixture, waitFor } from '../lib/index.js';
import { assertStruck, MIB, onThisHost, Site } from '../limits/site.js';

const WATCHDOG = onThisHost(...backend.flags, '--enforcement', 'watchdog');

test('the watchdog counts this tree, orphans too, and nothing else', async (t) => {
  const site = new Site(t, WATCHDOG);
  site.world.spawnBare([fixture('hog'), 'heap', '96', '60']);
  const script = '(setsid sleep 60 &); (setsid sleep 60 &); echo up; exec cat';
  const child = site.world.spawnBare(
    site.command(['run'], ['--memory', '48M'], ['sh', '-c', script]),
  );

  await child.readLine();
  const { isolation, limits } = await waitFor('three processes', async () => {
    const [run] = JSON.parse(assertExit(await site.world.mcpcage(['ps', '--json'])).stdout);
    return run?.limits.pids.current === 3 && run;
  });
  assert.equal(isolation, backend.type);
  assert.ok(limits.memory.current < 16 * MIB);
  child.closeInput();
  assertExit(await child.wait());
});

test('the watchdog ends a hog among the children', async (t) => {
  const session = await new Site(t, WATCHDOG).connect(['--memory', '48M']);
  await assertStruck(session, ['spread-over-children', 96], 'limits.memory', '--memory');
});

test('the watchdog ends a storm of forks', async (t) => {
  const session = await new Site(t, WATCHDOG).connect(['--pids', '16']);
  await assertStruck(session, ['forks', 64], 'limits.pids', '--pids');
});

test('the watchdog pauses the tree to cap its processor time', async (t) => {
  const session = await new Site(t, WATCHDOG).connect(['--cpus', '0.05']);
  const { figure, seconds } = await session.act('spin', 60, 1);
  assert.ok(figure < seconds / 2, `${figure} s of CPU in ${seconds} s`);
});
