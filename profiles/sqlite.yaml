version: 1
description: Queries and changes one SQLite database
packages: [mcp-server-sqlite]
tested: false
arguments:
  - { from: --db-path, grant: write-folder } # SQLite makes its journal beside the database.
policy:
  network: { mode: none }
