version: 1
description: Fetches public web pages, but nothing on this machine or its private networks
packages: [mcp-server-fetch]
tested: mcp-server-fetch 2025.4.7
arguments:
  - { from: --proxy-url, grant: host }
policy:
  network: { allowedHosts: ["*"] }
