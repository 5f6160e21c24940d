// Where the program under test, the fixtures and outside tools are.
import fs from 'node:fs';
import path from 'node:path';

export const ROOT = path.resolve(import.meta.dirname, '../../..');
export const MCPCAGE = path.resolve(process.env.MCPCAGE ?? path.join(ROOT, 'build/mcpcage'));
export const BUILD = path.dirname(MCPCAGE);
export const NODE = process.execPath;

/** The conda-forge environment that scripts/setup makes, or null. */
export const CONDA = realPathOrNull(path.join(ROOT, '.cache/conda'));

/** The PATH that tests hand out: this Node and the system, but nothing in the real home. */
const OTHER_TOOLS = process.env.MCPCAGE_TEST_TOOLS;
export const SYSTEM_PATH = [
  ...(OTHER_TOOLS ? [OTHER_TOOLS] : []),
  ...new Set([path.dirname(NODE), '/usr/local/bin', '/usr/bin', '/bin', '/usr/sbin', '/sbin']),
].join(':');

/** The variables that say which certificate authorities to trust, as far as they are set. */
export const CA_ENV = Object.fromEntries(
  ['NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE', 'SSL_CERT_DIR', 'REQUESTS_CA_BUNDLE', 'CURL_CA_BUNDLE']
    .filter((name) => process.env[name])
    .map((name) => [name, process.env[name]]),
);

function realPathOrNull(file) {
  return fs.existsSync(file) ? fs.realpathSync(file) : null;
}

function isProgram(file) {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

/** A program of the conda-forge environment, or null. */
export function condaTool(name) {
  const folders = [OTHER_TOOLS, CONDA && path.join(CONDA, 'bin')].filter(Boolean);
  return folders.map((folder) => path.join(folder, name)).find(isProgram) ?? null;
}

/** A program of the system, else of the conda-forge environment, else on the caller's PATH. */
export function tool(name) {
  const search = (list) =>
    list
      .split(':')
      .map((folder) => path.join(folder, name))
      .find(isProgram);
  return search(SYSTEM_PATH) ?? condaTool(name) ?? search(process.env.PATH ?? '') ?? null;
}

/** A compiled fixture from the build folder, or a script from tests/fixtures. */
export function fixture(name) {
  const file = [BUILD, ROOT]
    .map((top) => path.join(top, 'tests/fixtures', name))
    .find((candidate) => fs.existsSync(candidate));
  if (!file) throw new Error(`the fixture '${name}' is not built in ${BUILD}`);
  return file;
}

/** The command of an official server from node_modules: 'filesystem', 'everything' or 'memory'. */
export function officialServer(name) {
  return [NODE, path.join(ROOT, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`)];
}
