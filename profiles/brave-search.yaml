version: 1
description: Brave's search API
packages: ["@brave/brave-search-mcp-server", "@modelcontextprotocol/server-brave-search"]
tested: false
arguments:
  - { from: [--brave-api-key-file, BRAVE_API_KEY_FILE], grant: read }
policy:
  env: [BRAVE_API_KEY]
  network: { allowedHosts: [api.search.brave.com], allowedPorts: [443] }
