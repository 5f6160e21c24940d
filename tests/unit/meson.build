foreach layer : ['base', 'policy', 'plan', 'store', 'mcp', 'net', 'limits', 'backend', 'supervisor', 'clients', 'export', 'gateway']
  subdir(layer)
endforeach
