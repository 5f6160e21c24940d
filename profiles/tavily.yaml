version: 1
description: Tavily's search API
packages: [tavily-mcp]
tested: "tavily-mcp 0.2.22"
policy:
  env: [TAVILY_API_KEY]
  network: { allowedHosts: [api.tavily.com], allowedPorts: [443] }
