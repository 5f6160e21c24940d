version: 1
description: Tavily's search API
packages: [tavily-mcp]
tested: false
policy:
  env: [TAVILY_API_KEY]
  network: { allowedHosts: [api.tavily.com], allowedPorts: [443] }
