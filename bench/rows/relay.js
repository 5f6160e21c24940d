// Large messages, which `cat` echoes, so that mcpcage scans each once in either direction.
import {
  CAT,
  commandLines,
  interleave,
  MAIN,
  mapValues,
  ratios,
  Server,
  timed,
  withServers,
} from '../lib/index.js';

const ROW = { name: 'a file', size: 12345, tags: [true, null] };
const rows = (bytes) => Array(Math.round(bytes / (JSON.stringify(ROW).length + 1))).fill(ROW);

function lineOf(data) {
  const message = { jsonrpc: '2.0', method: 'notifications/message', params: { data } };
  return Buffer.from(`${JSON.stringify(message)}\n`);
}

/** Gives {shape: {contender: [ms]}}. */
async function timeEchoes(servers, messages, rounds) {
  const ms = mapValues(messages, () => mapValues(servers, () => []));
  const echoAll = (server, name) => async () => {
    for (const [shape, line] of Object.entries(messages)) {
      ms[shape][name].push(await timed(() => server.echo(line)));
    }
  };
  await interleave(mapValues(servers, echoAll), { rounds });
  return mapValues(ms, (times) => mapValues(times, ([, ...afterWarmUp]) => afterWarmUp));
}

export default async function relay({ world, results, rounds }) {
  const large = {
    'one string': lineOf('x'.repeat(20e6)),
    'JSON in a string': lineOf(JSON.stringify(rows(17e6))),
    'small objects': lineOf(rows(20e6)),
  };
  const ms = await withServers(
    world,
    commandLines(world, [...MAIN, CAT], ['/bin/cat'], { flags: ['--cpus', 'unlimited'] }),
    (servers) => timeEchoes(servers, { ...large, tenth: lineOf(rows(2e6)) }, rounds(21)),
    (...args) => new Server(...args),
  );

  for (const [shape, line] of Object.entries(large)) {
    const rates = mapValues(ms[shape], (times) => times.map((each) => line.length / 1000 / each));
    results.figure(`relay of ${shape}`, `Relay of 20 MB: ${shape}`, 'MB/s', rates);
    results.target(`Relay of ${shape}`, rates.mcpcage, 'MB/s', { atLeast: 500 });
  }
  const growth = mapValues(ms.tenth, (tenth, name) => ratios(ms['small objects'][name], tenth));
  results.figure('size', 'Time for 20 MB of small objects, against 2 MB', '×', growth);
  results.target('Ten times the message size', growth.mcpcage, '×', { atMost: 10 });
}
