version: 1
description: Records steps of reasoning in its memory
packages: ["@modelcontextprotocol/server-sequential-thinking", mcp-server-sequential-thinking]
tested: "@modelcontextprotocol/server-sequential-thinking 2026.8.31"
policy:
  network: { mode: none }
