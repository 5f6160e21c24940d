version: 1
description: Records steps of reasoning in its memory
packages: ["@modelcontextprotocol/server-sequential-thinking", mcp-server-sequential-thinking]
tested: false
policy:
  network: { mode: none }
