// The manual quotes messages and ids, which must be the program's own.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';

import { needsTools, ROOT, tool } from './lib/index.js';

const read = (...names) => fs.readFileSync(path.join(ROOT, ...names), 'utf8');

const LITERAL = String.raw`"(?:[^"\\\n]|\\.)*"`;
const CONVERSION = /%[-\d.*]*[lzj]*[sduc]/g;

/** The string constants of the C sources, with … for what printf fills in. */
function messagesOfSource() {
  const files = fs.readdirSync(path.join(ROOT, 'src'), { recursive: true });
  const code = files.filter((file) => /\.[ch]$/.test(file)).map((file) => read('src', file));
  const runs = code.join('\n').match(new RegExp(`${LITERAL}(?:\\s*${LITERAL})*`, 'g'));
  return runs.map((run) => loosen(run.replace(/"\s*"/g, '').replace(CONVERSION, '…')));
}

/** A quotation may have one … for several values and the marks between them. */
function loosen(text) {
  return text.replace(/…(?:[ /]?…| \(…\))+/g, '…');
}

/** What is quoted in the first column of the tables that have this heading. */
function quotedUnder(heading) {
  const tables = read('docs/troubleshooting.md')
    .split('\n\n')
    .filter((block) => block.startsWith(`| ${heading} |`));
  const cells = tables.flatMap((table) => table.trim().split('\n').slice(2));
  return cells.flatMap((row) => row.split(' | ')[0].match(/(?<=[ |]`)[^`]+(?=`)/g));
}

test('each message that the troubleshooting page quotes is in the source', () => {
  const messages = messagesOfSource();
  const isSaid = (quoted) => messages.some((message) => message.includes(quoted));
  const quoted = quotedUnder('Message');

  assert.ok(quoted.length > 30);
  assert.ok(!isSaid('cannot use the stove at …')); // The control.
  assert.deepEqual(
    quoted.filter((each) => !isSaid(each)),
    [],
  );
});

test("and bubblewrap's are in bubblewrap", { skip: needsTools('bwrap') }, () => {
  const program = fs.readFileSync(tool('bwrap'), 'latin1');
  const quoted = quotedUnder('bubblewrap says');

  assert.ok(quoted.length > 3);
  for (const message of quoted) {
    assert.ok(program.includes(message.replace(/: Permission denied| ….*/, '')), message);
  }
});

test("the doctor's page lists each row of the selftest", () => {
  const ids = read('src/doctor/rows.c').match(/(?<=^ {4}\{")[a-z-]+(?=")/gm);
  const page = read('docs/doctor.md');

  assert.ok(ids.length > 40);
  for (const id of ids) assert.ok(page.includes(`\`${id}\``), id);
});
