// The bytes between client and server: exact, bounded, and on any kind of descriptor.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import {
  assertExit,
  fixture,
  isAlive,
  MCPCAGE,
  needsOrdinaryUser,
  needsTools,
  sleep,
  waitFor,
  World,
} from './lib/index.js';
import { assertNothingButPong, assertSmallPeak, line, PUPPET, startPuppet } from './lib/puppet.js';

const MB = 1024 * 1024;

/** Runs a shell script in which "$@" is `mcpcage run FLAGS --`. */
function inShell(world, script, flags = []) {
  return world.runBare(['bash', '-c', script, 'bash', ...world.caged(flags, [])]);
}

/** Reads a stream until it has given `size` bytes, with a pause after each piece. */
async function readSlowly(stream, size) {
  const pieces = [];
  let total = 0;
  for await (const piece of stream.iterator({ destroyOnReturn: false })) {
    pieces.push(piece);
    if ((total += piece.length) >= size) break;
    await sleep(2);
  }
  return Buffer.concat(pieces);
}

describe('bytes', { concurrency: 3 }, () => {
  test('--verbose adds nothing to standard output', async (t) => {
    const input = 'not JSON\r\n{"id":1,"method":"GET"}\n\n[1,\nno newline';
    const result = assertExit(await new World(t).run(['--verbose'], ['cat'], { input }));
    assert.equal(result.stdout, input);
    assert.match(result.stderr, /^mcpcage: /);
  });

  test('binary data passes exactly', async (t) => {
    const input = randomBytes(3 * MB);
    assert.ok(assertExit(await new World(t).run([], ['cat'], { input })).bytes.equals(input));
  });

  test('half a line passes without waiting for its end', async (t) => {
    const child = new World(t).spawn([], ['cat']);
    child.write('{"jsonrpc":"2.0","id');
    await waitFor('the echo', () => child.stdout === '{"jsonrpc":"2.0","id');
  });

  test('a 20 MB line passes each way at once, to a slow reader, in bounded memory', async (t) => {
    const text = randomBytes(15 * MB).toString('base64');
    const input = Buffer.from(line({ method: 'notifications/message', params: { text } }));
    const child = new World(t).spawn([], ['cat'], { collect: false });
    child.write(input);
    assert.ok((await readSlowly(child.process.stdout, input.length)).equals(input));
    assertSmallPeak(child);
  });

  test('a flood of requests is answered once each, in bounded memory', async (t) => {
    const count = 100_000;
    const flags = ['--startup-timeout', 'unlimited', '--request-timeout', '2s'];
    const child = new World(t).spawn(flags, ['sh', '-c', 'cat >/dev/null']);
    let lines = 0;
    child.process.stdout.on('data', (piece) => (lines += piece.toString().split('\n').length - 1));
    child.write(Array.from({ length: count }, (_, id) => line({ id, method: 'm' })).join(''));
    await waitFor('every answer', () => lines >= count);
    assertSmallPeak(child);
    child.closeInput();

    const { stdout, stderr } = await child.wait();
    const answers = stdout.trimEnd().split('\n').map(JSON.parse);
    assert.equal(answers.length, count);
    assert.equal(new Set(answers.map((answer) => answer.id)).size, count);
    assert.equal(answers.at(-1).error.code, -31002);
    assert.match(stderr, /gave up on \d+ more requests/);
    assert.ok(stderr.length < 20_000, 'the flood reached standard error');
  });

  test('the oldest request makes room when too many wait', async (t) => {
    const flags = ['--startup-timeout', 'unlimited', '--request-timeout', 'unlimited'];
    const child = new World(t).spawn(flags, ['sh', '-c', 'cat >/dev/null']);
    child.write(Array.from({ length: 16_385 }, (_, id) => line({ id, method: 'm' })).join(''));
    const { id, error } = await child.receive();
    assert.deepEqual([id, error.code, error.data.value], [0, -31006, 16_384]);
  });
});

describe('descriptors', { concurrency: 3 }, () => {
  const scripts = {
    pipes: 'cat in | "$@" cat | cat >out',
    'regular files': '"$@" cat <in >out',
    'a file opened to append': 'head -c 9 in >out; tail -c +10 in | "$@" cat >>out',
    'one pipe for output and errors': `"$@" sh -c 'cat >&2' <in 2>&1 | cat >out`,
    '/dev/null': '"$@" cat </dev/null >out && "$@" cat <in &>/dev/null && "$@" cat <in >>out',
    '/dev/zero': '"$@" head -c 99999 </dev/zero | cmp -n 99999 - /dev/zero && cp in out',
    'input that is open for writing only': '"$@" cat 0>/dev/null >out && cat in >>out',
    'a FIFO whose writer has left': `mkfifo fifo; head -c 9 in >fifo & exec <fifo; wait
      "$@" cat >out && tail -c +10 in >>out`,
  };
  for (const [kind, script] of Object.entries(scripts)) {
    test(kind, async (t) => {
      const world = new World(t);
      const data = randomBytes(MB);
      world.write('in', data);
      assertExit(await inShell(world, `set -o pipefail; ${script}`));
      assert.ok(fs.readFileSync(world.path('out')).equals(data));
    });
  }

  test('pipes that cannot be opened anew', { skip: needsOrdinaryUser() }, async (t) => {
    const world = new World(t);
    const data = randomBytes(MB);
    world.write('in', data);
    const script = 'cat in | { chmod 0 /dev/stdin /dev/stdout && "$@" cat; } | cat >out';
    assertExit(await inShell(world, `set -o pipefail; ${script}`));
    assert.ok(fs.readFileSync(world.path('out')).equals(data));
  });

  for (const kind of ['socket', 'terminal']) {
    test(`one shared ${kind}, left blocking`, { skip: needsTools('python3') }, async (t) => {
      const world = new World(t);
      const command = ['python3', fixture('descriptors.py'), kind, ...world.caged([], ['cat'])];
      assert.equal(assertExit(await world.runBare(command)).stdout, 'ok\n');
    });
  }

  test('a background job is not stopped by typing', { skip: needsTools('script') }, async (t) => {
    const world = new World(t);
    const shell = `bash -mc '"$MCPCAGE" run -- sleep 1 & wait $!; echo "status $?"'`;
    const child = world.spawnBare(['script', '-qec', shell, '/dev/null'], { env: { MCPCAGE } });
    child.write('typed\n');
    assert.match((await child.wait()).stdout, /^status 0/m);
  });

  test('shared pipes are left blocking', async (t) => {
    const script = `echo | { "$@" cat; grep -h ^flags /proc/self/fdinfo/[01]; } | cat`;
    const { stdout } = assertExit(await inShell(new World(t), script));
    const flags = [...stdout.matchAll(/\d+/g)].map(([octal]) => parseInt(octal, 8));
    assert.deepEqual(
      flags.map((each) => each & fs.constants.O_NONBLOCK),
      [0, 0],
    );
  });

  test('a full disk is reported', async (t) => {
    const { stderr } = await inShell(new World(t), '"$@" echo text >/dev/full');
    assert.match(stderr, /cannot write to standard output: No space left/);
  });
});

describe('standard error', { concurrency: 3 }, () => {
  test('a slow reader gets all of it', async (t) => {
    const script = `"$@" sh -c 'head -c 1000000 /dev/zero >&2' 2>&1 | { sleep 2; wc -c; }`;
    assert.equal(assertExit(await inShell(new World(t), script)).stdout, '1000000\n');
  });

  test('a flood that nobody reads stalls no session, and is counted', async (t) => {
    const child = await startPuppet(new World(t), []);
    await assertNothingButPong(child);
    child.process.stderr.pause();
    child.send({ method: 'puppet/write', params: { stream: 'stderr', parts: [30 * MB] } });
    await assertNothingButPong(child);
    assertSmallPeak(child);
    child.process.stderr.resume();
    await child.waitForStderr(/^mcpcage: dropped \d+ bytes of standard error/m);
  });

  test('our own message starts on a fresh line', async (t) => {
    const server = ['sh', '-c', 'printf half >&2; echo; sleep 60'];
    const child = new World(t).spawn(['--startup-timeout', '100ms'], server);
    await child.readLine();
    child.send({ id: 1, method: 'ping' });
    assert.match((await child.wait()).stderr, /^half\nmcpcage: .*startup timeout/m);
  });
});

describe('ends', { concurrency: 3 }, () => {
  test('a writer whose reader has left ends as it would unconfined', async (t) => {
    const world = new World(t);
    const script = '"$@" yes | head -1; echo "${PIPESTATUS[0]}"';
    const control = await world.runBare(['bash', '-c', script, 'bash', 'env']);
    assert.equal(control.stdout, 'y\n141\n');
    assert.equal((await inShell(world, script)).stdout, control.stdout);
  });

  test('a plain command runs to its end, and a reader that is late gets all', async (t) => {
    const script = `"$@" sh -c 'sleep 3; head -c 150000 /dev/zero' | { sleep 9; wc -c; }`;
    assert.equal(assertExit(await inShell(new World(t), script)).stdout, '150000\n');
  });

  test('a request piped in gets its slow reply', async (t) => {
    const reply = line({ id: 1, result: {} });
    const server = ['sh', '-c', 'sleep 3; printf %s "$0"; sleep 100', reply];
    const flags = ['--startup-timeout', '1m'];
    const input = line({ id: 1, method: 'ping' }).trimEnd();
    assert.equal((await new World(t).run(flags, server, { input })).stdout, reply);
  });

  test('the end of input is noticed behind unread data', async (t) => {
    const server = [
      'sh',
      '-c',
      'read -r _; printf %s "$0"; sleep 100',
      line({ id: 1, result: {} }),
    ];
    const child = new World(t).spawn(['--startup-timeout', '1m'], server);
    child.send({ id: 1, method: 'ping' });
    await child.receive();
    // More than the pipe to the server and our queue take, and less than a socket holds.
    child.closeInput('x'.repeat(160_000));
    assert.notEqual((await child.wait()).code, 0);
  });

  test('a client that stops reading for good is noticed without a write', async (t) => {
    const child = await startPuppet(new World(t), []);
    await assertNothingButPong(child);
    child.process.stdout.destroy();
    await waitFor('the end', () => !isAlive(child.pid), 30_000);
  });

  test('output that cannot be written is no success', async (t) => {
    const { stderr } = assertExit(await inShell(new World(t), '"$@" echo a >/dev/full'), 125);
    assert.match(stderr, /cannot write to standard output: No space left/);
  });

  test('a client that stalls does not keep a dead server waiting', async (t) => {
    const child = new World(t).spawn(['--timeout', '2s'], PUPPET, { collect: false });
    child.send({ id: 1, method: 'ping' });
    child.send({ method: 'puppet/write', params: { parts: [4 * MB] } });
    await waitFor('the end', () => child.process.exitCode !== null);
    assert.equal(child.process.exitCode, 124);
  });
});
