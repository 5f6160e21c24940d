foreach name : ['reply_filter', 'scanner', 'scanner_properties', 'session', 'tool_guard']
  test(
    'mcp/' + name,
    executable('test_' + name, 'test_' + name + '.c', include_directories: '..', dependencies: [mcp, cmocka]),
  )
endforeach
