// What must hold on every engine, for an ordinary user. The tests share one container, in order.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';

import { assertStruck, Site } from '../../../e2e/limits/site.js';
import { quote } from '../../guest.js';
import { Shell } from './engine.js';

const SECRET = 'correct-horse-battery';
const PROJECT = '/home/user/a,b:"c" =d';
const PUBLISHED = 18080;

/** Gives the shell, which is up for the tests that the caller declares next. */
export function confinesAServer(engine, service) {
  const { guest } = engine;
  const shell = new Shell();
  const bare = async (...act) =>
    (await engine.script(`/opt/probe ${act.map(quote).join(' ')}`)).trim();

  before(async () => {
    await engine.script(`
      rm -rf ${quote(PROJECT)}; mkdir -p ${quote(PROJECT)} ~/shelf/mounted; echo key >~/private
      cd ${quote(PROJECT)}; mkdir -p .git/hooks .ssh drafts/public
      echo key >.ssh/id; echo old >.git/config; echo key >notes; echo open >drafts/public/page
      echo key >drafts/plan; echo book >~/shelf/book; ln -sfn shelf ~/linked`);
    await guest.asRoot('mount -t tmpfs -o mode=777 none /home/user/shelf/mounted');
    const flags = [
      ['--write', PROJECT, '--hide', `${PROJECT}/notes`, '--hide', `${PROJECT}/drafts`],
      ['--read', '/home/user/linked', '--tmp-size', '4M', '--seccomp-deny', 'symlink'],
    ];
    const line = [
      ['-e', 'PASSED', '-e', `GIVEN=${SECRET}`, '-p', `${PUBLISHED}:8080`],
      ['-v', '/home/user/shelf:/var/run/shelf:ro', '-v', 'kept:/kept'],
    ];
    await shell.start(engine, flags.flat(), line.flat(), [`PASSED=${SECRET}`, 'UNNAMED=x']);
  });
  after(async () => {
    await shell.dispose();
    await guest.asRoot('umount /home/user/shelf/mounted');
  });

  test("the image's ENTRYPOINT, CMD, ENV and WORKDIR apply", async () => {
    assert.equal(
      await shell.ask('echo $ENTERED $FROM_IMAGE $PWD $(cat file)'),
      'yes yes /app shipped',
    );
  });

  test('the server is the caller, with no capabilities and our filter', async () => {
    const status = await shell.ask('cat /proc/self/status');
    assert.match(status, /^Uid:\t1234\t1234\t/m);
    assert.match(status, /^CapEff:\t0+\nCapBnd:\t0+\n[^]*^NoNewPrivs:\t1\n/m);
    assert.equal(await shell.ask('whoami; hostname'), 'user\nmcp-sandbox');
    assert.equal(await engine.script('unshare -U echo made'), 'made\n');
    assert.match(await shell.ask('unshare -U echo made'), /not permitted/);
    assert.match(await shell.ask('touch /tmp/id; chmod u+s /tmp/id'), /not permitted/);
    assert.equal(await shell.probe('symlink', 'a', '/tmp/b'), 'EPERM');
  });

  test('only the grants are in reach, as they were given', async () => {
    assert.equal(await bare('read', '/home/user/private'), 'ok key');
    assert.equal(await shell.probe('read', '/home/user/private'), 'ENOENT');
    assert.equal(await shell.probe('write', '/app/new', 'x'), 'EROFS');
    for (const shelf of ['/home/user/linked', '/run/shelf']) {
      assert.equal(await shell.probe('read', `${shelf}/book`), 'ok book');
      assert.equal(await shell.probe('write', `${shelf}/book`, 'x'), 'EROFS');
      assert.equal(await shell.probe('write', `${shelf}/mounted/new`, 'x'), 'EROFS');
    }
    assert.equal(await bare('write', '/home/user/shelf/mounted/new', 'x'), 'ok');
    for (const folder of [PROJECT, '/home/user', '/workspace', '/kept'])
      assert.equal(await shell.probe('write', `${folder}/new`, 'x'), 'ok', folder);
    assert.equal(await engine.script(`stat -c %U:%G ${quote(PROJECT)}/new`), 'user:user\n');
  });

  test('guards and hides hold inside a grant', async () => {
    for (const [file, verdict] of [
      ['.ssh/id', 'ENOENT'],
      ['drafts/plan', 'ENOENT'],
      ['notes', 'EACCES'],
    ]) {
      assert.equal(await bare('read', `${PROJECT}/${file}`), 'ok key');
      assert.equal(await shell.probe('read', `${PROJECT}/${file}`), verdict);
    }
    assert.equal(await shell.probe('write', `${PROJECT}/.git/config`, 'x'), 'EROFS');
    assert.equal(await shell.probe('write', `${PROJECT}/.git/hooks/pre-commit`, 'x'), 'EROFS');
    assert.equal(await shell.probe('rename', `${PROJECT}/.git`, `${PROJECT}/moved`), 'EBUSY');
  });

  test("/tmp, /dev/shm and the image's VOLUME are capped", async () => {
    for (const folder of ['/tmp', '/dev/shm', '/declared']) {
      assert.match(await shell.probe('fill', `${folder}/big`, '1'), /^ok/);
      assert.equal(await shell.probe('fill', `${folder}/big`, '5'), 'ENOSPC');
    }
    assert.equal(
      await shell.ask('rm /tmp/big; cp /bin/probe /tmp; /tmp/probe list /app'),
      'ok file',
    );
  });

  test('secrets reach the server, and neither the engine nor the process list', async () => {
    assert.equal(
      await shell.ask('echo $PASSED $GIVEN ${UNNAMED-unset}'),
      `${SECRET} ${SECRET} unset`,
    );
    const seen = await engine.script(
      `${engine.name} inspect $(${engine.name} ps -q); ps -eww -o args`,
    );
    assert.match(seen, /\/\.mcpcage-\w+\/init/);
    assert.ok(!seen.includes(SECRET));
  });

  test('it has a network, a published port and no low ones', async () => {
    assert.equal(await shell.probe('connect', service.address, service.port), 'ok');
    assert.equal(await shell.probe('bind', '0.0.0.0', '80'), 'EACCES');
    await shell.ask('httpd -p 8080 -h /app');
    assert.equal(await engine.script(`curl -sS 127.0.0.1:${PUBLISHED}/file`), 'shipped\n');
    assert.equal(await bare('connect', service.address, `${PUBLISHED}`), 'ECONNREFUSED');
  });

  test('a memory hog is ended and told why, and the server beside it lives', async (t) => {
    const session = await new Site(t, engine.place()).connect(['--memory', '48M', '--net', 'none']);
    assert.equal((await session.act('heap', 24)).figure, 24);
    const error = await assertStruck(session, ['heap', 96], 'limits.memory', '--memory');
    assert.equal(error.data.enforcedBy, 'cgroup-v2');
    assert.equal(await shell.ask('echo alive'), 'alive');
  });

  return {
    shell,
    project: PROJECT,
    replaceGuardedFile: () => engine.script(`cd ${quote(PROJECT)}/.git; echo new >x; mv x config`),
  };
}
