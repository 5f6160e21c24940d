version: 1
description: GitLab's API
packages: ["@modelcontextprotocol/server-gitlab", mcp-server-gitlab]
tested: "@modelcontextprotocol/server-gitlab 2025.4.25"
arguments:
  - { from: GITLAB_API_URL, grant: host }
policy:
  env: [GITLAB_PERSONAL_ACCESS_TOKEN]
  network: { allowedHosts: [gitlab.com], allowedPorts: [443] }
