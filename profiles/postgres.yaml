version: 1
description: Queries the PostgreSQL database in its URL
packages: ["@modelcontextprotocol/server-postgres", mcp-server-postgres]
tested: "@modelcontextprotocol/server-postgres 0.6.2"
arguments:
  - { from: operands, grant: host }
policy:
  env: [PGPASSWORD]
  network: { mode: none } # Until the database's host is allowed.
