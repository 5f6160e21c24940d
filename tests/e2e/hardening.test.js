// What the compiler and linker made of the two programs.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import path from 'node:path';
import test from 'node:test';

import { BUILD, MCPCAGE, needsReleaseBuild, needsTools, tool } from './lib/index.js';

const INIT = path.join(BUILD, 'mcpcage-init');
const skip = needsTools('readelf') || needsReleaseBuild();

function readelf(flag, file) {
  const options = { encoding: 'utf8', env: { LC_ALL: 'C' } };
  return execFileSync(tool('readelf'), ['--wide', flag, file], options);
}

for (const file of [MCPCAGE, INIT]) {
  test(`${path.basename(file)} has PIE, full RELRO and a guarded stack`, { skip }, () => {
    const segments = readelf('--segments', file);

    assert.match(segments, /file type is DYN/);
    assert.match(segments, /GNU_RELRO/);
    assert.match(readelf('--dynamic', file), /Flags:.* NOW/);
    assert.match(segments, /GNU_STACK .* RW /);
    assert.doesNotMatch(segments, /RWE/);
    assert.match(readelf('--syms', file), /__stack_chk_fail/);
  });
}

test('mcpcage calls the fortified C library, and no shell', { skip }, () => {
  const imports = readelf('--dyn-syms', MCPCAGE);

  assert.match(imports, /__\w*printf_chk/);
  assert.doesNotMatch(imports, / (system|popen|gets|wordexp)@/);
  assert.doesNotMatch(readelf('--dynamic', MCPCAGE), /RPATH|RUNPATH/);
});

test('mcpcage-init is static, so it needs nothing from inside the sandbox', { skip }, () => {
  assert.match(readelf('--segments', MCPCAGE), /INTERP/);
  assert.doesNotMatch(readelf('--segments', INIT), /INTERP/);
  assert.doesNotMatch(readelf('--dynamic', INIT), /NEEDED/);
});
