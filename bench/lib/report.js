// Results, as Markdown that can go into docs/benchmarks.md.
import { median, quantile } from './measure.js';

export function figure(value) {
  const size = Math.abs(value);
  const digits = size >= 100 || size === 0 ? 0 : size >= 10 ? 1 : size >= 0.1 ? 2 : 3;
  return value.toLocaleString('en-US', {
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
  });
}

export function tableText(header, rows) {
  const line = (cells) => `| ${cells.join(' | ')} |`;
  return [line(header), line(header.map(() => '---')), ...rows.map(line), ''].join('\n');
}

export function table(header, rows) {
  console.log(tableText(header, rows));
}

/** Prints each variant's median, quartiles and ratio to `baseline`. Gives {name: median}. */
export function compare(title, samples, { unit, baseline = Object.keys(samples)[0] }) {
  const entries = Object.entries(samples);
  const medians = Object.fromEntries(entries.map(([name, list]) => [name, median(list)]));
  table(
    [title, `Median of ${samples[baseline].length}`, 'Middle half', `Against ${baseline}`],
    entries.map(([name, list]) => [
      name,
      `${figure(medians[name])} ${unit}`,
      `${figure(quantile(list, 0.25))} to ${figure(quantile(list, 0.75))}`,
      `${figure(medians[name] / medians[baseline])}×`,
    ]),
  );
  return medians;
}

/** States whether a target was met. A miss makes the benchmark exit with 1. */
export function target(description, isMet) {
  console.log(`Target ${isMet ? 'met' : 'MISSED'}: ${description}\n`);
  if (!isMet) process.exitCode = 1;
}

export function skipped(what, reason) {
  console.log(`Skipped ${what}: ${reason}\n`);
}
