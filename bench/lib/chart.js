// The README's chart. It has no background, and only colours that read on white and on black.
import { MAIN } from './contenders.js';
import { amount } from './markdown.js';

const PANELS = {
  start: 'Start of /bin/true',
  reply: 'First reply of a 100 ms server',
  memory: "The sandbox's own memory",
};
const [INK, OTHERS, OURS] = ['#747c86', '#8c959f', '#2a7de1'];
const [NAMES_WIDTH, PANEL_WIDTH, LONGEST_BAR, TOP, LINE] = [92, 232, 150, 26, 22];

const middleOf = (line) => TOP + LINE * line + LINE / 2;
const styleOf = (name) => (name === 'mcpcage' ? ` fill="${OURS}" font-weight="600"` : '');
const text = (x, y, words, style) => `<text x="${x}" y="${y + 4.5}"${style}>${words}</text>`;

function panel({ unit, contenders }, title, left) {
  const shown = MAIN.filter((name) => contenders[name]);
  const largest = Math.max(...shown.map((name) => contenders[name].value));
  const bars = shown.flatMap((name) => {
    const { value } = contenders[name];
    const width = Math.max(1, Math.round((LONGEST_BAR * value) / largest));
    const y = middleOf(MAIN.indexOf(name));
    const fill = name === 'mcpcage' ? OURS : OTHERS;
    return [
      `<rect x="${left}" y="${y - 7}" width="${width}" height="14" fill="${fill}"/>`,
      text(left + width + 6, y, amount(value, unit), styleOf(name)),
    ];
  });
  return [text(left, 11, title, ' font-weight="600"'), ...bars];
}

export function chart({ figures }) {
  const panels = Object.entries(PANELS).flatMap(([id, title], index) =>
    panel(
      figures.find((each) => each.id === id),
      title,
      NAMES_WIDTH + PANEL_WIDTH * index,
    ),
  );
  const names = MAIN.map((name, line) =>
    text(NAMES_WIDTH - 10, middleOf(line), name, ` text-anchor="end"${styleOf(name)}`),
  );
  const width = NAMES_WIDTH + PANEL_WIDTH * Object.keys(PANELS).length;
  const height = TOP + LINE * MAIN.length + 2;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" role="img" width="${width}" height="${height}"` +
      ` viewBox="0 0 ${width} ${height}" font-family="Helvetica, Arial, sans-serif"` +
      ` font-size="13" fill="${INK}">`,
    '<title>Start, first reply and memory of mcpcage beside other sandboxes. Less is better.</title>',
    ...names,
    ...panels,
    '</svg>\n',
  ].join('\n');
}
