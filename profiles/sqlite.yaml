version: 1
description: Queries and changes one SQLite database
packages: [mcp-server-sqlite]
tested: mcp-server-sqlite 0.6.2, from its source of 2025-05-28
arguments:
  - { from: --db-path, grant: write-folder } # SQLite makes its journal beside the database.
policy:
  network: { mode: none }
