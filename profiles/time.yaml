version: 1
description: Tells and converts the time
packages: [mcp-server-time]
tested: false
policy:
  network: { mode: none }
