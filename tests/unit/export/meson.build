foreach name : ['coverage', 'secrecy', 'text']
  test(
    'export/' + name,
    executable('test_' + name, 'test_' + name + '.c', include_directories: '..', dependencies: [export, cmocka]),
    workdir: meson.project_source_root(),
  )
endforeach
