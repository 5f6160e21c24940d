foreach name : ['reply_filter', 'scanner', 'session', 'tool_guard']
  test(
    'mcp/' + name,
    executable('test_' + name, 'test_' + name + '.c', include_directories: '..', dependencies: [mcp, cmocka]),
  )
endforeach

# Compiled so that it keeps up with the code. Its first lines say how to run it.
static_library('fuzz_stream', 'fuzz_stream.c', dependencies: mcp)
