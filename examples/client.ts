// Starts a confined server from the official TypeScript SDK, with mcpcage on PATH.
//
//   npm install @modelcontextprotocol/client
//   node client.ts [SERVER COMMAND...]      (Node 22.18 or later; or compile it with tsc)
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';

import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

const DEFAULT_SERVER = ['npx', '-y', '@modelcontextprotocol/server-filesystem'];
const server: string[] = process.argv.length > 2 ? process.argv.slice(2) : DEFAULT_SERVER;

async function show(client: Client, folder: string, name: string): Promise<void> {
  const path = `${folder}/${name}`;
  const result = await client.callTool({ name: 'read_text_file', arguments: { path } });
  const text = result.content.map((part) => (part.type === 'text' ? part.text : '')).join('');
  console.log(`${name}: ${result.isError ? 'blocked' : 'read'}: ${text}`);
}

const folder = await mkdtemp(`${tmpdir()}/example-`);
await mkdir(`${folder}/notes`);
await writeFile(`${folder}/notes/today.txt`, 'Buy milk.');
await writeFile(`${folder}/secret.txt`, 'The key is under the mat.');

// The server is told to allow the whole folder. mcpcage gives it only notes/, and no network.
const policy = ['--name', 'example', '--read', `${folder}/notes`, '--net', 'none'];
const transport = new StdioClientTransport({
  command: 'mcpcage',
  args: ['run', ...policy, '--', ...server, folder],
  // mcpcage needs your proxy and registry settings for an install. The server gets none of them.
  env: process.env as Record<string, string>,
});

const client = new Client({ name: 'example', version: '1.0.0' });
try {
  await client.connect(transport);
  await show(client, folder, 'notes/today.txt');
  await show(client, folder, 'secret.txt');
} finally {
  await client.close();
  await rm(folder, { recursive: true });
}
