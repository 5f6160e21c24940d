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
 * The median, and the two samples between which the true median lies with 95% confidence, whatever
 * the distribution. Fewer than six samples cannot give that: their interval is their whole range.
 */
export function estimate(samples) {
  const sorted = samples.toSorted((a, b) => a - b);
  const count = sorted.length;
  let cut = 0;
  // The number of samples below the true median is binomial. Logarithms, since 2^-count underflows.
  let logChance = -count * Math.LN2;
  for (let tail = Math.exp(logChance); ; cut++) {
    logChance += Math.log((count - cut) / (cut + 1));
    tail += Math.exp(logChance);
    if (tail > 0.025) break;
  }
  return { value: median(sorted), low: sorted[cut], high: sorted[count - 1 - cut], count };
}

/** Each sample of `these` against that of `those` from the same round. */
export function ratios(these, those) {
  return these && those && these.map((each, round) => each / those[round]);
}

export function mapValues(object, change) {
  return Object.fromEntries(Object.entries(object).map(([key, each]) => [key, change(each, key)]));
}

function shuffled(items) {
  const keyed = items.map((item) => ({ item, key: Math.random() }));
  return keyed.sort((a, b) => a.key - b.key).map(({ item }) => item);
}

/**
 * Calls each function of `variants` ({name: function}) once a round, and gives {name: [results]}.
 * The order is random, since what one leaves behind slows the next. Warm-up rounds are not kept. A
 * variant that takes long can be given a number of rounds in `fewer`, which are spread over the run.
 * No round begins after `seconds`.
 */
export async function interleave(
  variants,
  { rounds, warmUps = 1, fewer = {}, seconds = Infinity },
) {
  const deadline = performance.now() + 1000 * seconds;
  const samples = mapValues(variants, () => []);
  for (let round = 0; round < warmUps + rounds; round++) {
    if (round > warmUps && performance.now() > deadline) break;
    for (const name of shuffled(Object.keys(variants))) {
      const share = (fewer[name] ?? rounds) / rounds;
      if (round >= warmUps && samples[name].length > (round - warmUps) * share) continue;
      const sample = await variants[name]();
      if (round >= warmUps) samples[name].push(sample);
    }
  }
  return samples;
}

/** One field of samples that are objects: {name: [{ms, bytes}]} becomes {name: [ms]}. */
export function pick(samples, field) {
  return mapValues(samples, (list) => list.map((each) => each[field]));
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
