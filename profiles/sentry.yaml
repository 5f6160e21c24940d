version: 1
description: Issues from Sentry's API
packages: [mcp-server-sentry]
tested: mcp-server-sentry 0.6.2, from its source of 2025-05-28
policy:
  env: [SENTRY_TOKEN]
  network: { allowedHosts: [sentry.io], allowedPorts: [443] }
