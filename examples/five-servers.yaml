# Five servers of one team behind one gateway: mcpcage serve --config five-servers.yaml
#
# Each is given what its job needs, so that whoever takes over one gains nothing of the other four.
# DB_PASS and CI_TOKEN come from the gateway's environment.
version: 1

defaults:
  network: {mode: none}
  filesystem: {tmpSize: 50M}
  limits: {pids: 100}

servers:
  # Handles what strangers upload, and so is the likeliest to fall.
  files:
    command: npx
    args: [-y, "@modelcontextprotocol/server-filesystem", /srv/uploads]
    filesystem:
      write: [/srv/uploads]
    limits: {cpus: 0.5, memory: 256M}
    tools: {deny: [move_file], pin: true}

  # Reads the source code, and has no way to send it anywhere.
  code-search:
    command: node
    args: [/opt/mcp/code-search/index.js]
    filesystem:
      read:
        - {source: /srv/repos, target: /repos}
    limits: {cpus: 2, ioRead: 200M}

  # Reaches one port of one machine on the private network.
  database:
    command: node
    args: [/opt/mcp/database/index.js]
    env:
      DATABASE_URL: postgresql://reader:${DB_PASS}@db.internal:5432/app
    network:
      allowedHosts: ["db.internal:5432"]
      denyLocal: false
    limits: {cpus: 1}

  # Holds the token of the build system, whose jobs take a while.
  deploy:
    command: node
    args: [/opt/mcp/deploy/index.js]
    env: [CI_TOKEN]
    network:
      allowedHosts: [ci.example.com]
      allowedPorts: [443, 8080]
    timeouts: {request: 20m}

  # Logs in through a browser. It publishes a port, and so has one session at a time.
  monitoring:
    command: npx
    args: [-y, mcp-remote, "https://metrics.example.com/mcp", "3334"]
    requiresOAuth: true
    network:
      allowedHosts: ["*.example.com"]
      publish: [3334]
