// A virtual machine without a network. Commands reach it by ssh, over a virtio port for each account.
import fs from 'node:fs';
import path from 'node:path';

import { assertExit, BUILD, fixture, waitFor, World } from '../e2e/lib/index.js';

const IMAGE = process.env.MCPCAGE_GUEST;
const ACCOUNTS = ['root', 'user'];
const BOOT_MS = 500_000;

export const MCPCAGE_IN_GUEST = '/opt/mcpcage';
export const HOG_IN_GUEST = '/opt/hog';

const quote = (word) => `'${word.replaceAll("'", "'\\''")}'`;

export class Guest {
  #world = null;

  /** Boots from a throwaway copy of the image, with swap, and puts this build in /opt. */
  async start(kernelFlags = '') {
    this.#world = new World();
    const machine = this.#world.spawnBare(this.#qemu(kernelFlags));
    const hasPorts = () => ACCOUNTS.every((account) => this.#world.exists(`${account}.port`));
    await waitFor(() => `QEMU to start: ${machine.stderr}`, hasPorts);
    await Promise.all(ACCOUNTS.map((account) => this.#logIn(account, machine)));

    await this.asRoot('mkswap /dev/vdb && swapon /dev/vdb');
    const programs = [
      path.join(BUILD, 'mcpcage'),
      path.join(BUILD, 'mcpcage-init'),
      fixture('hog'),
    ];
    for (const program of programs) {
      const target = `/opt/${path.basename(program)}`;
      await this.asRoot(`cat >${target} && chmod 755 ${target}`, fs.readFileSync(program));
    }
  }

  stop() {
    return this.#world?.dispose();
  }

  /** The command line that runs `argv` in the account's login session. */
  shell(account, argv) {
    return [...this.#ssh(account), `exec ${argv.map(quote).join(' ')}`];
  }

  /** Runs a shell script, which must succeed, and gives its output. */
  async asRoot(script, input) {
    const result = await this.#world.runBare(this.shell('root', ['sh', '-ec', script]), { input });
    return assertExit(result).stdout;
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

  #qemu(kernelFlags) {
    const swap = this.#world.write('swap.img');
    fs.truncateSync(swap, 256 * 2 ** 20);
    const ports = ACCOUNTS.flatMap((account) => [
      ['-chardev', `socket,id=${account},path=${account}.port,server=on,wait=off`],
      ['-device', `virtserialport,chardev=${account},name=${account}`],
    ]);
    return [
      ['setpriv', '--pdeathsig', 'KILL', 'qemu-system-x86_64'],
      ['-accel', 'tcg', '-smp', '2', '-m', '768', '-no-reboot'],
      ['-nodefaults', '-nic', 'none', '-display', 'none', '-serial', 'stdio'],
      ['-kernel', `${IMAGE}/kernel`, '-initrd', `${IMAGE}/initrd`],
      ['-append', `root=/dev/vda rw console=ttyS0 panic=-1 quiet mitigations=off ${kernelFlags}`],
      ['-drive', `file=${IMAGE}/disk.img,format=raw,if=virtio,snapshot=on`],
      ['-drive', `file=${swap},format=raw,if=virtio,cache=unsafe`],
      ['-device', 'virtio-serial'],
      ...ports,
    ].flat();
  }

  #ssh(account, ...flags) {
    const settings = [
      `ControlPath=${this.#world.path(`${account}.ssh`)}`,
      `ProxyCommand=socat - UNIX-CONNECT:${this.#world.path(`${account}.port`)}`,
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
