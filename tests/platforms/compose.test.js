// Docker Compose reads an exported file. That needs no engine; the guest's tests bring one up.
import assert from 'node:assert/strict';
import test from 'node:test';

import { AWKWARD, documents, exportText } from '../e2e/export/exporting.js';
import { assertExit, World } from '../e2e/lib/index.js';
import { AWKWARD_FOLDER, needsPlatform, platformTool, SERVERS } from './platforms.js';

const skip = needsPlatform('docker-compose');

test('Compose takes the file, and expands only what is a reference', { skip }, async (t) => {
  const world = new World(t);
  const text = await exportText(world, 'compose', SERVERS, { flags: ['--allow-weaker'] });
  world.write('compose.yaml', text);
  const made = text.match(/(?<=[^$]\$\{)(MCPCAGE_TOKEN_\w+|\w+_a_key)/g);
  const env = { ...Object.fromEntries(made.map((name) => [name, name])), ON: 'passed' };
  const read = (more) =>
    world.runBare([platformTool('docker-compose'), '-p', 'test', 'config', '--format', 'json'], {
      env: { ...env, ...more },
    });

  assert.match(assertExit(await read({ DATA: '/srv' }), 1).stderr, /DB_PASS.*1_Odd.Name- needs it/);
  assert.match(assertExit(await read({ DB_PASS: 'a', DATA: '' }), 1).stderr, /DATA/);

  const result = assertExit(await read({ DB_PASS: 'a$b', DATA: '/srv' }));
  assert.equal(result.stderr, '');
  // It prints a file that it could read again, so with each $ doubled.
  const { services } = JSON.parse(result.stdout.replaceAll('$$', () => '$'));
  assert.equal(Object.keys(services).length, 4);

  const odd = Object.entries(services).find(([name]) => name.startsWith('mcp-1-odd'))[1];
  assert.deepEqual([odd.environment.DB_PASS, odd.environment.ON], ['a$b', 'passed']);
  const inner = documents(odd.environment.MCPCAGE_POLICY)[0].servers['1_Odd.Name-'];
  assert.deepEqual([inner.args, inner.env.URL], [AWKWARD, 'db://me:${DB_PASS}@db']);
  assert.deepEqual(
    odd.volumes.slice(1).map((volume) => [volume.source, volume.target, !volume.read_only]),
    [
      [AWKWARD_FOLDER, AWKWARD_FOLDER, false],
      [`${AWKWARD_FOLDER}/out`, `${AWKWARD_FOLDER}/out`, true],
      ['/srv/in', '/in', false],
      ['/work', '/workspace', true],
      ['/keys/app.env', '/run/secrets/env-file-1', false],
    ],
  );
  assert.deepEqual(odd.deploy.resources, {
    limits: { cpus: 0.125, memory: String(100001 * 1024), pids: 99 },
    reservations: { memory: String(32 * 2 ** 20) },
  });
  assert.equal(Number(odd.memswap_limit), 100001 * 1024 + 2 ** 30);
});
