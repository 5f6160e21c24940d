// Runs the hog fixture under mcpcage, on this host or in a guest.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';

import { assertExit, fixture, MCPCAGE, waitFor, World } from '../lib/index.js';

export const MIB = 2 ** 20;
export const RESOURCE_LIMIT = -31004;

/** Long enough for any machine to strike first. */
export const UNTIL_STRUCK = 60;

/**
 * A place is {mcpcage, hog, flags, launch, shell}: the two programs, flags for every run, a command
 * to put in front of mcpcage, and a function that makes a command line run in that place.
 */
export function onThisHost(...flags) {
  return { mcpcage: MCPCAGE, hog: fixture('hog'), flags, launch: [], shell: (argv) => argv };
}

/** One test's use of a place. */
export class Site {
  constructor(t, place) {
    this.world = new World(t);
    this.place = place;
  }

  command(verb, flags, command) {
    const { mcpcage, launch } = this.place;
    return [...launch, mcpcage, ...verb, ...this.place.flags, ...flags, '--', ...command];
  }

  shell(argv, options) {
    return this.world.runBare(this.place.shell(argv), options);
  }

  run(flags, command) {
    return this.shell(this.command(['run'], flags, command));
  }

  /** What explain says enforces each limit: {memory: 'cgroup-v2', ...}. */
  async means() {
    const result = await this.shell(this.command(['explain', '--json'], [], ['true']));
    const { policy } = JSON.parse(assertExit(result).stdout);
    const limits = policy.filter(({ key }) => key.startsWith('limits.'));
    return Object.fromEntries(limits.map(({ key, enforcedBy }) => [key.split('.')[1], enforcedBy]));
  }

  /** Ends a server, however busy it is. */
  async stop(name) {
    assertExit(await this.shell([this.place.mcpcage, 'stop', name]));
  }

  /** The control: does an act unconfined, and gives its figure. */
  async actBare(name, amount) {
    const result = await this.shell([this.place.hog, name, String(amount), '0']);
    return Number.parseFloat(assertExit(result).stdout);
  }

  /** The official client on a confined hog, with act(name, amount, seconds) and exitCode(). */
  async connect(flags, options) {
    // The client keeps its child's status to itself.
    const telling = ['sh', '-c', '"$@"; echo "exit code $?" >&2', 'sh'];
    const command = [...telling, ...this.command(['run'], flags, [this.place.hog])];
    const session = await this.world.connectBare(this.place.shell(command), options);
    session.act = async (name, amount, seconds = 0) => {
      const call = { name, arguments: { amount, seconds } };
      const result = await session.client.callTool(call, undefined, { timeout: 120_000 });
      const [figure, taken] = result.content[0].text.split(' ').map(Number);
      return { figure, seconds: taken };
    };
    session.said = (pattern) =>
      waitFor(
        () => `${pattern} in: ${session.stderr}`,
        () => pattern.exec(session.stderr),
      );
    session.exitCode = async () => Number((await session.said(/exit code (\d+)\n/))[1]);
    return session;
  }
}

export async function meansOnThisHost() {
  const site = new Site(null, onThisHost());
  try {
    return await site.means();
  } finally {
    await site.world.dispose();
  }
}

/** The cgroups and scopes on this host that belong to the server `name`. */
export function cgroupsNamed(name) {
  const found = spawnSync('find', ['/sys/fs/cgroup', '-name', `mcpcage-${name}-*`]);
  return found.stdout.toString().split('\n').slice(0, -1);
}

/** Checks that an act ends the server, and that client and user are told the same. Gives the error. */
export async function assertStruck(session, [name, amount], key, flag) {
  const error = await session.act(name, amount, UNTIL_STRUCK).then(
    () => assert.fail(`the server survived ${name}`),
    (rejection) => rejection,
  );
  assert.equal(error.code, RESOURCE_LIMIT, `${error.message}\n${session.stderr}`);
  assert.equal(error.data.limit, key);
  assert.ok(error.data.reached >= error.data.value, JSON.stringify(error.data));
  assert.equal(await session.exitCode(), 137);
  for (const text of [error.message, session.stderr]) {
    assert.match(text, new RegExp(`reached [\\d.]+.*${key}[^]*${flag} \\d`));
  }
  return error;
}
