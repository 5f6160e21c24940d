foreach layer : ['base', 'policy', 'plan', 'store', 'mcp', 'net', 'limits', 'backend', 'supervisor']
  subdir(layer)
endforeach
