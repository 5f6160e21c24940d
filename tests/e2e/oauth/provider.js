// A remote MCP server with its own OAuth server, on loopback: discovery, dynamic registration, and
// the authorization code grant with PKCE. Whoever visits /authorize is taken to have logged in.
import { createHash, randomUUID } from 'node:crypto';
import http from 'node:http';
import { text } from 'node:stream/consumers';

import { listen } from '../lib/index.js';

const RESULTS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'remote', version: '1.0.0' },
  }),
  'tools/list': () => ({ tools: [{ name: 'whoami', inputSchema: { type: 'object' } }] }),
  'tools/call': () => ({ content: [{ type: 'text', text: 'logged in' }] }),
};

/** `tokens` lists those issued so far: one for each login. */
export async function startProvider(world) {
  const challenges = new Map();
  const tokens = [];
  const server = http.createServer();
  const host = `localhost:${await listen(world, server)}`;
  const origin = `http://${host}`;

  const resource = () => [200, { resource: `${origin}/mcp`, authorization_servers: [origin] }];
  const routes = {
    '/.well-known/oauth-protected-resource': resource,
    '/.well-known/oauth-protected-resource/mcp': resource,
    '/.well-known/oauth-authorization-server': () => [
      200,
      {
        issuer: origin,
        authorization_endpoint: `${origin}/authorize`,
        token_endpoint: `${origin}/token`,
        registration_endpoint: `${origin}/register`,
        response_types_supported: ['code'],
        code_challenge_methods_supported: ['S256'],
      },
    ],
    '/register': ({ body }) => [201, { ...JSON.parse(body), client_id: randomUUID() }],
    '/authorize': ({ query }) => {
      const code = randomUUID();
      const back = new URL(query.get('redirect_uri'));
      challenges.set(code, query.get('code_challenge'));
      back.search = new URLSearchParams({ code, state: query.get('state') });
      return [302, undefined, { location: back.href }];
    },
    '/token': ({ body }) => {
      const form = new URLSearchParams(body);
      const proof = createHash('sha256').update(`${form.get('code_verifier')}`);
      if (challenges.get(form.get('code')) !== proof.digest('base64url')) {
        return [400, { error: 'invalid_grant' }];
      }
      tokens.push(randomUUID());
      return [200, { access_token: tokens.at(-1), token_type: 'Bearer', expires_in: 3600 }];
    },
    '/mcp': ({ body, request }) => {
      if (!tokens.some((token) => request.headers.authorization === `Bearer ${token}`)) {
        const challenge = `Bearer resource_metadata="${origin}/.well-known/oauth-protected-resource"`;
        return [401, { error: 'invalid_token' }, { 'www-authenticate': challenge }];
      }
      if (request.method !== 'POST') return [405];
      const { id, method, params } = JSON.parse(body);
      if (id === undefined) return [202];
      const outcome = RESULTS[method]
        ? { result: RESULTS[method](params) }
        : { error: { code: -32601, message: 'no such method' } };
      return [200, { jsonrpc: '2.0', id, ...outcome }];
    },
  };

  server.on('request', async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url, origin);
    const body = await text(request).catch(() => '{}');
    const [status, json, headers] = routes[pathname]?.({ request, query, body }) ?? [404];
    response.writeHead(status, { 'content-type': 'application/json', ...headers });
    response.end(json && JSON.stringify(json));
  });
  return { url: `${origin}/mcp`, host, tokens };
}
