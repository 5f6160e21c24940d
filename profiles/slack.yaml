version: 1
description: Slack's API
packages: ["@modelcontextprotocol/server-slack", mcp-server-slack]
tested: "@modelcontextprotocol/server-slack 2025.4.25"
policy:
  env: [SLACK_BOT_TOKEN, SLACK_TEAM_ID, SLACK_CHANNEL_IDS]
  network: { allowedHosts: [slack.com], allowedPorts: [443] }
