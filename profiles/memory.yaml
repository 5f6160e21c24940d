version: 1
description: Keeps a knowledge graph in one file
packages: ["@modelcontextprotocol/server-memory", mcp-server-memory]
tested: "@modelcontextprotocol/server-memory 2026.8.31"
note: Without MEMORY_FILE_PATH it starts a new graph, in its workspace. The old one stays in the package's folder, as dist/memory.jsonl.
arguments:
  - { from: MEMORY_FILE_PATH, grant: write-folder } # It saves by renaming a new file.
policy:
  env: { MEMORY_FILE_PATH: /workspace/memory.jsonl } # Its own default is in its read-only package.
  network: { mode: none }
