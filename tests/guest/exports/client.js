// The official client, on the host, talking to a port of the guest's loopback.
import net from 'node:net';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';

import { listen, resultText } from '../../e2e/lib/index.js';
import { GUEST_PATIENCE_MS } from '../guest.js';

const PATIENT = { timeout: GUEST_PATIENCE_MS };

function forward(world, guest, port) {
  const server = net.createServer((socket) => {
    const command = guest.shell('root', ['socat', '-', `TCP:127.0.0.1:${port}`]);
    const { stdin, stdout } = world.spawnBare(command, { collect: false }).process;
    socket.pipe(stdin);
    stdout.pipe(socket);
  });
  return listen(world, server);
}

/** Gives a function that calls a tool of tests/fixtures/exported, and gives its answer. */
export async function connectInGuest(world, guest, port, token) {
  const url = new URL(`http://127.0.0.1:${await forward(world, guest, port)}/mcp`);
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  const client = new Client({ name: 'mcpcage-tests', version: '1.0.0' });
  world.defer(() => client.close());
  await client.connect(new StreamableHTTPClientTransport(url, { requestInit }), PATIENT);
  return async (name, toolArguments = {}) => {
    const result = await client.callTool({ name, arguments: toolArguments }, undefined, PATIENT);
    return JSON.parse(resultText(result));
  };
}
