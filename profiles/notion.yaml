version: 1
description: Notion's API
packages: ["@notionhq/notion-mcp-server", notion-mcp-server]
tested: false
policy:
  env: [NOTION_TOKEN, OPENAPI_MCP_HEADERS]
  network: { allowedHosts: [api.notion.com], allowedPorts: [443] }
