// Measuring. Figures mean something only beside others of the same run, so variants take turns.
import { spawnSync } from 'node:child_process';

/** The value below which `fraction` of the samples lie. */
export function quantile(samples, fraction) {
  const sorted = samples.toSorted((a, b) => a - b);
  const position = fraction * (sorted.length - 1);
  const below = Math.floor(position);
  return sorted[below] + (sorted[Math.ceil(position)] - sorted[below]) * (position - below);
}

export function median(samples) {
  return quantile(samples, 0.5);
}

/**
 * Calls each function of `variants` ({name: function}) once a round, and gives {name: [results]}.
 * The order rotates, so that no variant always goes first. Warm-up rounds are not kept.
 */
export async function interleave(variants, { rounds, warmUps = 1 }) {
  const names = Object.keys(variants);
  const samples = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round < warmUps + rounds; round++) {
    for (let turn = 0; turn < names.length; turn++) {
      const name = names[(round + turn) % names.length];
      const sample = await variants[name]();
      if (round >= warmUps) samples[name].push(sample);
    }
  }
  return samples;
}

/** One field of samples that are objects: {name: [{ms, bytes}]} becomes {name: [ms]}. */
export function pick(samples, field) {
  const entries = Object.entries(samples);
  return Object.fromEntries(entries.map(([name, list]) => [name, list.map((each) => each[field])]));
}

/** The milliseconds that `action` takes. */
export async function timed(action) {
  const start = performance.now();
  await action();
  return performance.now() - start;
}

/** Runs a command, which must succeed, and gives its output. */
export function outputOf([command, ...args], options) {
  const result = spawnSync(command, args, { encoding: 'utf8', timeout: 300_000, ...options });
  if (result.status !== 0) throw new Error(`${command} failed: ${result.error ?? result.stderr}`);
  return result.stdout;
}
