// One scenario, run again and again from the same files, and held to what any fault must leave true.
import assert from 'node:assert/strict';
import { once } from 'node:events';

import {
  assertExit,
  fixture,
  IS_ROOT,
  MCPCAGE,
  waitFor,
  withPrivateMounts,
  World,
} from '../lib/index.js';
import { cgroupsNamed } from '../limits/site.js';
import { BREACH, NAME, SCENARIOS } from './scenarios.js';
import { isLog, linesOf, restoreSnapshot, steady, takeSnapshot } from './snapshot.js';

const missingFrom = (set, lines) => [...lines].filter((line) => !set.has(line));
const nameIn = (line) => line.slice(0, line.indexOf(': '));
const brief = (lines) => lines.map((line) => line.slice(0, 200)).join('\n');

// A run's socket that was never given its name goes only after a minute, since it may be a live start's.
const SWEPT_LATER = /^store\/runs\/\.new-/;

// An install counts only once it has its record.
const isInUnfinishedInstall = (line, names) =>
  line.startsWith('store/packages/hello-ID/') && !names.has('store/packages/hello-ID/install.json');

export class Trial {
  /** A command that runs another where `disk` is what the test sees. */
  via = [];
  #recovered = new Set();

  /** With `tmpfs`, its mount options, the home and the store are on a disk of their own. */
  static async prepare(t, name, { tmpfs } = {}) {
    const trial = new Trial(new World(t));
    const { world } = trial;
    trial.scenario = await SCENARIOS[name](world);
    await trial.#checkControl();
    trial.before = takeSnapshot(trial.disk);
    if (tmpfs) await trial.#mountDisk(tmpfs);
    trial.reset();
    trial.usual = assertExit(await trial.run());
    assert.doesNotMatch(trial.usual.stdout, BREACH);
    trial.after = linesOf(takeSnapshot(trial.disk));
    // A second run may add to the first, as `learn` does.
    assertExit(await trial.run());
    trial.afterTwo = linesOf(takeSnapshot(trial.disk));
    return trial;
  }

  constructor(world) {
    this.world = world;
    this.disk = world.mkdir('disk');
    world.env.HOME = world.mkdir('disk/home');
    world.env.MCP_PACKAGE_STORE_DIR = world.store = world.path('disk/store');
  }

  reset() {
    restoreSnapshot(this.disk, this.before);
  }

  async run({ via = [] } = {}) {
    const { args, input, until } = this.scenario;
    // What a dead mcpcage had started may still write for a moment.
    const line = [...this.via, fixture('outwait'), ...via, MCPCAGE, ...args];
    const child = this.world.spawnBare(line);
    child.closeInput(input);
    if (until) {
      const stop = () => until.test(child.stderr) && child.kill('SIGTERM');
      child.process.stderr.on('data', stop);
    }
    return child.wait();
  }

  /** Checks a run that met a fault, which `cause` names. Without `cause`, it was killed. */
  async judge(result, cause) {
    assert.notEqual(result.signal, 'SIGALRM', 'it left a process behind');
    const snapshot = takeSnapshot(this.disk);
    const now = linesOf(snapshot);
    assert.doesNotMatch(result.stdout, BREACH);
    if (cause) this.#checkAccount(result, now, cause);
    this.#checkFiles(snapshot, now);
    return now;
  }

  /** Checks that the next run works, and leaves what it would have without the fault. */
  async recover(left) {
    const key = [...left].join('\n');
    if (this.#recovered.has(key)) return;
    this.#recovered.add(key);
    assert.doesNotMatch(assertExit(await this.run()).stdout, BREACH);
    // A run that ends at once does not get to the registry.
    if (key.includes('store/runs/')) await this.world.mcpcage(['ps'], { via: this.via });
    const now = linesOf(takeSnapshot(this.disk));
    const extra = missingFrom(this.afterTwo, missingFrom(this.after, now));
    const strays = extra.filter((line) => !SWEPT_LATER.test(line));
    assert.ok(strays.length === 0, `the next run left:\n${brief(strays)}`);
    const names = new Set([...now].map(nameIn));
    assert.deepEqual(missingFrom(names, [...this.after].map(nameIn)), []);
  }

  /** A killed run's cgroups can go only once its processes have. */
  async checkHost() {
    await waitFor('a start to sweep the cgroups', async () => {
      if (cgroupsNamed(NAME).length === 0) return true;
      assertExit(await this.world.run([], ['true']));
      return false;
    });
  }

  async #checkControl() {
    const { control, input, breaches } = this.scenario;
    if (!control) return;
    const { stdout } = await this.world.runBare(control, { input });
    assert.ok(stdout.match(BREACH).length >= breaches - 1, stdout); // An outer filter may be on.
  }

  async #mountDisk(options) {
    const via = withPrivateMounts(`mount -t tmpfs -o ${options} tmpfs ${this.disk}; echo`);
    const holder = this.world.spawnBare(['cat'], { via });
    await once(holder.process.stdout, 'data');
    const user = IS_ROOT ? [] : ['--user', '--preserve-credentials'];
    this.via = ['nsenter', `--target=${holder.pid}`, '--mount', ...user];
    this.disk = `/proc/${holder.pid}/root${this.disk}`;
  }

  /** The run did all that it usually does, or says why not. */
  #checkAccount({ code, signal, stdout, stderr }, now, cause) {
    assert.ok(!signal && code <= 125, `it ended with ${signal ?? code}`);
    const isAsUsual =
      code === 0 &&
      steady(stdout) === steady(this.usual.stdout) &&
      missingFrom(now, this.after).length === 0;
    if (!isAsUsual) assert.match(stderr + stdout, cause, 'it did not name the cause and the mend');
  }

  /** Each file has its old content or its new, and none has gone. */
  #checkFiles(snapshot, now) {
    const before = linesOf(this.before);
    const names = new Set([...now].map(nameIn));
    const kept = new Set([...before, ...this.after].map(nameIn));
    const mixed = missingFrom(this.after, missingFrom(before, now)).filter(
      (line) => kept.has(nameIn(line)) && !isInUnfinishedInstall(line, names),
    );
    const broken = mixed.filter((line) => !this.scenario.interim?.test(line));
    assert.ok(broken.length === 0, `neither old nor new:\n${brief(broken)}`);
    assert.deepEqual(missingFrom(names, [...before].map(nameIn)), [], 'a file was lost');

    const logs = [...snapshot].filter(([name]) => isLog(name));
    for (const [name, { content }] of [...this.before].filter(([each]) => isLog(each))) {
      assert.ok(
        logs.some(([, log]) => log.content.startsWith(content)),
        `${name} lost events`,
      );
    }
  }
}
