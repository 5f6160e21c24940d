// The README's opening session, typed into a shell.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';

import { MCPCAGE, needsTools, ROOT } from './lib/index.js';
import { needsTestNetwork, TestNetwork, WEB } from './network/testnet.js';

const skip = needsTestNetwork() || needsTools('curl');
const network = TestNetwork.shared();
const session = /```console\n\$ ([^`]*)```/.exec(fs.readFileSync(`${ROOT}/README.md`, 'utf8'))[1];

test('the README shows what mcpcage really blocks and says', { skip }, async (t) => {
  const world = network.world(t);
  const env = { PATH: `${path.dirname(MCPCAGE)}:${world.env.PATH}`, LC_ALL: 'C' };
  const type = (line) => world.runBare(['sh', '-c', line], { env });
  world.write('~/.ssh/id_ed25519', 'the key');
  network.setZone({ 'thief.example': { A: [WEB] } });

  const loot = [];
  for (const step of session.split(/^\$ /m)) {
    const [line, ...shown] = step.split('\n');
    const { stdout, stderr } = await type(line);
    const said = (stdout + stderr)
      .replace(world.home, '/home/me')
      .replace(/^\S*cat:/, '/usr/bin/cat:');
    assert.equal(said, shown.join('\n'));
    loot.push((await type(line.split(' -- ')[1])).stdout);
  }
  assert.deepEqual(loot, ['the key', 'page of thief.example']);
});
