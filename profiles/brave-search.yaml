version: 1
description: Brave's search API
packages: ["@brave/brave-search-mcp-server", "@modelcontextprotocol/server-brave-search"]
tested: "@brave/brave-search-mcp-server 2.1.4 and @modelcontextprotocol/server-brave-search 0.6.2"
arguments:
  - { from: [--brave-api-key-file, BRAVE_API_KEY_FILE], grant: read }
policy:
  env: [BRAVE_API_KEY]
  network: { allowedHosts: [api.search.brave.com], allowedPorts: [443] }
