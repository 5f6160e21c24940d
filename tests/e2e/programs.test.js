// Finding Node and its packages, and native programs. Python has a file of its own.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import {
  assertExit,
  CONDA,
  condaTool,
  needsConda,
  needsPrivateMounts,
  needsTools,
  NODE,
  officialServer,
  SYSTEM_PATH,
  tool,
  withPrivateMounts,
  World,
} from './lib/index.js';
import { assertRunsAlone, copyInto, REPORT_JS } from './lib/programs.js';

const NODE_PREFIX = path.resolve(fs.realpathSync(NODE), '../..');
const NPM = path.resolve(fs.realpathSync(tool('npm') ?? NODE), '../..');
const QUIET = { npm_config_offline: 'true', npm_config_update_notifier: 'false' };

/** A real Node, laid out as version managers install it. */
async function installNode(world, prefix, { withNpm = false } = {}) {
  await copyInto(world, NODE, `${prefix}/bin/node`);
  world.mkdir(`${prefix}/lib/node_modules`);
  // conda's Node finds its libraries beside it.
  if (fs.existsSync(`${NODE_PREFIX}/conda-meta`)) {
    for (const name of fs.readdirSync(`${NODE_PREFIX}/lib`).filter((each) => /\.so/.test(each))) {
      world.symlink(`${prefix}/lib/${name}`, `${NODE_PREFIX}/lib/${name}`);
    }
  }
  if (withNpm) {
    await copyInto(world, NPM, `${prefix}/lib/node_modules/npm`);
    world.symlink(`${prefix}/bin/npx`, '../lib/node_modules/npm/bin/npx-cli.js');
  }
  return world.path(`${prefix}/bin/node`);
}

function writePackage(world, folder, manifest, source = REPORT_JS) {
  const name = path.basename(folder);
  const whole = { name, version: '1.0.0', bin: { [name]: 'index.js' }, ...manifest };
  world.write(`${folder}/package.json`, JSON.stringify(whole));
  return world.write(`${folder}/index.js`, `#!/usr/bin/env node\n${source}`, 0o755);
}

async function npm(world, folder, ...args) {
  const env = { ...QUIET, npm_config_prefix: world.path('~/.npm-global') };
  return assertExit(await world.runBare([tool('npm'), ...args], { cwd: world.path(folder), env }));
}

test("nvm's npx works with its folder not on PATH", { skip: needsTools('npm') }, async (t) => {
  const world = new World(t);
  const prefix = '~/.nvm/versions/node/v20';
  const node = await installNode(world, prefix, { withNpm: true });
  const npx = world.path(`${prefix}/bin/npx`);
  const flags = Object.entries(QUIET).flatMap((entry) => ['--env', entry.join('=')]);
  const result = await world.run(flags, [npx, '-c', 'node -p process.execPath']);
  assert.equal(assertExit(result).stdout.trim(), node);

  writePackage(world, `${prefix}/lib/node_modules/report`);
  const command = world.symlink(`${prefix}/bin/report`, '../lib/node_modules/report/index.js');
  await assertRunsAlone(world, [command], { secret: '~/.nvm/alias/default' });
});

test('a wrapper script starts the Node and the project that it names', async (t) => {
  const world = new World(t);
  await installNode(world, '~/.nvm/versions/node/v20');
  writePackage(world, '~/code/server');
  const start = 'exec "$HOME/.nvm/versions/node/v20/bin/node" ~/code/server/index.js "$@"';
  await assertRunsAlone(world, [world.script('~/bin/start', start)], { secret: '~/bin/other' });
});

test("volta's shim is replaced by its tool", async (t) => {
  const world = new World(t);
  const node = await installNode(world, '~/.volta/tools/image/node/20.0.0');
  world.symlink('~/.volta/bin/node', world.script('~/.volta/bin/volta-shim', 'exit 1'));
  world.write('~/.volta/tools/user/platform.json', '{"node": {"runtime": "20.0.0", "npm": null}}');
  const env = { PATH: `${world.path('~/.volta/bin')}:${SYSTEM_PATH}` };
  const result = await world.run([], ['node', '-p', 'process.execPath'], { env });
  assert.equal(assertExit(result).stdout.trim(), node);
});

test(
  "mise's shim leads to the tool that mise itself chooses",
  { skip: needsConda('mise') },
  async (t) => {
    const world = new World(t);
    const data = '~/.local/share/mise';
    await installNode(world, `${data}/installs/node/20.1.0`);
    for (const version of ['20.0.0', '22.0.0']) {
      world.script(`${data}/installs/node/${version}/bin/node`, 'exit 1');
    }
    world.write('~/.config/mise/config.toml', '[tools]\nnode = "20"\n');
    const env = { PATH: `${world.path(`${data}/shims`)}:${SYSTEM_PATH}`, MISE_OFFLINE: '1' };
    assertExit(await world.runBare([condaTool('mise'), 'reshim'], { env }));

    const command = ['node', '-p', 'process.execPath'];
    const chosen = assertExit(await world.runBare(['env', ...command], { env })).stdout;
    assert.match(chosen, /20\.1\.0/);
    assert.equal(assertExit(await world.run([], command, { env })).stdout, chosen);
  },
);

test('a global npm package runs, installed or linked', { skip: needsTools('npm') }, async (t) => {
  const world = new World(t);
  writePackage(world, '~/code/installed');
  writePackage(world, '~/code/linked');
  await npm(world, '~/code/installed', 'install', '--global', '--install-links', '.');
  await npm(world, '~/code/linked', 'link');
  const env = { PATH: `${world.path('~/.npm-global/bin')}:${SYSTEM_PATH}` };
  await assertRunsAlone(world, ['installed'], { env, secret: '~/code/linked/index.js' });
  await assertRunsAlone(world, ['linked'], { env, secret: '~/code/installed/index.js' });
});

test(
  'an npm workspace shows the members that a script uses',
  { skip: needsTools('npm') },
  async (t) => {
    const world = new World(t);
    world.write('~/mono/package.json', '{"workspaces": ["packages/*"]}');
    const script = writePackage(
      world,
      '~/mono/packages/server',
      { dependencies: { report: '*' } },
      "require('report');",
    );
    writePackage(world, '~/mono/packages/report');
    const secret = writePackage(world, '~/mono/packages/unrelated');
    await npm(world, '~/mono', 'install');
    await assertRunsAlone(world, [NODE, script], { secret });
    await assertRunsAlone(world, [NODE, 'packages/server'], { secret, cwd: world.path('~/mono') });
  },
);

test(
  "pnpm's workspace links and global launchers work",
  { skip: needsConda('pnpm') || needsTools('npm') },
  async (t) => {
    const world = new World(t);
    const home = world.mkdir('~/.local/share/pnpm');
    const env = { ...QUIET, CI: '1', PNPM_HOME: home, PATH: `${home}:${home}/bin:${SYSTEM_PATH}` };
    const pnpm = async (folder, ...args) => {
      const options = {
        cwd: world.path(folder),
        env: { ...env, PATH: `${CONDA}/bin:${env.PATH}` },
      };
      assertExit(await world.runBare([condaTool('pnpm'), ...args, '--offline'], options));
    };
    writePackage(world, '~/code/report');
    await npm(world, '~/code/report', 'pack');
    const tarball = world.path('~/code/report/report-1.0.0.tgz');

    world.write('~/mono/pnpm-workspace.yaml', 'packages: [server, middle]\n');
    const secret = world.write('~/mono/package.json', '{}');
    const script = writePackage(
      world,
      '~/mono/server',
      { dependencies: { middle: 'workspace:*' } },
      "require('middle');",
    );
    writePackage(
      world,
      '~/mono/middle',
      { dependencies: { report: `file:${tarball}` } },
      "require('report');",
    );
    await pnpm('~/mono', 'install', '--no-frozen-lockfile');
    await assertRunsAlone(world, [NODE, script], { secret });
    await assertRunsAlone(world, [world.path('~/mono/middle/node_modules/.bin/report')], {
      secret,
    });

    await pnpm('~', 'add', '--global', tarball);
    await assertRunsAlone(world, ['report'], { env });
  },
);

test('an official server runs from node_modules, and its argument is no grant', async (t) => {
  const world = new World(t);
  const file = { path: world.write('~/secret', 'text') };
  const server = [...officialServer('filesystem'), world.home];
  const control = await world.connectBare(server);
  assert.equal((await control.call('read_text_file', file)).text, 'text');
  const confined = await world.connect(['--startup-timeout', '2m'], server);
  assert.match((await confined.call('read_text_file', file)).text, /ENOENT/);
});

test('only a script operand is shown', async (t) => {
  const world = new World(t);
  const secret = world.write('~/project/secret.js', 'text');
  world.write('~/project/package.json', '{}');
  assertExit(await world.run([], ['cat', secret]), 1);
  assertExit(await world.run([], ['sh', '-c', 'cat "$0"', secret]), 1);
  await assertRunsAlone(world, [NODE, '-e', REPORT_JS], { secret });
  await assertRunsAlone(world, [NODE, world.write('~/Documents/report.js', REPORT_JS)], {
    secret: '~/Documents/other.js',
  });
});

test('a link that a server left in place of its script is refused', async (t) => {
  const world = new World(t);
  const script = world.write('~/project/server.js', REPORT_JS);
  const other = writePackage(world, '~/other');
  assertExit(await world.run(['--write', path.dirname(script)], ['ln', '-sf', other, script]));
  assertExit(await world.runBare([NODE, script]));
  const result = assertExit(await world.run([], [NODE, script]), 125);
  assert.ok(result.stderr.includes(`--read ${other}`), result.stderr);
  assertExit(await world.run(['--read', other], [NODE, script]));
});

test('a shell script without #! runs, as it does for execvp', async (t) => {
  const world = new World(t);
  const launcher = world.write('~/tool/launcher', '# No shebang.\necho "$1"\n', 0o755);
  assert.equal(assertExit(await world.runBare([launcher, 'bare'])).stdout, 'bare\n');
  assert.equal(assertExit(await world.run([], [launcher, 'caged'])).stdout, 'caged\n');
  const python = world.write('~/tool/server.py', '# No shebang.\nprint(1)\n', 0o755);
  assert.match(assertExit(await world.run([], [python]), 126).stderr, /put its interpreter/);
});

test('a missing command gives 127, and one that cannot run 126', async (t) => {
  const world = new World(t);
  const orphan = world.write('~/orphan', '#!/usr/bin/env no-such-interpreter\n', 0o755);
  assert.match(
    assertExit(await world.run([], ['no-such-command']), 127).stderr,
    /not found on PATH/,
  );
  assert.match(assertExit(await world.run([], [orphan]), 127).stderr, /no-such-interpreter/);
  assert.match(assertExit(await world.run([], [world.write('~/text')]), 126).stderr, /chmod/);
});

test(
  "a binary's own loader and libraries are found",
  { skip: needsTools('cc', 'readelf') },
  async (t) => {
    const world = new World(t);
    const run = async (...command) => assertExit(await world.runBare(command)).stdout;
    const [, loader] = /interpreter: (.*)\]/.exec(await run('readelf', '-l', '/bin/sh'));
    const library =
      '#include <unistd.h>\nconst char *report(char *p) { return access(p, 0) ? "hidden" : "seen"; }';
    const main =
      '#include <stdio.h>\nconst char *report(char *);\nint main(int n, char **v) { puts(report(v[n - 1])); }';
    const libraries = world.mkdir('~/sdk/lib');
    const server = `${world.mkdir('~/.cargo/bin')}/server`;
    await run(
      'cc',
      '-shared',
      '-fPIC',
      '-o',
      `${libraries}/libreport.so`,
      world.write('library.c', library),
    );
    await run(
      'cc',
      '-o',
      server,
      world.write('main.c', main),
      `-L${libraries}`,
      '-lreport',
      '-Wl,-rpath,$ORIGIN/../../sdk/lib',
      `-Wl,--dynamic-linker,${await copyInto(world, loader, '~/loader/ld.so')}`,
    );
    await assertRunsAlone(world, [server], { secret: '~/.cargo/credentials.toml' });
  },
);

test(
  'a program in /opt runs through its link in /usr/local',
  { skip: needsPrivateMounts() },
  async (t) => {
    const world = new World(t);
    world.script('opt/tool/bin/tool', 'cat /opt/tool/greeting; ls /opt');
    world.write('opt/tool/greeting', 'hello\n');
    world.mkdir('opt/other');
    world.symlink('local-bin/tool', '/opt/tool/bin/tool');
    const via = withPrivateMounts('mount --bind opt /opt; mount --bind local-bin /usr/local/bin');
    assert.equal(assertExit(await world.runBare(['tool'], { via })).stdout, 'hello\nother\ntool\n');
    assert.equal(assertExit(await world.run([], ['tool'], { via })).stdout, 'hello\ntool\n');
  },
);

test(
  'a program in a Nix profile runs, and finds the others there',
  { skip: needsPrivateMounts() },
  async (t) => {
    const world = new World(t);
    await copyInto(world, '/bin/sh', 'nix/store/a-shell/bin/sh');
    world.write(
      'nix/store/b-server/bin/server',
      '#!/nix/store/a-shell/bin/sh\nexec helper "$@"\n',
      0o755,
    );
    world.script('nix/store/c-profile/bin/helper', 'test -e "$1" && echo seen || echo hidden');
    world.symlink('nix/store/c-profile/bin/server', '/nix/store/b-server/bin/server');
    world.symlink('nix/var/nix/profiles/default', '/nix/store/c-profile');
    const profile = world.symlink('~/.nix-profile', '/nix/var/nix/profiles/default');
    // The host may have no /nix to mount on, so the namespace gets a root of its own.
    const via = withPrivateMounts(`
    here=$PWD top=$(mktemp -d)
    mount -t tmpfs -o mode=755 none "$top" && mount --make-unbindable "$top"
    for entry in /*; do
      if [ -L "$entry" ]; then cp -P "$entry" "$top"
      elif [ -d "$entry" ]; then mkdir "$top$entry" && mount --rbind "$entry" "$top$entry"; fi
    done
    mkdir -p "$top/nix" "$top/old" && mount --bind nix "$top/nix" && mount --make-private "$top"
    cd "$top" && pivot_root . old && umount -l /old && cd "$here"`);
    await assertRunsAlone(world, ['server'], {
      via,
      env: { PATH: `${profile}/bin:${SYSTEM_PATH}` },
    });
  },
);
