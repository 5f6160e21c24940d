foreach name : ['endpoint', 'rewrite', 'subject', 'syntax']
  test(
    'clients/' + name,
    executable('test_' + name, 'test_' + name + '.c', include_directories: '..', dependencies: [clients, cmocka]),
    workdir: meson.project_source_root(),
  )
endforeach
