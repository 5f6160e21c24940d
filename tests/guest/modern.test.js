// A recent kernel with room for container engines. A boot is dear, so the suites in modern/ share
// this one, in turn. Each exports a function that declares its tests for a guest.
// MCPCAGE_GUEST_SUITES=a,b runs only modern/a.js and modern/b.js.
import fs from 'node:fs';
import path from 'node:path';
import { after, before, describe } from 'node:test';

import { Guest } from './guest.js';

const folder = path.join(import.meta.dirname, 'modern');
const names =
  process.env.MCPCAGE_GUEST_SUITES?.split(',') ??
  fs
    .readdirSync(folder)
    .filter((file) => file.endsWith('.js'))
    .map((file) => path.basename(file, '.js'));
const suites = await Promise.all(names.map((name) => import(path.join(folder, `${name}.js`))));

const guest = new Guest();
before(() => guest.start({ kernel: '6.12', memory: 2048 }));
after(() => guest.stop());

suites.forEach((suite, index) => describe(names[index], () => suite.default(guest)));
