// A running `mcpcage serve`, and plain HTTP to it.
import assert from 'node:assert/strict';
import http from 'node:http';
import net from 'node:net';

import { callTool, fixture, MCPCAGE, NODE, waitFor, within } from '../lib/index.js';

export const TOKEN = 'a-token-for-the-tests-only';
export const MODERN = '2026-07-28';
export const META = 'io.modelcontextprotocol/';

// A busy machine must not trip what a test is not about.
const UNHURRIED = {
  limits: { cpus: 'unlimited', nice: 0 },
  timeouts: { startup: '2m' },
};

export const entry = ([command, ...args], more = {}) => ({ command, args, ...more });
export const tiny = (more) => entry([fixture('tiny_server')], more);
export const scripted = (more) => entry([fixture('gateway/scripted_server.py')], more);
export const sdkServer = (more) => entry([NODE, fixture('gateway/sdk_server.js')], more);

/** A response whose body may still be coming. `messages` grows with each event or JSON body. */
class Response {
  text = '';
  messages = [];
  isOver = false;
  #read = 0;

  constructor(incoming) {
    this.incoming = incoming;
    this.status = incoming.statusCode;
    this.headers = incoming.headers;
    const type = this.headers['content-type'];
    let unparsed = '';
    incoming.setEncoding('utf8').on('data', (text) => {
      this.text += text;
      if (type !== 'text/event-stream') return;
      const lines = (unparsed + text).split(/[\r\n]/);
      unparsed = lines.pop();
      const data = lines.filter((line) => line.startsWith('data: '));
      this.messages.push(...data.map((line) => JSON.parse(line.slice('data: '.length))));
    });
    incoming.on('error', () => {});
    this.ended = new Promise((resolve) => {
      incoming.on('close', () => {
        if (type === 'application/json' && incoming.complete) {
          this.messages.push(JSON.parse(this.text));
        }
        this.isOver = true;
        resolve(this);
      });
    });
  }

  get reply() {
    return this.messages.at(-1);
  }

  async next() {
    await waitFor('a message', () => this.messages.length > this.#read || this.isOver);
    return this.messages[this.#read++];
  }

  end() {
    return within('the end of a response', this.ended);
  }

  hangUp() {
    this.incoming.destroy();
  }
}

const complete = (message) =>
  Array.isArray(message) ? message.map(complete) : { jsonrpc: '2.0', ...message };

export class Gateway {
  #lastId = 0;

  /** Options: `flags`, `defaults`, `token` (false passes no flag for one), and those of World. */
  static async start(world, servers, { flags = [], defaults, token = true, ...options } = {}) {
    const gateway = new Gateway(world, defaults ?? UNHURRIED);
    const config = typeof servers === 'string' ? servers : gateway.configure(servers);
    if (token) flags = ['--token-file', world.write('secrets/token', TOKEN, 0o600), ...flags];
    const argv = [MCPCAGE, 'serve', '--config', config, '--listen', '127.0.0.1:0', ...flags];
    gateway.child = world.spawnBare(argv, options);
    world.defer(() => gateway.agent.destroy());
    world.defer(() => gateway.stop());
    await gateway.child.waitForStderr(/serving http.*\n/);
    gateway.port = Number(/serving http:\/\/\S+:(\d+)\//.exec(gateway.child.stderr)[1]);
    return gateway;
  }

  constructor(world, defaults) {
    this.world = world;
    this.defaults = defaults;
    this.token = TOKEN;
    this.agent = new http.Agent({ keepAlive: true });
  }

  configure(servers) {
    const config = { version: 1, defaults: this.defaults, servers };
    return this.world.write('etc/config.yaml', JSON.stringify(config, null, 1));
  }

  /** Sends SIGHUP, and gives what the gateway says to that. */
  async reload() {
    const from = this.child.stderr.length;
    const said = () => this.child.stderr.slice(from);
    this.child.kill('SIGHUP');
    await waitFor('a reload', () => /reloaded.*\n/.test(said()));
    return said();
  }

  /** Two different signals, since two of one kind may arrive as one. */
  async stop() {
    this.child.kill('SIGTERM');
    this.child.kill('SIGINT');
    const result = await this.child.wait();
    if (result.signal !== 'SIGKILL') assert.equal(result.code, 0, result.stderr);
  }

  url(path) {
    return `http://127.0.0.1:${this.port}${path}`;
  }

  /** Gives the response once its head has come. A header set to undefined is left out. */
  open(method, path, { headers, body, signal } = {}) {
    const all = Object.entries({
      authorization: `Bearer ${this.token}`,
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
      ...headers,
    }).filter(([, value]) => value !== undefined);
    const isRaw = body === undefined || typeof body === 'string' || Buffer.isBuffer(body);
    const options = { method, headers: Object.fromEntries(all), agent: this.agent, signal };
    const opened = new Promise((resolve, reject) => {
      const request = http.request(this.url(path), options, (got) => resolve(new Response(got)));
      request.on('error', reject).end(isRaw ? body : JSON.stringify(complete(body)));
    });
    return within(() => `a response to ${method} ${path}\n${this.child.stderr}`, opened);
  }

  async fetch(method, path, options) {
    return (await this.open(method, path, options)).end();
  }

  initialize(name, options) {
    const clientInfo = { name: 'tests', version: '1' };
    const params = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo };
    const body = { id: 'first', method: 'initialize', params };
    return this.fetch('POST', `/mcp/${name}`, { body, ...options });
  }

  /** A session of the older era. `post` and `listen` give a response that may still be open. */
  async session(name) {
    const first = await this.initialize(name);
    assert.ok(first.reply.result, first.text + this.child.stderr);
    const path = `/mcp/${name}`;
    const id = first.headers['mcp-session-id'];
    const headers = { 'mcp-session-id': id };
    const post = (body, options) => this.open('POST', path, { headers, body, ...options });
    const ask = async (method, params) =>
      (await post({ id: ++this.#lastId, method, params })).end();
    return {
      id,
      headers,
      post,
      ask,
      result: async (method, params) => (await ask(method, params)).reply.result,
      listen: () => this.open('GET', path, { headers }),
      delete: () => this.fetch('DELETE', path, { headers }),
    };
  }

  /** Opens a request of the stateless era. */
  stateless(name, method, { id = 1, params, meta, headers, signal } = {}) {
    const _meta = {
      [`${META}protocolVersion`]: MODERN,
      [`${META}clientCapabilities`]: {},
      ...meta,
    };
    return this.open('POST', `/mcp/${name}`, {
      body: { id, method, params: { ...params, _meta } },
      headers: { 'mcp-protocol-version': MODERN, 'mcp-method': method, ...headers },
      signal,
    });
  }

  async askStateless(name, method, options) {
    return (await this.stateless(name, method, options)).end();
  }

  /** An official client, v1 or v2. `prepare` may add handlers before it connects. */
  async connect(name, { sdk = 'v1', clientOptions, prepare } = {}) {
    const { Client, StreamableHTTPClientTransport } =
      sdk === 'v2'
        ? await import('@modelcontextprotocol/client')
        : {
            ...(await import('@modelcontextprotocol/sdk/client/index.js')),
            ...(await import('@modelcontextprotocol/sdk/client/streamableHttp.js')),
          };
    const transport = new StreamableHTTPClientTransport(new URL(this.url(`/mcp/${name}`)), {
      requestInit: { headers: { authorization: `Bearer ${this.token}` } },
    });
    const client = new Client({ name: 'tests', version: '1' }, clientOptions);
    await prepare?.(client);
    this.world.defer(() => client.close());
    await client.connect(transport, { timeout: 150_000 });
    return { client, transport, call: (tool, args) => callTool(client, tool, args) };
  }

  /** A bare connection, for bytes that no HTTP client would send. */
  async socket(bytes = '') {
    const socket = net.connect(this.port, '127.0.0.1').on('error', () => {});
    const connection = { socket, text: '' };
    const closed = new Promise((resolve) => socket.on('close', () => resolve(connection.text)));
    connection.closed = () => within('a connection to close', closed);
    socket.setEncoding('latin1').on('data', (text) => (connection.text += text));
    this.world.defer(() => socket.destroy());
    await new Promise((resolve) => socket.once('connect', resolve));
    socket.write(bytes);
    return connection;
  }

  /** The head of a well-formed POST, with `lines` added. */
  head(path, ...lines) {
    const usual = ['Host: localhost', `Authorization: Bearer ${this.token}`];
    const type = 'Content-Type: application/json';
    return [`POST ${path} HTTP/1.1`, ...usual, type, ...lines, '', ''].join('\r\n');
  }

  /** Each sample, by its name and labels without the prefix. */
  async metrics() {
    const { text } = await this.fetch('GET', '/metrics');
    const samples = [...text.matchAll(/^mcpcage_(\S+) (\S+)$/gm)];
    return Object.fromEntries(samples.map(([, name, value]) => [name, Number(value)]));
  }

  waitForMetric(name, value) {
    return waitFor(`${name} to be ${value}`, async () => (await this.metrics())[name] === value);
  }
}

export function assertRefusal(response, status, code, pattern = /^mcpcage: /) {
  assert.equal(response.status, status, response.text);
  assert.equal(response.reply.error.code, code, response.text);
  assert.match(response.reply.error.message, pattern);
}

/** Waits until scripted_server.py has got a message that `matches`, and gives that. */
export function hasSeen(session, matches) {
  return waitFor(`${matches}`, async () => (await session.result('seen')).seen.find(matches));
}
