foreach layer : ['base', 'policy', 'plan', 'store', 'mcp', 'net', 'limits', 'backend', 'supervisor', 'packages', 'clients', 'export', 'gateway', 'learn']
  subdir(layer)
endforeach
