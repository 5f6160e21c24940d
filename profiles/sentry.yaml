version: 1
description: Issues from Sentry's API
packages: [mcp-server-sentry]
tested: false
policy:
  env: [SENTRY_TOKEN]
  network: { allowedHosts: [sentry.io], allowedPorts: [443] }
