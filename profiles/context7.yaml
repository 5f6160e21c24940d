version: 1
description: Library documentation from Context7
packages: ["@upstash/context7-mcp", context7-mcp]
tested: "@upstash/context7-mcp 4.7.1"
arguments:
  - { from: CONTEXT7_API_URL, grant: host }
policy:
  env: [CONTEXT7_API_KEY]
  network: { allowedHosts: [context7.com], allowedPorts: [443] }
