version: 1
description: A server that drives a headless Chromium or Chrome
tested: "@playwright/mcp 0.0.86, on Debian's Chromium"
note: The browser has no display and none of your logins. It can reach localhost; add --allow-host rules to narrow that.
policy:
  env:
    # Chromium's own sandbox needs namespaces, which would open them to the whole server.
    PLAYWRIGHT_MCP_SANDBOX: "false"
    # It would save its snapshots in the client's folder, which it cannot see.
    PLAYWRIGHT_MCP_IGNORE_ROOTS: "true"
  filesystem:
    read:
      - /etc/fonts
      - /etc/chromium # Policies, and what the launchers of Debian and Fedora need.
      - /etc/chromium.d
      - /etc/opt/chrome
      - /opt/google/chrome
      - /opt/microsoft/msedge
      - ~/.cache/ms-playwright
      - ~/.cache/puppeteer
    tmpSize: 1G # Shared memory for each page lives in /tmp or /dev/shm.
  limits: { cpus: 2, memory: 2G, pids: 1024, openFiles: 4096, ioRead: 200M, ioWrite: 50M }
