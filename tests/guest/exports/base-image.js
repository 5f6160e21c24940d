// The guest reaches no registry, so one image, made of this host's programs, stands in for Debian's,
// Node's and Python's.
import fs from 'node:fs';
import path from 'node:path';

import { assertExit, BUILD, CONDA, fixture, NODE, ROOT, tool } from '../../e2e/lib/index.js';

export const BASE_IMAGE = 'localhost/base';

const PROGRAMS = `bwrap cat chmod cp env find fusermount3 grep id install ln mkdir rm rmdir sh socat
  true`.split(/\s+/);

async function copy(world, source, target, ...flags) {
  world.mkdir(path.dirname(`base/${target}`));
  assertExit(await world.runBare(['cp', '-RT', ...flags, source, world.path(`base/${target}`)]));
}

async function addLibraries(world, files) {
  const { stdout } = await world.runBare(['ldd', ...files]);
  for (const library of new Set(stdout.match(/\/\S+(?= \(0x)/g)))
    await copy(world, library, library.replace(/^(\/usr)?/, '/usr'), '-L');
}

/** With pip compiled here, which would take the guest a minute. */
async function addPython(world) {
  const python = fs.realpathSync('/usr/bin/python3');
  const library = `/usr/lib/${path.basename(python)}`;
  const pip = 'usr/lib/python3/dist-packages/pip';
  await copy(world, python, python);
  world.symlink('base/usr/bin/python3', path.basename(python));
  await copy(world, library, library, '-p');
  for (const name of fs
    .readdirSync(library)
    .filter((each) => /^(config-|test$|pydoc_data$|unittest$|lib2to3$)/.test(each)))
    fs.rmSync(world.path(`base/${library}/${name}`), { recursive: true });
  await copy(world, path.join(CONDA, 'lib/python3.12/site-packages/pip'), pip);
  assertExit(await world.runBare([python, '-m', 'compileall', '-q', `base/${pip}`]));
  const modules = fs.readdirSync(`${library}/lib-dynload`);
  return [python, ...modules.map((name) => `${library}/lib-dynload/${name}`)];
}

/**
 * For the project's own Dockerfile. The guest has no mirror, and would compile for a quarter of an
 * hour, so `apt-get` does nothing and `meson` puts in place what the host's has installed.
 */
async function addBuildTools(world) {
  const destination = world.path('base/installed');
  const install = ['meson', 'install', '-C', BUILD, '--no-rebuild', '--strip', '--quiet'];
  assertExit(await world.runBare([...install, '--destdir', destination], { cwd: ROOT }));
  world.script('base/usr/bin/apt-get', 'true');
  world.script('base/usr/bin/useradd', 'install -d -o 1000 -g 1000 /home/mcpcage');
  world.script(
    'base/usr/bin/meson',
    '[ "$1" = install ] || exit 0\nwhile [ "$1" != --destdir ]; do shift; done\ncp -R /installed "$2"',
  );
}

export async function importBaseImage(world, guest) {
  const programs = [...PROGRAMS.map(tool), fixture('probe'), fixture('memo_fs')];
  for (const file of programs) await copy(world, file, `usr/bin/${path.basename(file)}`, '-pL');
  await copy(world, NODE, 'usr/bin/node');
  await copy(world, path.resolve(fs.realpathSync(tool('npm')), '../..'), 'usr/lib/npm');
  for (const name of ['docs', 'man', 'node_modules/node-gyp/gyp'])
    fs.rmSync(world.path(`base/usr/lib/npm/${name}`), { recursive: true, force: true });
  world.symlink('base/usr/bin/npm', '../lib/npm/bin/npm-cli.js');
  await addLibraries(world, [...programs, NODE, `${BUILD}/mcpcage`, ...(await addPython(world))]);
  await addBuildTools(world);

  for (const name of ['bin', 'lib', 'lib64']) world.symlink(`frame/${name}`, `usr/${name}`);
  fs.chmodSync(world.mkdir('frame/tmp'), 0o1777);
  world.write('frame/etc/passwd', 'root:x:0:0::/root:/bin/sh\n');
  world.write('frame/etc/group', 'root:x:0:\n');
  const settings = ['ENV PATH=/usr/local/bin:/usr/bin'];
  await guest.importImage('root', 'docker', world.path('frame'), BASE_IMAGE, settings);

  // Straight into the layer: under emulation, an import would spend a minute on checksums.
  const layer = await guest.asRoot(
    `docker inspect -f {{.GraphDriver.Data.UpperDir}} ${BASE_IMAGE}`,
  );
  await guest.copyIn([world.path('base/usr'), world.path('base/installed')], layer.trim());
}
