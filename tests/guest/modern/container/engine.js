// One engine of the guest, as one account uses it.
import assert from 'node:assert/strict';

import { assertExit, waitFor, World } from '../../../e2e/lib/index.js';
import { GUEST_PATIENCE_MS, MCPCAGE_IN_GUEST, quote } from '../../guest.js';

export const IMAGE = 'localhost/fixtures';
const IMAGE_ROOT = '/srv/fixtures';
const IMAGE_SETTINGS = [
  'ENTRYPOINT ["/bin/env", "ENTERED=yes"]',
  'CMD ["sh"]',
  'ENV FROM_IMAGE=yes',
  'WORKDIR /app',
  'VOLUME /declared',
];

/** Emulation would turn these into tests of patience. */
export const UNHURRIED = ['--startup-timeout', '5m', '--nice', '0', '--cpus', '2'];

export function makeImageRoot(guest) {
  return guest.asRoot(`
    rm -rf ${IMAGE_ROOT}; mkdir -p ${IMAGE_ROOT}; cd ${IMAGE_ROOT}
    mkdir bin app run var declared; ln -s /run var/run; echo shipped >app/file
    cp /bin/busybox /opt/hog /opt/probe bin; chroot . /bin/busybox --install -s /bin
    cp --parents /lib/x86_64-linux-gnu/libc.so.6 /lib64/ld-linux-x86-64.so.2 .`);
}

export class Engine {
  /** `launch` is put in front of every command. */
  constructor(guest, account, name, launch = []) {
    Object.assign(this, { guest, account, name, launch });
  }

  /** Runs a script as the account, unconfined. */
  script(text) {
    const variables = this.launch.slice(1).map((each) => `export ${quote(each)}; `);
    return this.guest.as(this.account, variables.join('') + text);
  }

  importImage() {
    const changes = IMAGE_SETTINGS.map((line) => `--change ${quote(line)}`).join(' ');
    return this.script(`tar -cC ${IMAGE_ROOT} . | ${this.name} import ${changes} - ${IMAGE}`);
  }

  /** `mcpcage run FLAGS -- ENGINE run -i --rm LINE`, for the guest. */
  command(flags, line) {
    const own = [MCPCAGE_IN_GUEST, 'run', ...UNHURRIED, ...flags];
    return [...this.launch, ...own, '--', this.name, 'run', '-i', '--rm', ...line];
  }

  run(flags, line) {
    return this.guest.run(this.account, this.command(flags, line));
  }

  async refusal(flags, line) {
    return assertExit(await this.run(flags, line), 125).stderr;
  }

  /** A place for the scenarios of tests/e2e/limits. */
  place() {
    const place = this.guest.place(this.account, this.launch);
    return { ...place, hog: 'hog', flags: [...UNHURRIED, '--engine', this.name, '--image', IMAGE] };
  }

  async assertNothingIsLeft() {
    // The folder goes last.
    const folders = `ls ~/.local/share/mcpcage/containers/${this.name}`;
    await waitFor('the clean-up', async () => !(await this.script(folders)), GUEST_PATIENCE_MS);
    const listings = `${this.name} ps -a; ${this.name} network ls; ps -eo comm`;
    assert.doesNotMatch(await this.script(listings), /mcpcage/);
  }
}

/** The image's own command, a shell, as a server: many acts for the price of one start. */
export class Shell {
  #world = new World();

  async start(engine, flags, line, env = []) {
    const tellPid = ['sh', '-c', 'echo $$; exec env "$@"', 'sh', ...env];
    const command = [...tellPid, ...engine.command(flags, [...line, IMAGE])];
    this.child = this.#world.spawnBare(engine.guest.shell(engine.account, command));
    this.pid = await this.child.readLine(GUEST_PATIENCE_MS);
    await this.ask('true');
    return this;
  }

  /** Gives what the script prints, errors too. */
  async ask(script) {
    const lines = [];
    this.child.write(`{ ${script}\n} 2>&1 </dev/null; echo; echo END\n`);
    for (let line; (line = await this.child.readLine(GUEST_PATIENCE_MS)) !== 'END';)
      lines.push(line);
    return lines.join('\n').trim();
  }

  probe(...act) {
    return this.ask(`probe ${act.map(quote).join(' ')}`);
  }

  said(pattern) {
    return this.child.waitForStderr(pattern, GUEST_PATIENCE_MS);
  }

  /** Has the shell exit, and gives how mcpcage ended. */
  exit(status) {
    this.child.closeInput(`exit ${status}\n`);
    return this.child.wait(GUEST_PATIENCE_MS);
  }

  dispose() {
    return this.#world.dispose();
  }
}
