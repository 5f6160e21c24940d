// The programs that scripts/lib/install.sh gets for these tests, and the servers that they export.
import fs from 'node:fs';
import path from 'node:path';

import { AWKWARD, SERVER } from '../e2e/export/exporting.js';
import { ROOT } from '../e2e/lib/index.js';

export function platformTool(name) {
  return path.join(ROOT, '.cache/platforms/bin', name);
}

export function needsPlatform(name) {
  return (
    !fs.existsSync(platformTool(name)) &&
    `needs ${name} from conda-forge: install micromamba, then run scripts/setup`
  );
}

export const AWKWARD_FOLDER = '/data/$HOME $(A) "a": b';

/** Between them, these take every branch of the writers. They need --allow-weaker. */
export const SERVERS = {
  no: {},
  '1_Odd.Name-': {
    args: [...SERVER.args, ...AWKWARD],
    env: { ON: null, URL: 'db://me:${DB_PASS}@db', 'a.key': 'literal' },
    envFile: '/keys/app.env',
    user: '1234:0',
    capabilities: ['NET_BIND_SERVICE'],
    filesystem: {
      read: [AWKWARD_FOLDER, { source: '${DATA}/in', target: '/in' }],
      write: [`${AWKWARD_FOLDER}/out`],
      workspace: '/work',
    },
    network: { mode: 'none' },
    limits: { cpus: 0.125, memory: '100001K', memoryReservation: '32M', swap: '1G', pids: 99 },
  },
  ['long'.repeat(16)]: {
    filesystem: { tmpSize: 'unlimited' },
    network: {
      allowedHosts: ['api.example.com', '203.0.113.0/24:22'],
      deniedHosts: ['2001:db8::7'],
    },
    limits: { cpus: 'unlimited', memory: 'unlimited', pids: 'unlimited' },
  },
};
