foreach name : ['dns', 'inspect', 'link', 'proxy', 'rules']
  test(
    'net/' + name,
    executable('test_' + name, 'test_' + name + '.c', include_directories: '..', dependencies: [net, cmocka]),
  )
endforeach

# Compiled so that it keeps up with the code. Its first lines say how to run it.
static_library('fuzz_wire', 'fuzz_wire.c', dependencies: net)
