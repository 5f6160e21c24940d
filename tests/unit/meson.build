foreach layer : ['base', 'policy', 'plan', 'store', 'mcp', 'net', 'limits', 'backend']
  subdir(layer)
endforeach
