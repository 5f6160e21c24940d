foreach name : ['endpoint', 'rewrite', 'subject', 'syntax']
  test(
    'clients/' + name,
    executable('test_' + name, 'test_' + name + '.c', include_directories: '..', dependencies: [clients, cmocka]),
    workdir: meson.project_source_root(),
  )
endforeach

# Compiled so that it keeps up with the code. Its first lines say how to run it.
static_library('fuzz_client_file', 'fuzz_client_file.c', dependencies: clients)
