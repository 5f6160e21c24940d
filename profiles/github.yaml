version: 1
description: GitHub's API
packages: ["@modelcontextprotocol/server-github", mcp-server-github, github-mcp-server]
tested: "@modelcontextprotocol/server-github 2025.4.8"
note: Job logs and artifacts come from other hosts; the denial names them.
arguments:
  - { from: [--gh-host, GITHUB_HOST], grant: host }
policy:
  env: [GITHUB_PERSONAL_ACCESS_TOKEN]
  network:
    allowedHosts: [api.github.com, raw.githubusercontent.com, uploads.github.com]
    allowedPorts: [443]
