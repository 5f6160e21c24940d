// The table's results as Markdown.
import fs from 'node:fs';

import { MAIN } from './contenders.js';
import { figure, tableText } from './report.js';

const BEGIN = '<!-- scripts/bench --docs rewrites what follows -->';
const END = '<!-- up to here -->';

export function amount(value, unit, show = figure) {
  return `${show(value)}${/^[%×]/.test(unit) ? '' : ' '}${unit}`;
}

function figureRow({ title, unit, contenders }) {
  const cell = (name) => (contenders[name] ? amount(contenders[name].value, unit) : '');
  const others = Object.keys(contenders).filter((name) => !MAIN.includes(name));
  return [title, ...MAIN.map(cell), others.map((name) => `${name}: ${cell(name)}`).join('; ')];
}

function targetRow({ title, unit, atMost, atLeast, value, low, high, count, verdict }) {
  const goal = `at ${atMost === undefined ? 'least' : 'most'} ${amount(atMost ?? atLeast, unit, String)}`;
  const found = count ? [amount(value, unit), `${figure(low)} to ${figure(high)}`, count] : [];
  const [measured = '', interval = '', rounds = ''] = found;
  return [title, goal, measured, interval, rounds, verdict === 'missed' ? '**missed**' : verdict];
}

export function markdown({ machine, missing, figures, targets }) {
  return [
    `${machine}.\n`,
    ...Object.entries(missing).map(([name, reason]) => `Skipped ${name}: ${reason}.\n`),
    tableText(['', ...MAIN, 'Also'], figures.map(figureRow)),
    tableText(['mcpcage', 'Target', 'Measured', 'Interval', 'Rounds', ''], targets.map(targetRow)),
  ].join('\n');
}

/** Puts `text` between the two marks in a page. */
export function rewriteBlock(file, text) {
  const page = fs.readFileSync(file, 'utf8');
  const [begin, end] = [page.indexOf(BEGIN), page.indexOf(END)];
  if (begin < 0 || end < begin) throw new Error(`${file} needs the lines ${BEGIN} and ${END}`);
  fs.writeFileSync(file, `${page.slice(0, begin)}${BEGIN}\n\n${text}\n${page.slice(end)}`);
}
