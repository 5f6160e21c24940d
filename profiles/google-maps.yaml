version: 1
description: The API of Google Maps
packages: ["@modelcontextprotocol/server-google-maps", mcp-server-google-maps]
tested: "@modelcontextprotocol/server-google-maps 0.6.2"
policy:
  env: [GOOGLE_MAPS_API_KEY]
  network: { allowedHosts: [maps.googleapis.com], allowedPorts: [443] }
