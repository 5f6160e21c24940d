// Whether a series of samples is flat.

export const STEPS = 20;

const HEAP_SLACK_KIB = 16;

const median = (sorted) => sorted[sorted.length >> 1];

/** The first quarter is for warming up. A heap also takes a single step at any time, to a new peak. */
function hasGrown(gauge, [, second, third, last]) {
  const rise = last[0] - second.at(-1);
  if (!gauge.endsWith('KiB')) return rise > 0;
  return rise > HEAP_SLACK_KIB && median(second) < median(third) && median(third) < median(last);
}

/** Prints each gauge's range in each quarter of the samples, and gives a line for each that grew. */
export function judge(samples) {
  const problems = [];
  const quarter = (values, index) => values.slice((index * STEPS) / 4, ((index + 1) * STEPS) / 4);

  console.log('| Sampled | 1st quarter | 2nd | 3rd | 4th |\n|---|---|---|---|---|');
  for (const gauge of Object.keys(samples[0])) {
    const values = samples.map((sample) => sample[gauge]);
    const quarters = [0, 1, 2, 3].map((index) => quarter(values, index).sort((a, b) => a - b));
    const cells = quarters.map((some) => [...new Set([some[0], some.at(-1)])].join(' to '));

    console.log(`| ${gauge} | ${cells.join(' | ')} |`);
    if (hasGrown(gauge, quarters)) problems.push(`GREW: ${gauge}`);
  }
  return problems;
}
