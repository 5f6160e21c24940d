foreach layer : ['base', 'policy', 'plan', 'store', 'mcp', 'net', 'limits', 'backend', 'supervisor', 'export', 'gateway']
  subdir(layer)
endforeach
