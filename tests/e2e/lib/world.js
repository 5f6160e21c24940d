import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

import { backend } from './backends.js';
import { assertExit, Child } from './child.js';
import { makeSession } from './client.js';
import { fixture, MCPCAGE, SYSTEM_PATH } from './paths.js';

// Not /tmp: a sandbox has its own, which would hide a file whether or not the policy does.
const WORLDS = process.env.MCPCAGE_TEST_DIR ?? '/var/tmp';
const SANITIZER_REPORT = /(Address|Leak|UndefinedBehavior)Sanitizer|: runtime error: /;

/**
 * One test's surroundings: a made-up home, store and temporary folder below `root`, and the
 * processes started in them. All go when the test ends, and a sanitizer's report fails it.
 *
 * Methods that start something take these options, besides those of Child:
 *   env        added to the world's own; `undefined` removes a variable
 *   cwd        by default `root`
 *   via        a command to put in front, such as ['unshare', '-rn']
 *   input      for standard input, which is then closed (methods that wait for the end)
 *   timeoutMs  (methods that wait for the end)
 */
export class World {
  #cleanups = [];
  #speakers = [];

  /** `t` is the test's context. Without one, call `dispose` yourself. */
  constructor(t) {
    this.root = fs.realpathSync(fs.mkdtempSync(path.join(WORLDS, 'mcpcage-test-')));
    fs.chmodSync(this.root, 0o755);
    this.home = this.mkdir('home');
    this.tmp = this.mkdir('tmp');
    this.store = this.path('store');
    const sanitizer = `log_path=${this.mkdir('.sanitizer')}/report:exitcode=99`;
    this.env = {
      HOME: this.home,
      USER: 'tester',
      LOGNAME: 'tester',
      PATH: SYSTEM_PATH,
      TMPDIR: this.tmp,
      MCP_PACKAGE_STORE_DIR: this.store,
      ASAN_OPTIONS: `${sanitizer}:verify_asan_link_order=0`,
      UBSAN_OPTIONS: `${sanitizer}:halt_on_error=1:print_stacktrace=1`,
      ...backend.env,
    };
    t?.after(() => this.dispose());
  }

  /** An absolute path: `~/x` is in the made-up home, and a relative path starts at `root`. */
  path(name) {
    return path.resolve(this.root, name.replace(/^~(?=\/|$)/, 'home'));
  }

  mkdir(name) {
    fs.mkdirSync(this.path(name), { recursive: true });
    return this.path(name);
  }

  /** Writes a file and the folders on its way. Returns its path. */
  write(name, content = '', mode = 0o644) {
    const file = this.path(name);
    this.mkdir(path.dirname(file));
    fs.writeFileSync(file, content, { mode });
    return file;
  }

  /** Writes an executable shell script. */
  script(name, body) {
    return this.write(name, `#!/bin/sh\n${body}\n`, 0o755);
  }

  symlink(name, target) {
    this.mkdir(path.dirname(this.path(name)));
    fs.symlinkSync(target, this.path(name));
    return this.path(name);
  }

  read(name) {
    return fs.readFileSync(this.path(name), 'utf8');
  }

  exists(name) {
    return fs.lstatSync(this.path(name), { throwIfNoEntry: false }) !== undefined;
  }

  /** The command line that runs `command` confined. */
  caged(flags, command) {
    return [MCPCAGE, 'run', ...backend.flags, ...flags, '--', ...command];
  }

  /** Starts `command` unconfined. */
  spawnBare(command, { env, via = [], ...options } = {}) {
    const settings = { cwd: this.root, env: this.#environment(env), ...options };
    const child = new Child([...via, ...command], settings);
    this.#speakers.push(child);
    this.defer(() => child.dispose());
    return child;
  }

  /** Starts `mcpcage run FLAGS -- COMMAND`. */
  spawn(flags, command, options) {
    return this.spawnBare(this.caged(flags, command), options);
  }

  /** Runs `command` unconfined, to its end: the control. Gives {code, stdout, stderr, ...}. */
  runBare(command, { input, timeoutMs, ...options } = {}) {
    const child = this.spawnBare(command, options);
    child.closeInput(input);
    return child.wait(timeoutMs);
  }

  /** Runs `mcpcage run FLAGS -- COMMAND` to its end. */
  run(flags, command, options) {
    return this.runBare(this.caged(flags, command), options);
  }

  /** Runs `mcpcage ARGS` to its end. */
  mcpcage(args, options) {
    return this.runBare([MCPCAGE, ...args], options);
  }

  /** What `explain --json` says. */
  async explain(flags, command, options) {
    const args = ['explain', '--json', ...backend.flags, ...flags, '--', ...command];
    const result = await this.mcpcage(args, options);
    return JSON.parse(assertExit(result).stdout);
  }

  /** Tries an act of tests/fixtures/probe.c, confined. Gives 'ok', 'ok DETAIL' or an errno name. */
  async probe(flags, act, options) {
    return assertExit(await this.run(flags, [fixture('probe'), ...act], options)).stdout.trim();
  }

  /** The same act unconfined: the control. */
  async probeBare(act, options) {
    return assertExit(await this.runBare([fixture('probe'), ...act], options)).stdout.trim();
  }

  /**
   * Connects the official client to `command`, unconfined. Further options: `sdk` ('v1' or 'v2')
   * and `clientOptions`. Gives {client, transport, pid, stderr, call(tool, args), close()}.
   */
  async connectBare(command, { env, via = [], cwd = this.root, ...options } = {}) {
    const settings = { env: this.#environment(env), cwd, ...options };
    const session = await makeSession([...via, ...command], settings);
    this.#speakers.push(session);
    this.defer(() => session.close());
    return session.connect();
  }

  /** Connects the official client to `mcpcage run FLAGS -- COMMAND`. */
  connect(flags, command, options) {
    return this.connectBare(this.caged(flags, command), options);
  }

  /** The folder in the store of the server `name`, or of the only server that has run. */
  serverFolder(name) {
    const servers = path.join(this.store, 'servers');
    const names = name ? [name] : fs.readdirSync(servers);
    assert.equal(names.length, 1, `name one of the servers: ${names}`);
    return path.join(servers, names[0]);
  }

  /** The events in a server's current log file. */
  log(name) {
    const file = path.join(this.serverFolder(name), 'log.jsonl');
    const wholeLines = fs.readFileSync(file, 'utf8').split('\n').slice(0, -1);
    return wholeLines.map((line) => JSON.parse(line));
  }

  /** Runs `cleanup` when the test ends, latest first. */
  defer(cleanup) {
    this.#cleanups.push(cleanup);
  }

  async dispose() {
    const failures = [];
    for (const cleanup of this.#cleanups.splice(0).reverse()) {
      try {
        await cleanup();
      } catch (error) {
        failures.push(error);
      }
    }
    const reports = this.#sanitizerReports();
    // A test may have made a folder that even its owner cannot enter.
    spawnSync('chmod', ['-R', 'u+rwX', this.root]);
    fs.rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
    assert.ok(reports.length === 0, `a sanitizer reported:\n${reports.join('\n')}`);
    if (failures.length > 0) throw failures[0];
  }

  #environment(changes) {
    const entries = Object.entries({ ...this.env, ...changes });
    return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  }

  #sanitizerReports() {
    const files = fs.readdirSync(this.path('.sanitizer'));
    return [
      ...files.map((name) => this.read(`.sanitizer/${name}`)),
      ...this.#speakers.map((speaker) => speaker.stderr),
    ].filter((text) => SANITIZER_REPORT.test(text));
  }
}
