// A virtual machine without a network. Commands reach it by ssh, over a virtio port for each account.
import fs from 'node:fs';
import path from 'node:path';

import { assertExit, BUILD, fixture, waitFor, World } from '../e2e/lib/index.js';

const IMAGE = process.env.MCPCAGE_GUEST;
const ACCOUNTS = ['root', 'user'];
const BOOT_MS = 500_000;
const MIB = 2 ** 20;

/** A disk that carries one archive at a time from the host to the guest: far quicker than ssh. */
const SHUTTLE = '/dev/vdc';

export const MCPCAGE_IN_GUEST = '/opt/mcpcage';
export const HOG_IN_GUEST = '/opt/hog';
export const PROBE_IN_GUEST = '/opt/probe';

/** For a command in the guest, which emulation slows some thirty times. */
export const GUEST_PATIENCE_MS = 400_000;

export const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;

export class Guest {
  #world = null;
  #folder = null; // Has the machine's sockets and disks.
  #shuttleIsFree = Promise.resolve();

  /**
   * Boots from a throwaway copy of the image, with swap, and puts this build in /opt. `kernel` is
   * '6.1' or '6.12', and `memory` is in MiB. Under `tests/guest/dev`, uses the guest that is up.
   */
  async start({ kernel = '6.1', memory = 768, kernelFlags = '' } = {}) {
    if (process.env.MCPCAGE_GUEST_UP) {
      this.join(process.env.MCPCAGE_GUEST_UP);
      return;
    }
    this.#world = new World();
    this.#folder = this.#world.root;
    const machine = this.#world.spawnBare(this.#qemu(kernel, memory, kernelFlags));
    const hasPorts = () => ACCOUNTS.every((account) => this.#world.exists(`${account}.port`));
    await waitFor(() => `QEMU to start: ${machine.stderr}`, hasPorts);
    await Promise.all(ACCOUNTS.map((account) => this.#logIn(account, machine)));

    await this.asRoot('mkswap /dev/vdb && swapon /dev/vdb');
    await this.installBuild();
  }

  /** Uses the guest that another process has started in `folder`. */
  join(folder) {
    this.#world = new World();
    this.#folder = folder;
  }

  get folder() {
    return this.#folder;
  }

  stop() {
    return this.#world?.dispose();
  }

  installBuild() {
    const programs = ['mcpcage', 'mcpcage-init', 'mcpcage-probe'].map((name) =>
      path.join(BUILD, name),
    );
    return this.copyIn([...programs, fixture('hog'), fixture('probe')], '/opt');
  }

  /** The command line that runs `argv` in the account's login session. */
  shell(account, argv) {
    return [...this.#ssh(account), `exec ${argv.map(quote).join(' ')}`];
  }

  /** Runs `argv` to its end, as 'root' or 'user'. Gives {code, stdout, stderr}. */
  run(account, argv, options) {
    const settings = { timeoutMs: GUEST_PATIENCE_MS, ...options };
    return this.#world.runBare(this.shell(account, argv), settings);
  }

  /** Runs a shell script, which must succeed, and gives its output. */
  async as(account, script, input) {
    return assertExit(await this.run(account, ['sh', '-ec', script], { input })).stdout;
  }

  asRoot(script, input) {
    return this.as('root', script, input);
  }

  /** Copies the host's files and folders, each under its own name, into `folder`, for root to own. */
  copyIn(sources, folder) {
    const members = sources.flatMap((each) => ['-C', path.dirname(each), path.basename(each)]);
    return this.#ship(members, 'root', `mkdir -p ${quote(folder)}; tar -xpC ${quote(folder)}`);
  }

  /** Starts Docker's daemon, unless it runs. Podman needs no start. */
  startDocker() {
    return this.asRoot('systemctl start docker');
  }

  /**
   * Makes the image `tag` from `root`, a folder of the host; or from {inGuest: FOLDER}. `engine` is
   * 'docker' or 'podman', and `changes` are lines of a Dockerfile, such as 'ENV PATH=/bin'.
   */
  importImage(account, engine, root, tag, changes = []) {
    const words = [engine, 'import', ...changes.flatMap((line) => ['--change', line]), '-', tag];
    const command = words.map(quote).join(' ');
    if (!root.inGuest) return this.#ship(['-C', root, '.'], account, command);
    return this.as(account, `tar -cC ${quote(root.inGuest)} . | ${command}`);
  }

  /** Packs `members`, which are arguments of tar, and pipes the archive into a script in the guest. */
  #ship(members, account, script) {
    const trip = this.#shuttleIsFree.then(async () => {
      const pack = `tar -c --owner=0 --group=0 --numeric-owner --totals "$@" |
        dd of=${quote(this.#path('shuttle.img'))} bs=1M conv=notrunc status=none`;
      const packed = await this.#world.runBare(
        ['bash', '-o', 'pipefail', '-c', pack, 'sh', ...members],
        {
          timeoutMs: GUEST_PATIENCE_MS,
        },
      );
      const size = /written: (\d+)/.exec(assertExit(packed).stderr)[1];
      // Past the guest's cache, which may hold the last archive.
      const read = `dd if=${SHUTTLE} bs=1M iflag=direct count=${Math.ceil(size / MIB)} status=none`;
      await this.asRoot(`chmod 644 ${SHUTTLE}`);
      return this.as(account, `${read} | head -c ${size} | { ${script}; }`);
    });
    this.#shuttleIsFree = trip.catch(() => {});
    return trip;
  }

  #path(name) {
    return path.join(this.#folder, name);
  }

  /** A place for the scenarios of tests/e2e/limits. */
  place(account, launch = []) {
    return {
      mcpcage: MCPCAGE_IN_GUEST,
      hog: HOG_IN_GUEST,
      flags: ['--startup-timeout', '60s'],
      launch,
      shell: (argv) => this.shell(account, argv),
    };
  }

  #disk(name, size) {
    fs.truncateSync(this.#world.write(name), size);
    return ['-drive', `file=${this.#path(name)},format=raw,if=virtio,cache=unsafe`];
  }

  #qemu(kernel, memory, kernelFlags) {
    const ports = ACCOUNTS.flatMap((account) => [
      ['-chardev', `socket,id=${account},path=${account}.port,server=on,wait=off`],
      ['-device', `virtserialport,chardev=${account},name=${account}`],
    ]);
    return [
      ['setpriv', '--pdeathsig', 'KILL', 'qemu-system-x86_64'],
      ['-accel', 'tcg', '-smp', '2', '-m', String(memory), '-no-reboot'],
      ['-nodefaults', '-nic', 'none', '-display', 'none', '-serial', 'stdio'],
      ['-kernel', `${IMAGE}/kernel-${kernel}`, '-initrd', `${IMAGE}/initrd-${kernel}`],
      ['-append', `root=/dev/vda rw console=ttyS0 panic=-1 quiet mitigations=off ${kernelFlags}`],
      ['-drive', `file=${IMAGE}/disk.img,format=raw,if=virtio,snapshot=on`],
      this.#disk('swap.img', 256 * MIB),
      this.#disk('shuttle.img', 4096 * MIB),
      ['-device', 'virtio-serial'],
      ...ports,
    ].flat();
  }

  #ssh(account, ...flags) {
    const settings = [
      `ControlPath=${this.#path(`${account}.ssh`)}`,
      `ProxyCommand=socat - UNIX-CONNECT:${this.#path(`${account}.port`)}`,
      'StrictHostKeyChecking=no',
      'UserKnownHostsFile=/dev/null',
      'IdentityAgent=none',
      'BatchMode=yes',
      'LogLevel=ERROR',
      // Now and then a virtio port sits on its bytes until more traffic comes.
      'ServerAliveInterval=1',
      'ServerAliveCountMax=1000',
    ].flatMap((setting) => ['-o', setting]);
    return [
      'ssh',
      '-F',
      'none',
      '-T',
      '-i',
      `${IMAGE}/key`,
      ...settings,
      ...flags,
      `${account}@guest`,
    ];
  }

  /** Makes the one connection that all of the account's commands share. */
  async #logIn(account, machine) {
    const master = this.#world.spawnBare(this.#ssh(account, '-M', '-N'));
    await waitFor(
      () => `${account}'s login: ${master.stderr}\n${machine.stdout}${machine.stderr}`,
      () => this.#world.exists(`${account}.ssh`),
      BOOT_MS,
    );
  }
}
