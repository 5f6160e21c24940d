version: 1
description: Tells and converts the time
packages: [mcp-server-time]
tested: mcp-server-time 0.6.2, from its source of 2026-07-29
policy:
  network: { mode: none }
