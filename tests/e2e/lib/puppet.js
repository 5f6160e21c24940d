// The client's side of tests/fixtures/puppet_server.js.
import assert from 'node:assert/strict';

import { fixture, NODE } from './paths.js';
import { parseStatus, procFile } from './processes.js';
import { IS_SANITIZED } from './requirements.js';

export const PUPPET = [NODE, fixture('puppet_server.js')];

/** Starts the puppet confined, and waits until it reads. Gives a Child. */
export async function startPuppet(world, flags, options) {
  const child = world.spawn(flags, PUPPET, options);
  await child.waitForStderr(/^ready$/m);
  return child;
}

/** Has the puppet write these texts. A number stands for that many letters. */
export function orderOutput(child, ...parts) {
  child.send({ method: 'puppet/write', params: { parts } });
}

export function line(message) {
  return `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`;
}

/** Checks that the server answers, and that nothing comes before its answer. */
export async function assertNothingButPong(child) {
  child.send({ id: 'pong', method: 'ping' });
  assert.deepEqual(await child.receive(), { jsonrpc: '2.0', id: 'pong', result: {} });
}

/** Checks the peak memory of mcpcage itself. A sanitizer keeps freed memory, so it has no bound. */
export function assertSmallPeak(child) {
  const peak = parseInt(parseStatus(procFile(child.pid, 'status')).VmHWM);
  assert.ok(IS_SANITIZED || peak < 14 * 1024, `mcpcage grew to ${peak} KiB`);
}
