// Bounded waits. The bounds are wide: they stop a hang, and are not a measure of speed.
import { setTimeout as sleep } from 'node:timers/promises';

export { sleep };

export const PATIENCE_MS = 60_000;

/** Polls until `check` gives something true, and returns that. `what` may be a function. */
export async function waitFor(what, check, timeoutMs = PATIENCE_MS) {
  const deadline = performance.now() + timeoutMs;
  for (let pause = 2; ; pause = Math.min(2 * pause, 50)) {
    const value = await check();
    if (value) return value;
    if (performance.now() > deadline) throw timeoutError(what, timeoutMs);
    await sleep(pause);
  }
}

/** Awaits `promise`, or fails when it takes too long. `what` may be a function. */
export async function within(what, promise, timeoutMs = PATIENCE_MS) {
  let timer;
  const expiry = new Promise((_, reject) => {
    timer = setTimeout(() => reject(timeoutError(what, timeoutMs)), timeoutMs);
  });
  try {
    return await Promise.race([promise, expiry]);
  } finally {
    clearTimeout(timer);
  }
}

function timeoutError(what, timeoutMs) {
  return new Error(`waited ${timeoutMs} ms for ${typeof what === 'function' ? what() : what}`);
}
