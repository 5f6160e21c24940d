// The official SDK's clients. They load on first use, since that takes a while.
const LOADERS = {
  v1: () => [
    import('@modelcontextprotocol/sdk/client/index.js'),
    import('@modelcontextprotocol/sdk/client/stdio.js'),
  ],
  v2: () => [import('@modelcontextprotocol/client'), import('@modelcontextprotocol/client/stdio')],
};

// Longer than mcpcage's own startup timeouts, so that it is their message that a failure shows.
const CONNECT_TIMEOUT_MS = 150_000;

export const SDK_VERSIONS = Object.keys(LOADERS);

/** A client and its transport, not yet connected. `stderr` collects the server's messages. */
export async function makeSession(argv, { sdk = 'v1', env, cwd, clientOptions } = {}) {
  const [{ Client }, { StdioClientTransport }] = await Promise.all(LOADERS[sdk]());
  const [command, ...args] = argv;
  const transport = new StdioClientTransport({ command, args, env, cwd, stderr: 'pipe' });
  const client = new Client({ name: 'mcpcage-tests', version: '1.0.0' }, clientOptions);
  const session = {
    client,
    transport,
    stderr: '',
    pid: null,
    async connect() {
      try {
        await client.connect(transport, { timeout: CONNECT_TIMEOUT_MS });
      } catch (error) {
        error.message += `\nstandard error: ${session.stderr}`;
        throw error;
      }
      session.pid = transport.pid;
      return session;
    },
    call: (name, toolArguments) => callTool(client, name, toolArguments),
    close: () => client.close(),
  };
  transport.stderr.setEncoding('utf8').on('data', (text) => (session.stderr += text));
  return session;
}

export function resultText(result) {
  return result.content.map((part) => part.text ?? '').join('');
}

/** Calls a tool. Gives its result, with `text` joined and `isError` always a boolean. */
export async function callTool(client, name, toolArguments = {}) {
  const result = await client.callTool({ name, arguments: toolArguments });
  return { ...result, text: resultText(result), isError: result.isError === true };
}
