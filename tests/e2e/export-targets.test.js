// What each kind of export holds.
import assert from 'node:assert/strict';
import net from 'node:net';
import test from 'node:test';

import {
  assertRefused,
  byKind,
  documents,
  exportText,
  innerEntry,
  tryExport,
} from './export/exporting.js';
import { assertExit, needsTools, World } from './lib/index.js';
import { Registry } from './packages/registry.js';

const WEAKER = { flags: ['--allow-weaker'] };

/** Whether a NetworkPolicy's egress rules let TCP out to 'ADDRESS PORT'. */
function letsOut(egress, endpoint) {
  const [address, port] = endpoint.split(' ');
  const family = `ipv${net.isIP(address)}`;
  const isIn = (cidr) => {
    const [start, bits] = cidr.split('/');
    if (`ipv${net.isIP(start)}` !== family) return false;
    const list = new net.BlockList();
    list.addSubnet(start, Number(bits), family);
    return list.check(address, family);
  };
  const peerFits = ({ ipBlock }) => ipBlock && isIn(ipBlock.cidr) && !ipBlock.except?.some(isIn);
  return egress.some(
    ({ ports, to }) =>
      (!ports?.length || ports.some((each) => each.port === Number(port))) &&
      (!to?.length || to.some(peerFits)),
  );
}

// Nothing is sent to these addresses: they are only looked up in the rules.
test('a NetworkPolicy lets out what the host rules do', async (t) => {
  const world = new World(t);
  const cases = [
    [{ mode: 'none' }, [], ['203.0.113.7 443']],
    [{ mode: 'full' }, ['203.0.113.7 1', '10.0.0.1 1'], []],
    [
      { allowedHosts: ['203.0.113.0/24', '[2001:db8::7]:22'], deniedHosts: ['203.0.113.8/30:80'] },
      ['203.0.113.7 80', '203.0.113.9 443', '2001:db8::7 22'],
      ['203.0.113.9 80', '203.0.113.7 22', '198.51.100.1 443', '2001:db8::7 443'],
    ],
    [{ allowedHosts: ['10.1.0.0/16'] }, [], ['10.1.0.1 443', '203.0.113.7 443']],
    [{ allowedHosts: ['*'], deniedHosts: ['*:80'] }, ['203.0.113.7 443'], ['203.0.113.7 80']],
    [
      { allowedHosts: ['api.example.com:443'] },
      ['203.0.113.7 443', '2001:db8::7 443'],
      ['203.0.113.7 80', '192.168.0.1 443', 'fd00::1 443', '64:ff9b::a00:1 443'],
    ],
    [{ allowedHosts: ['*'], denyLocal: false }, ['10.0.0.1 80'], ['169.254.169.254 80']],
  ];
  for (const [network, open, closed] of cases) {
    const text = await exportText(world, 'kubernetes', { a: { network } }, WEAKER);
    const { policyTypes, egress } = byKind(text).NetworkPolicy.spec;
    assert.deepEqual(policyTypes, ['Ingress', 'Egress']);
    assert.deepEqual(
      [...open, ...closed].filter((endpoint) => letsOut(egress, endpoint)),
      open,
    );
    const hasName = JSON.stringify(network).includes('example.com');
    assert.equal(text.includes('WEAKER'), hasName);
    assert.equal(text.includes('kube-dns'), hasName || network.allowedHosts?.[0] === '*');
  }
});

test('Kubernetes gets claims for grants, and cannot have sockets or any host name', async (t) => {
  const world = new World(t);
  const filesystem = { read: ['/data', '/other'], write: ['/data/out'], tmpSize: '9M' };
  const text = await exportText(world, 'kubernetes', { a: { filesystem } });
  const { volumes, containers } = byKind(text).Deployment.spec.template.spec;
  const [data, out, other] = containers[0].volumeMounts.slice(-3);
  const claim = ({ name }) => volumes.find((each) => each.name === name).persistentVolumeClaim;

  assert.deepEqual([data.readOnly, other.readOnly, claim(other).readOnly], [true, true, true]);
  assert.deepEqual(out, { name: data.name, mountPath: '/data/out', subPath: 'out' });
  assert.equal(claim(out).readOnly, false);
  assert.match(text, RegExp(`^# Provide .* ${claim(data).claimName}, with .* /data\\.`, 'm'));
  assert.deepEqual(volumes[0].emptyDir, { medium: 'Memory', sizeLimit: '9Mi' });

  const a = { hostname: 'a.b', filesystem: { sockets: ['/stand-in/db.sock'] } };
  assertRefused(await tryExport(world, 'kubernetes', { a }), /filesystem\.sockets[^]*hostname/);
});

test('in Compose, only a server and its own forwarder share a network', async (t) => {
  const none = { network: { mode: 'none' } };
  const text = await exportText(new World(t), 'compose', { a: none, b: none, c: {} });
  const { services, networks } = documents(text)[0];
  const on = (network) =>
    Object.keys(services).filter((s) => services[s].networks.includes(network));

  assert.deepEqual(Object.fromEntries(Object.keys(networks).map((name) => [name, on(name)])), {
    'mcp-a': ['mcp-a', 'door-a'],
    'mcp-b': ['mcp-b', 'door-b'],
    'mcp-c': ['mcp-c'],
    doors: ['door-a', 'door-b'],
  });
  assert.deepEqual([networks['mcp-a'].internal, networks['mcp-c'].internal], [true, undefined]);
  for (const service of Object.values(services)) {
    assert.deepEqual([service.read_only, service.cap_drop], [true, ['ALL']]);
    assert.deepEqual(service.security_opt, ['no-new-privileges:true']);
    assert.match(service.image, /^localhost\//);
    for (const port of service.ports ?? []) assert.match(port, /^127\.0\.0\.1:/);
  }
});

test('in Compose, no server can put a link on the way to a mount', async (t) => {
  const world = new World(t);
  const write = ['/data'];
  const a = { filesystem: { write } };
  const swappable = [
    { a, b: { filesystem: { read: ['/data/in'] } } },
    { a: { filesystem: { write, read: ['/data/deep/in'] } } },
    { a: { filesystem: { write, read: [{ source: '/data/in', target: '/in' }] } } },
    { a: { ...a, envFile: '/data/app.env' } },
  ];
  for (const servers of swappable)
    assertRefused(
      await tryExport(world, 'compose', servers),
      /a may write \/data, .*follow a link/,
    );
  assert.match(await exportText(world, 'compose', swappable[0], WEAKER), /^# WEAKER than/m);
  await exportText(world, 'compose', {
    a: { filesystem: { write, read: ['/data/in'] } },
    b: { filesystem: { read: ['/data', '/database'] } },
  });
});

test('--registry and --tag name the images, which may then be pulled', async (t) => {
  const flags = ['--registry', 'registry.example:5000/team', '--tag', 'v2'];
  for (const target of ['dockerfile', 'compose', 'kubernetes']) {
    const text = await exportText(new World(t), target, { a: {} }, { flags });
    assert.ok(text.includes('registry.example:5000/team/mcp-a:v2'));
    assert.doesNotMatch(text, /localhost|never/i);
  }
});

test('a Dockerfile installs an exact version', async (t) => {
  const world = new World(t);
  const cases = [
    ['npx -y @scope/tool@1.2.3-rc.1 x', /"@scope\/tool@1\.2\.3-rc\.1"\]/, 'default'],
    ['npx --package=tool@1.2.3 other x', /"tool@1\.2\.3"\]/, 'other'],
    [
      'pnpm dlx --allow-build=addon tool@1.2.3 x',
      /npm rebuild.*\n.*"tool".*\n.*"addon"\]/,
      'default',
    ],
    ['uvx --python 3.11 tool@1.2 x', /python:3\.11-slim[^]*"tool==1\.2"\]/, 'tool'],
    ['uvx --from tool[cli]==1.2 other x', /"tool\[cli\]==1\.2"\]/, 'other'],
  ];
  for (const [line, pattern, program] of cases) {
    const [command, ...args] = line.split(' ');
    const text = await exportText(world, 'dockerfile', { a: { command, args } });
    assert.match(text, pattern);
    const entry = innerEntry('dockerfile', text);
    assert.equal(`${entry.command} ${entry.args}`, `/usr/local/lib/mcp-server/bin/${program} x`);
  }

  const refused = [
    ['npx tool', /no version of tool is pinned yet\n.*mcpcage install.*tool@1\.2\.3/],
    ['npx tool@1.2', /no version of tool/],
    ['uvx tool>=1', /tool==1\.2\.3/],
    ['npx --registry=https://me:canary@registry.example tool@1.2.3', /held a secret/],
    ['uvx --extra-index-url https://index.example tool@1', /--extra-index-url has no safe match/],
  ];
  for (const [line, pattern] of refused) {
    const [command, ...args] = line.split(' ');
    const result = await tryExport(world, 'dockerfile', { a: { command, args } });
    assertRefused(result, pattern);
    assert.doesNotMatch(result.stderr, /canary/);
  }
});

test("a Dockerfile takes the store's pin", { skip: needsTools('npm') }, async (t) => {
  const world = new World(t);
  const registry = await Registry.start(world);
  registry.publish('hello');
  assertExit(await world.mcpcage(['install', '--name', 'a', '--', 'npx', '-y', 'hello']));
  registry.publish('hello', { version: '2.0.0' });

  const a = {
    args: ['-y', 'hello'],
    env: { URL: '${UNSET}' },
    envFile: '/elsewhere/keys',
    filesystem: { read: ['/elsewhere/data'] },
    install: { network: 'none' },
  };
  const text = await exportText(world, 'dockerfile', { a });
  assert.match(text, /"hello@1\.0\.0"\]\nRUN --network=none .*npm rebuild/);
  assertRefused(await tryExport(world, 'dockerfile', { b: a }), /no version of hello is pinned/);
});

test("a script's project is the build context, without the policy's own files", async (t) => {
  const world = new World(t);
  world.write('tool/package.json', '{}');
  const context = async (a, flags) => {
    const text = await exportText(world, 'dockerfile', { a }, { flags });
    return { text, folder: /context must be\s(?:# +)?(.*)\.$/m.exec(text)[1] };
  };
  const node = { command: 'node', args: ['dist/main.js'], cwd: world.path('tool') };

  const { text, folder } = await context({ ...node, envFile: world.path('tool/keys') });
  assert.equal(folder, world.path('tool'));
  assert.match(text, /rm -rf -- .*\n {4}"keys"\]/);
  assert.deepEqual(innerEntry('dockerfile', text).args, [world.path('tool/dist/main.js')]);
  assert.equal((await context(node, ['--source', 'tool/dist'])).folder, world.path('tool/dist'));

  const uv = await context({ command: 'uv', args: ['--directory', '/opt/a', 'run', 'a.py', 'x'] });
  assert.equal(uv.folder, '/opt/a');
  assert.deepEqual(innerEntry('dockerfile', uv.text).args, ['/opt/a/a.py', 'x']);

  const inHome = { command: 'node', args: [world.path('~/main.js')] };
  assertRefused(await tryExport(world, 'dockerfile', { a: inHome }), /would be copied/);
});
