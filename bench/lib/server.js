// A running server, asked one thing at a time, and the processes that a sandbox keeps around it.
import fs from 'node:fs';

import { commandLine, fixture, procFile, within } from '../../tests/e2e/lib/index.js';

export const BENCH_SERVER = fixture('bench_server');

function threadFiles(pid, name) {
  const folder = `/proc/${pid}/task`;
  const ids = fs.existsSync(folder) ? fs.readdirSync(folder) : [];
  return ids.map((id) => procFile(pid, `task/${id}/${name}`));
}

/** Unlike processTree, this does not read all of /proc, which counts with a hundred servers. */
function treeOf(pid) {
  const children = threadFiles(pid, 'children').join(' ').match(/\d+/g) ?? [];
  return [pid, ...children.flatMap(treeOf)];
}

export class Server {
  #child;
  #lastId = 0;
  #waiting;
  #ending;
  #received = 0;

  constructor(world, command) {
    this.#child = world.spawnBare(command, { collect: false });
    this.#child.process.stdout.on('data', (piece) => {
      this.#received += piece.length;
      if (piece.at(-1) === 0x0a) this.#waiting?.resolve(piece);
    });
    this.#child.process.on('close', () => {
      this.#ending = new Error(`${command[0]} ended: ${this.#child.stderr}`);
      this.#waiting?.reject(this.#ending);
    });
  }

  /** Starts one, and waits until it answers. */
  static async start(world, command) {
    const server = new Server(world, command);
    await within(`a first reply from ${command[0]}`, server.ask('ping'), 300_000);
    return server;
  }

  /** Writes a line, and gives the last piece of the line that comes back. */
  exchange(line) {
    return new Promise((resolve, reject) => {
      if (this.#ending) throw this.#ending;
      this.#waiting = { resolve, reject };
      this.#child.write(line);
    });
  }

  /** An exchange with `cat`. Were the line cut short or refused, it would seem to go fast. */
  async echo(line) {
    this.#received = 0;
    await this.exchange(line);
    if (this.#received !== line.length) {
      throw new Error(`${this.#received} of ${line.length} bytes came back: ${this.#child.stderr}`);
    }
  }

  /** The result of a request, whose reply must be short. */
  async ask(method, params) {
    const request = { jsonrpc: '2.0', id: ++this.#lastId, method, params };
    const reply = await this.exchange(`${JSON.stringify(request)}\n`);
    const { result } = JSON.parse(reply);
    if (!result) throw new Error(`no result: ${reply}`);
    return result;
  }

  /** The processes in its tree, but for BENCH_SERVER itself. */
  sandboxProcesses() {
    const tree = treeOf(this.#child.pid);
    const others = tree.filter((pid) => commandLine(pid)[0] !== BENCH_SERVER);
    if (others.length === tree.length) {
      throw new Error('the server is not in its tree: it has ended, or /proc lists no children');
    }
    return others;
  }

  async stop() {
    this.#waiting = undefined;
    this.#child.closeInput();
    await this.#child.wait();
  }
}

/** Gives `body` a running server for each of {name: command line}, and stops them after it. */
export async function withServers(world, lines, body, start = Server.start) {
  const servers = {};
  for (const [name, line] of Object.entries(lines)) servers[name] = await start(world, line);
  const result = await body(servers);
  await Promise.all(Object.values(servers).map((server) => server.stop()));
  return result;
}

const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

/** The proportional set size of processes, in MB. NaN if one of them keeps it private. */
export function pssOf(pids) {
  const kibibytes = (pid) => Number(/^Pss:\s+(\d+)/m.exec(procFile(pid, 'smaps_rollup'))?.[1]);
  return (sum(pids.map(kibibytes)) * 1024) / 1e6;
}

/** The nanoseconds that all threads of these processes have run. */
export function cpuTimeOf(pids) {
  const threads = pids.flatMap((pid) => threadFiles(pid, 'schedstat'));
  return sum(threads.map((text) => Number.parseInt(text, 10)));
}
