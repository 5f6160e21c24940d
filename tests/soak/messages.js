// The soak's parts that send many messages through one sandbox, with the tool guard on.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import readline from 'node:readline';

import { entry, Gateway } from '../e2e/gateway/harness.js';
import { assertExit, fixture, within } from '../e2e/lib/index.js';
import { jsonOf } from '../e2e/packages/store.js';
import { processGauges } from './gauges.js';
import { gatewayGauges } from './starts.js';

const SERVER = fixture('busy_server');
const TOOL_REFUSED = -31010;

const call = (id, name, args) => ({
  id,
  method: 'tools/call',
  params: { name, arguments: args, _meta: { progressToken: id } },
});
const cancellation = (id) => ({ method: 'notifications/cancelled', params: { requestId: id } });
const roots = (id) => ({ id, result: { roots: [] } });

function sizeOf(id) {
  if (id % 5000 < 2) return 2 ** 20;
  return id % 200 < 2 ? 70_000 : (id * 37) % 2000;
}

/** The request with this id, and a check of its reply. One without a check is to be cancelled. */
function exchange(id) {
  const size = sizeOf(id);
  switch (id % 10) {
    case 0:
    case 2:
    case 4:
      return [call(id, 'echo', { size }), (got) => got.result.content[0].text.length === size];
    case 1:
    case 3:
      return [call(id, 'echo', { size: 0, load: 'x'.repeat(size) }), (got) => got.result];
    case 5:
      return [call(id, 'ask'), (got) => got.result];
    case 6:
      return [call(id, 'hang')];
    case 7:
      return [call(id, 'hidden'), (got) => got.error.code === TOOL_REFUSED];
    case 8:
      return [{ id, method: 'tools/list' }, (got) => got.result.tools.length === 4];
    default:
      return [{ id, method: 'ping' }, (got) => got.result];
  }
}

export const relay = {
  amount: 1_000_000,
  unit: 'messages',
  begin(world, name) {
    const flags = ['--name', name, '--pin-tools', '--deny-tool', 'hidden'];
    const unhurried = ['--cpus', 'unlimited', '--nice', '0'];
    const child = world.spawn([...flags, ...unhurried], [SERVER, name], { collect: false });
    const lines = readline.createInterface({ input: child.process.stdout });
    const waiting = new Map();
    let lastId = 0;
    let passed = 0;

    const send = (message) => {
      passed++;
      child.send(message);
    };
    lines.on('line', (line) => {
      const message = JSON.parse(line);
      passed++;
      if (message.method === 'roots/list') send(roots(message.id));
      if (message.method) return;
      assert.ok(waiting.get(message.id)?.(message), line.slice(0, 300));
      waiting.delete(message.id);
      if (waiting.size === 0) lines.emit('answered');
    });
    const burst = () => {
      child.process.stdin.cork();
      for (let count = 0; count < 100; count++) {
        const [request, check] = exchange(++lastId);
        send(request);
        if (check) waiting.set(request.id, check);
        else send(cancellation(request.id));
      }
      child.process.stdin.uncork();
      return within(() => `replies\n${child.stderr.slice(-1000)}`, once(lines, 'answered'));
    };
    return {
      async work(count) {
        for (passed = 0; passed < count;) await burst();
        return passed;
      },
      sample: () => processGauges('supervisor', child.pid),
      async end() {
        child.closeInput();
        assertExit(await child.wait());
      },
    };
  },
};

/** Makes one exchange over HTTP, and gives the number of its messages. */
async function post(session, id) {
  const [request, check] = exchange(id);
  const opening = session.post(request);
  const tell = async (message) => (await session.post(message)).end();

  if (!check) {
    // The cancellation goes on another connection, and must not overtake its request.
    let isOver = false;
    opening.then((response) => response.end()).then(() => (isOver = true));
    while (!isOver) await tell(cancellation(id));
    return 2;
  }
  const response = await opening;
  if (request.params?.name === 'ask') await tell(roots(id));
  await response.end();
  assert.ok(check(response.reply), response.text.slice(0, 300));
  return request.params?.name === 'ask' ? 5 : 2;
}

export const http = {
  amount: 100_000,
  unit: 'messages',
  async begin(world, name) {
    const tools = { pin: true, deny: ['hidden'] };
    const gateway = await Gateway.start(world, { [name]: entry([SERVER, name], { tools }) });
    const session = await gateway.session(name);
    const [{ pid }] = await jsonOf(world, ['ps', '--json']);
    let lastId = 0;
    return {
      async work(count) {
        let passed = 0;
        const worker = async () => {
          while (passed < count) {
            const messages = await post(session, ++lastId);
            passed += messages;
          }
        };
        await Promise.all(Array.from({ length: 8 }, worker));
        return passed;
      },
      sample: async () => ({
        ...(await gatewayGauges(gateway)),
        ...processGauges('supervisor', pid),
      }),
      end: () => gateway.stop(),
    };
  },
};
