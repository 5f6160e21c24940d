// What the gateway adds to a call, and whether 200 sessions at once lose or cross a reply.
import { once } from 'node:events';
import net from 'node:net';

import { Gateway, META, MODERN, tiny } from '../tests/e2e/gateway/harness.js';
import {
  compare,
  figure,
  fixture,
  interleave,
  inWorld,
  median,
  parseStatus,
  PATIENCE_MS,
  procFile,
  quantile,
  table,
  target,
  timed,
  treePss,
} from './lib/index.js';

const SESSIONS = 200;
const CALLS_A_SESSION = 200;
const CALLS_A_ROUND = 500;

/** Node's HTTP client takes longer than the gateway does, so this one is a bare socket. */
async function overHttp(gateway, ...headers) {
  const socket = net.connect({ port: gateway.port, host: '127.0.0.1', noDelay: true });
  gateway.world.defer(() => socket.destroy());
  await once(socket.setEncoding('utf8'), 'connect');
  const failIfWaiting = () => {
    if (socket.listenerCount('data') > 0) socket.destroy(new Error('a reply was lost'));
  };
  socket.on('end', failIfWaiting).on('timeout', failIfWaiting).setTimeout(PATIENCE_MS);
  return async (body) => {
    socket.write(gateway.head('/mcp', ...headers, `Content-Length: ${body.length}`) + body);
    let text = '';
    while (!text.endsWith('}}')) text += (await once(socket, 'data'))[0];
    return text.slice(text.indexOf('\r\n\r\n'));
  };
}

function overStdio(child) {
  return async (body) => {
    child.write(`${body}\n`);
    return (await once(child.process.stdout, 'data'))[0];
  };
}

async function call(send, id, echo) {
  const _meta = send.isStateless && {
    [`${META}protocolVersion`]: MODERN,
    [`${META}clientCapabilities`]: {},
  };
  const params = { echo, ...(_meta && { _meta }) };
  const body = JSON.stringify({ jsonrpc: '2.0', id, method: 'tools/list', params });
  const start = performance.now();
  const reply = JSON.parse(await send(body));
  const isRight = reply.id === id && reply.result?.echo === echo;
  return { us: 1000 * (performance.now() - start), isRight, mark: reply.result?.mark };
}

async function inSession(gateway) {
  return overHttp(gateway, `Mcp-Session-Id: ${(await gateway.session('tiny')).id}`);
}

async function withoutSession(gateway) {
  const send = await overHttp(gateway, `MCP-Protocol-Version: ${MODERN}`, 'Mcp-Method: tools/list');
  return Object.assign(send, { isStateless: true });
}

/** Every client uses the same ids, so only the echo and the mark can tell whose a reply is. */
async function allAtOnce(clients) {
  const talk = async (send, index) => {
    const calls = [];
    for (let id = 1; id <= CALLS_A_SESSION; id++)
      calls.push(await call(send, id, `${index}-${id}`));
    return calls;
  };
  let byClient;
  const ms = await timed(async () => (byClient = await Promise.all(clients.map(talk))));
  const calls = byClient.flat();
  const times = calls.map(({ us }) => us / 1000);
  const hasMoved = (own) => own.filter(({ mark }) => mark !== own[0].mark).length;
  return {
    wrong:
      calls.filter(({ isRight }) => !isRight).length +
      byClient.map(hasMoved).reduce((a, b) => a + b),
    sandboxes: new Set(calls.map(({ mark }) => mark)).size,
    cells: [
      calls.length,
      figure((1000 * calls.length) / ms),
      `${figure(quantile(times, 0.99))} ms`,
    ],
  };
}

async function addedTime(world, session, stateless) {
  const server = [fixture('tiny_server')];
  const variants = {
    'bare stdio': overStdio(world.spawnBare(server, { collect: false })),
    run: overStdio(world.spawn(['--cpus', 'unlimited', '--nice', '0'], server, { collect: false })),
    'serve, in a session': session,
    'serve, stateless': stateless,
  };
  const round = (send) => async () => {
    const times = [];
    for (let id = 1; id <= CALLS_A_ROUND; id++) {
      const { us, isRight } = await call(send, id, 'x');
      if (!isRight) throw new Error('a wrong reply');
      times.push(us);
    }
    return median(times);
  };
  const rounds = Object.entries(variants).map(([name, send]) => [name, round(send)]);
  const samples = await interleave(Object.fromEntries(rounds), { rounds: 15, warmUps: 2 });
  const medians = compare(`A call, with ${SESSIONS} sessions open`, samples, { unit: 'µs' });
  const added =
    Math.max(medians['serve, in a session'], medians['serve, stateless']) - medians['bare stdio'];
  target(`under 0.5 ms more than bare stdio (${figure(added)} µs)`, added < 500);
}

await inWorld(async (world) => {
  const gateway = await Gateway.start(world, { tiny: tiny() }, { flags: ['--client-timeout=1h'] });
  const many = (make) => Promise.all(Array.from({ length: SESSIONS }, () => make(gateway)));
  let sessions;
  const startMs = await timed(async () => (sessions = await many(inSession)));
  const stateless = await many(withoutSession);
  const results = { sessions: await allAtOnce(sessions), stateless: await allAtOnce(stateless) };

  table(
    [
      `${SESSIONS} clients at once`,
      'Calls',
      'A second',
      '99th percentile',
      'Sandboxes',
      'Lost or crossed',
    ],
    Object.entries(results).map(([name, each]) => [
      name,
      ...each.cells,
      each.sandboxes,
      each.wrong,
    ]),
  );
  const ownMiB = parseInt(parseStatus(procFile(gateway.child.pid, 'status')).VmHWM) / 1024;
  table(
    ['Starting them all', 'The gateway’s peak memory', 'Memory for a session, server included'],
    [
      [
        `${figure(startMs)} ms`,
        `${figure(ownMiB)} MiB`,
        `${figure(treePss(gateway.child.pid) / SESSIONS / 2 ** 20)} MiB`,
      ],
    ],
  );
  target(
    `${SESSIONS} sessions, each in its own sandbox, with no reply lost or crossed`,
    results.sessions.sandboxes === SESSIONS &&
      results.sessions.wrong + results.stateless.wrong === 0,
  );
  await addedTime(world, await inSession(gateway), await withoutSession(gateway));
});
