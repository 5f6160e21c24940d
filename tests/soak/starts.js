// The soak's parts that start many sandboxes.
import assert from 'node:assert/strict';
import { once } from 'node:events';

import { entry, Gateway } from '../e2e/gateway/harness.js';
import { assertExit, fixture, processesMentioning, waitFor, within } from '../e2e/lib/index.js';
import { hostGauges, processGauges } from './gauges.js';

const AT_ONCE = 4;
const SERVER = fixture('busy_server');
const QUIT = { id: 2, method: 'tools/call', params: { name: 'quit' } };

/** Calls `act` `count` times, a few at once, each time with the next number. */
function repeater(act) {
  let next = 0;
  return async (count) => {
    const end = next + count;
    const worker = async () => {
      while (next < end) await act(next++);
    };
    await Promise.all(Array.from({ length: AT_ONCE }, worker));
    return count;
  };
}

const pick = (choices, number) => choices[number % choices.length];

// The lists' lengths have no common factor, so each policy meets each ending.
const RUN_ENDINGS = [
  [0, (child) => child.closeInput()],
  [0, (child) => child.send(QUIT)],
  [0, (child) => child.closeInput()],
  [143, (child) => child.kill('SIGTERM')],
  [137, (child) => child.kill('SIGKILL')],
];

export const runs = {
  amount: 8000,
  unit: 'starts',
  begin(world, name) {
    const policies = [
      [],
      ['--net', 'none', '--write', world.mkdir('~/work/deep')],
      ['--allow-host', 'example.test'],
      ['--pin-tools', '--deny-tool', 'hidden'],
      ['--enforcement', 'watchdog'],
      ['--isolation', 'landlock'],
    ].map((flags, index) => ['--name', `${name}-${index}`, '--nice', '0', ...flags]);

    const start = async (flags, [code, end]) => {
      const child = world.spawn(flags, [SERVER, name]);
      child.send({ id: 1, method: 'tools/list' });
      await within('a reply', Promise.race([once(child.process.stdout, 'data'), child.wait()]));
      assert.ok((await child.receive()).result.tools, child.stderr);
      end(child);
      assertExit(await child.wait(), code);
    };
    return {
      work: repeater((number) => start(pick(policies, number), pick(RUN_ENDINGS, number))),
      // What the last killed runs left is for the next start to sweep.
      async sample() {
        await waitFor('the killed to end', () => processesMentioning(name).length === 0);
        for (const flags of policies) await start(flags, RUN_ENDINGS[0]);
        return hostGauges(world, name);
      },
      end() {},
    };
  },
};

const SESSION_ENDINGS = [
  (session) => session.delete(),
  async (session) => (await session.post(QUIT)).end(),
  async (session) => {
    const stream = await session.listen();
    await session.delete();
    await stream.end();
  },
  async (session) => {
    (await session.listen()).hangUp();
    await session.delete();
  },
];

export const sessions = {
  amount: 2000,
  unit: 'sessions',
  async begin(world, name) {
    const servers = {
      [`${name}-plain`]: entry([SERVER, name]),
      [`${name}-pinned`]: entry([SERVER, name], { tools: { pin: true } }),
      [`${name}-filtered`]: entry([SERVER, name], { network: { allowedHosts: ['example.test'] } }),
    };
    const gateway = await Gateway.start(world, servers);
    const isIdle = async () => {
      const metrics = Object.entries(await gateway.metrics());
      const live = metrics.filter(([key]) => key.startsWith('sandboxes{'));
      return live.every(([, count]) => count === 0) && processesMentioning(name).length === 0;
    };
    return {
      work: repeater(async (number) => {
        const session = await gateway.session(pick(Object.keys(servers), number));
        assert.ok((await session.result('tools/list')).tools);
        await pick(SESSION_ENDINGS, number)(session);
      }),
      async sample() {
        await waitFor('the sessions to end', isIdle);
        return { ...(await gatewayGauges(gateway)), ...hostGauges(world, name) };
      },
      end: () => gateway.stop(),
    };
  },
};

/** The client's idle connections are closed first, since their number is a matter of chance. */
export async function gatewayGauges(gateway) {
  gateway.agent.destroy();
  await gateway.fetch('GET', '/health');
  return processGauges('gateway', gateway.child.pid);
}
