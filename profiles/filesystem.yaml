version: 1
description: Reads and writes the folders that it is given
packages: ["@modelcontextprotocol/server-filesystem", mcp-server-filesystem]
tested: "@modelcontextprotocol/server-filesystem 2026.8.31"
note: Folders that the client offers as roots are not granted; add --write for them.
arguments:
  - { from: operands, grant: write }
policy:
  network: { mode: none }
