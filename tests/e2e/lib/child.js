import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import os from 'node:os';

import { waitFor, within } from './wait.js';

/** A running process, with its output collected. `process` is Node's own object for it. */
export class Child {
  stderr = '';
  #chunks = [];
  #unread = [];
  #closed;
  #isClosed = false;

  /** Takes the options of spawn(). With `collect: false`, read `process.stdout` yourself. */
  constructor(argv, { collect = true, ...options } = {}) {
    this.argv = argv;
    this.process = spawn(argv[0], argv.slice(1), options);
    this.pid = this.process.pid;
    // A process may end without reading its input.
    this.process.stdin?.on('error', () => {});
    this.process.stderr?.setEncoding('utf8').on('data', (text) => (this.stderr += text));
    if (collect) {
      this.process.stdout?.on('data', (chunk) => {
        this.#chunks.push(chunk);
        this.#unread.push(chunk);
      });
    }
    this.#closed = new Promise((resolve) => {
      this.process.on('error', (error) => (this.stderr += `${error.message}\n`));
      this.process.on('close', (status, signal) => {
        this.#isClosed = true;
        resolve({ status, signal });
      });
    });
  }

  /** All of standard output so far. */
  get bytes() {
    return Buffer.concat(this.#chunks);
  }

  get stdout() {
    return this.bytes.toString();
  }

  write(data) {
    this.process.stdin.write(data);
  }

  /** Writes one JSON-RPC message, or a batch. */
  send(message) {
    const complete = (each) => ({ jsonrpc: '2.0', ...each });
    const value = Array.isArray(message) ? message.map(complete) : complete(message);
    this.write(`${JSON.stringify(value)}\n`);
  }

  closeInput(data) {
    this.process.stdin?.end(data);
  }

  kill(signal = 'SIGKILL') {
    this.process.kill(signal);
  }

  /** The next line of standard output, without its newline. */
  async readLine(timeoutMs) {
    const hasLine = () => this.#unread.some((chunk) => chunk.includes('\n'));
    await this.#waitForOutput('a line', hasLine, timeoutMs);
    const unread = Buffer.concat(this.#unread);
    const end = unread.indexOf('\n');
    this.#unread = [unread.subarray(end + 1)];
    return unread.toString('utf8', 0, end);
  }

  /** The next line of standard output, as JSON. */
  async receive(timeoutMs) {
    return JSON.parse(await this.readLine(timeoutMs));
  }

  async waitForStderr(pattern, timeoutMs) {
    await this.#waitForOutput(`${pattern}`, () => pattern.test(this.stderr), timeoutMs);
  }

  /** Waits for the exit and the end of output. `code` is as a shell shows it: 128+N for signal N. */
  async wait(timeoutMs) {
    const what = () => `the end of ${this.#describe()}`;
    const { status, signal } = await within(what, this.#closed, timeoutMs);
    const code = status ?? 128 + os.constants.signals[signal];
    return { code, status, signal, stdout: this.stdout, bytes: this.bytes, stderr: this.stderr };
  }

  /** Kills the process if it still runs, and lets go of pipes that its descendants may hold. */
  async dispose() {
    this.kill();
    await within('output to end', this.#closed, 2000).catch(() => {});
    for (const stream of this.process.stdio) stream?.destroy();
  }

  async #waitForOutput(what, check, timeoutMs) {
    const describe = () => `${what} from ${this.#describe()}`;
    await waitFor(describe, () => check() || this.#isClosed, timeoutMs);
    assert.ok(check(), `the process ended before ${describe()}`);
  }

  #describe() {
    return `${this.argv.join(' ').slice(0, 500)}\nstandard error: ${this.stderr.slice(-4000)}`;
  }
}

/** Checks the exit code of a finished process, showing its messages if that is wrong. */
export function assertExit(result, code = 0) {
  assert.equal(result.code, code, `exit code ${result.code}, not ${code}\n${result.stderr}`);
  return result;
}
