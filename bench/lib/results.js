// What the rows of the table find, as plain data: it is the JSON that the benchmark writes.
import { estimate, mapValues } from './measure.js';

const isMeasured = (samples) => samples?.length > 0 && samples.every(Number.isFinite);

function verdict({ low, high }, { atMost = Infinity, atLeast = -Infinity }) {
  if (low >= atLeast && high <= atMost) return 'met';
  return high < atLeast || low > atMost ? 'missed' : 'too close to call';
}

export class Results {
  figures = [];
  targets = [];

  /** `samples` is {contender: [number]}. One with a NaN among them is left out. */
  figure(id, title, unit, samples) {
    const measured = Object.entries(samples).filter(([, list]) => isMeasured(list));
    const contenders = mapValues(Object.fromEntries(measured), (list) => ({
      ...estimate(list),
      samples: list,
    }));
    this.figures.push({ id, title, unit, contenders });
  }

  /** `bound` is {atMost} or {atLeast}. It is met, or missed, only if the whole interval says so. */
  target(title, samples, unit, bound) {
    const found = isMeasured(samples) ? estimate(samples) : undefined;
    const outcome = found ? verdict(found, bound) : 'not measured';
    this.targets.push({ title, unit, ...bound, ...found, verdict: outcome });
  }
}

/** Ratios as percentages more. */
export function percentMore(ratios) {
  return ratios?.map((each) => 100 * (each - 1));
}
