version: 1
description: Notion's API
packages: ["@notionhq/notion-mcp-server", notion-mcp-server]
tested: "@notionhq/notion-mcp-server 2.5.2"
policy:
  env: [NOTION_TOKEN, OPENAPI_MCP_HEADERS]
  network: { allowedHosts: [api.notion.com], allowedPorts: [443] }
