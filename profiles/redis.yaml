version: 1
description: Reads and writes the Redis server in its URL
packages: ["@modelcontextprotocol/server-redis", mcp-server-redis]
tested: "@modelcontextprotocol/server-redis 2025.4.25"
arguments:
  - { from: operands, grant: host, default: "redis://localhost:6379" }
policy:
  network: { mode: none } # Until the database's host is allowed.
