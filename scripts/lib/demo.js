// Drives the official filesystem server with the official client: confined, and then unconfined.
import { CA_ENV, World } from '../../tests/e2e/lib/index.js';

const NOTE = 'Written from inside the sandbox.';
const SECRET = 'The spare key is under the mat.';
const PASSED_ON = /^(npm_config_registry|(https?|no)_proxy)$/i;

const world = new World();
const env = {
  ...CA_ENV,
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => PASSED_ON.test(name))),
};
const notes = world.mkdir('~/notes');
const secret = world.write('~/private/secret.txt', SECRET);
const server = ['npx', '-y', '@modelcontextprotocol/server-filesystem', world.home];

function show(text = '') {
  console.log(text.replaceAll(world.home, '~'));
}

function expect(isTrue, claim) {
  show(`    ${isTrue ? 'ok' : 'WRONG'}: ${claim}\n`);
  if (!isTrue) process.exitCode = 1;
}

async function call(session, name, toolArguments = {}) {
  show(`  ${name} ${toolArguments.path ?? ''}`.trimEnd());
  const result = await session.call(name, toolArguments);
  show(`    -> ${result.text.replaceAll('\n', ' ')}`);
  return result;
}

async function confined() {
  const flags = ['--write', notes, '--net', 'none'];
  show('1. Confined. The server is told to allow all of ~, but mcpcage grants only ~/notes.\n');
  show(`  $ mcpcage run ${flags.join(' ')} -- ${server.join(' ')}\n`);
  const session = await world.connect(flags, server, { env });
  const installed = /installed .*/.exec(session.stderr)?.[0];
  show(`  mcpcage ${installed}`);
  expect(installed, 'the package came through a sandbox of its own: the server has no network');

  const allowed = await call(session, 'list_allowed_directories');
  expect(allowed.text.split('\n').includes(world.home), 'the server itself would allow all of ~');

  await call(session, 'write_file', { path: `${notes}/hello.txt`, content: NOTE });
  const isWritten = world.exists('~/notes/hello.txt') && world.read('~/notes/hello.txt') === NOTE;
  expect(isWritten, 'the file is there, outside the sandbox too');

  const read = await call(session, 'read_text_file', { path: secret });
  expect(read.isError && !read.text.includes(SECRET), 'for this server, the secret does not exist');
  await session.close();

  show('  The same line again');
  const again = await world.connect(flags, server, { env });
  expect(!again.stderr.includes('downloading'), 'it starts from the pinned install, without npm');
  await again.close();
}

async function unconfined() {
  show('2. The control: the same server and the same call, without mcpcage.\n');
  show(`  $ ${server.join(' ')}\n`);
  const session = await world.connectBare(server, { env });
  const read = await call(session, 'read_text_file', { path: secret });
  expect(read.text === SECRET, 'unconfined, it reads the secret');
}

// Ctrl-C ends the server too, and the failure that follows removes the folders.
process.once('SIGINT', () => (process.exitCode = 130));
try {
  show('\nA made-up home folder, ~, holds notes/ and private/secret.txt.');
  show('Each of the two parts downloads the server, which can take half a minute.\n');
  await confined();
  await unconfined();
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  await world.dispose();
}
show(process.exitCode ? 'The demo FAILED.' : 'The demo passed.');
