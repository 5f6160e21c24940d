version: 1
description: Playwright's browser automation
extends: browser
packages: ["@playwright/mcp", playwright-mcp]
tested: "@playwright/mcp 0.0.86, on Debian's Chromium"
note: The browser has no display and none of your logins. It can reach localhost; add --allow-host rules to narrow that.
arguments:
  - { from: [--output-dir, PLAYWRIGHT_MCP_OUTPUT_DIR], grant: write }
  - { from: [--user-data-dir, PLAYWRIGHT_MCP_USER_DATA_DIR], grant: write }
  - { from: [--executable-path, PLAYWRIGHT_MCP_EXECUTABLE_PATH], grant: read-folder }
  - { from: [--config, --storage-state, --secrets, --init-script, --init-page], grant: read }
  - { from: [PLAYWRIGHT_MCP_CONFIG, PLAYWRIGHT_MCP_STORAGE_STATE], grant: read }
