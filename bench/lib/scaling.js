// How a time grows when something is multiplied by ten.
import { interleave, mapValues, median, ratios } from './measure.js';

/**
 * `variantsFor(count)` gives {contender: function that gives milliseconds}. Records the times at each
 * of `counts`, and holds the steepest step between two of them to the target.
 */
export async function byTens(results, what, things, counts, variantsFor, options) {
  const sets = [];
  for (const count of counts) sets.push(await variantsFor(count));
  const atEachCount = (_, name) => async () => {
    const times = [];
    for (const set of sets) times.push(await set[name]());
    return times;
  };
  await atEachCount(null, 'mcpcage')();
  const found = await interleave(mapValues(sets[0], atEachCount), { ...options, warmUps: 0 });
  const at = (index) => mapValues(found, (rounds) => rounds.map((times) => times[index]));
  const steps = counts.slice(1).map((_, index) => ratios(at(index + 1).mcpcage, at(index).mcpcage));
  const steepest = steps.reduce((a, b) => (median(a) > median(b) ? a : b));

  for (const [index, count] of counts.entries()) {
    const title = `${what} with ${count.toLocaleString('en-US')} ${things}`;
    results.figure(title.toLowerCase(), title, 'ms', at(index));
  }
  const range = `up to ${counts.at(-1).toLocaleString('en-US')}`;
  results.target(`Ten times the ${things}, ${range}: ${what.toLowerCase()}`, steepest, '×', {
    atMost: 10,
  });
}
