// Exporting a made-up config file, and reading the result.
import assert from 'node:assert/strict';

import YAML from 'yaml';

import { assertExit } from '../lib/index.js';

/** What a shell, Compose, Kubernetes, a Dockerfile or YAML would each take for more than text. */
export const AWKWARD = [
  '$HOME $$ $(HOME) $$(HOME) `id` %s \\n \\',
  'it\'s "quoted" # <<EOF',
  'two\nlines\r\n---\n\tRUN false\n',
  'ends in a line break\n',
  ' ü \u{1F600} \u0085 \u2028 \u001b ',
  '',
  'no',
  '0755',
  '12:30',
  '{a: [*b]}',
];

/** A server whose image needs nothing of this machine. */
export const SERVER = { command: 'npx', args: ['-y', 'some-server@1.2.3'] };

/** Writes a config file with these servers, each on top of SERVER. */
export function writeConfig(world, servers, defaults = {}) {
  const entries = Object.entries(servers).map(([name, entry]) => [name, { ...SERVER, ...entry }]);
  const text = JSON.stringify({ version: 1, defaults, servers: Object.fromEntries(entries) });
  // To YAML, these two would be line breaks.
  const escape = (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return world.write('policy/config.yaml', text.replace(/[\u0085\u2028]/g, escape));
}

export function tryExport(world, target, servers, { flags = [], defaults, ...options } = {}) {
  const config = writeConfig(world, servers, defaults);
  return world.mcpcage(['export', target, '--config', config, ...flags], options);
}

/** Gives the text of an export that must succeed. */
export async function exportText(world, target, servers, options) {
  return assertExit(await tryExport(world, target, servers, options)).stdout;
}

/** Checks that an export fails, says `pattern` and prints nothing. */
export function assertRefused(result, pattern, code = 1) {
  assertExit(result, code);
  assert.match(result.stderr, pattern);
  assert.equal(result.stdout, '');
}

/** Reads YAML 1.1, as Kubernetes does. */
export function documents(text) {
  return YAML.parseAllDocuments(text, { version: '1.1' }).map((document) => {
    assert.deepEqual(document.errors, []);
    return document.toJS();
  });
}

/** The objects of one server's manifests, by kind. */
export function byKind(text) {
  return Object.fromEntries(documents(text).map((object) => [object.kind, object]));
}

/** The config file that an export of one server hands to the mcpcage in its container. */
export function innerConfig(target, text) {
  if (target === 'kubernetes') return byKind(text).ConfigMap.data['config.yaml'];
  if (target === 'compose') {
    const [service] = Object.values(documents(text)[0].services);
    return service.environment.MCPCAGE_POLICY.replaceAll('$$', () => '$');
  }
  const steps = text.replaceAll('\\\n', '').split('\n');
  const step = steps.find((line) => line.includes('>/etc/mcpcage/config.yaml'));
  return `${JSON.parse(step.slice('RUN '.length)).slice(4).join('\n')}\n`;
}

/** The entry of the only server in that file. */
export function innerEntry(target, text) {
  return Object.values(documents(innerConfig(target, text))[0].servers)[0];
}
