foreach name : ['config', 'env', 'host_rule', 'line', 'load', 'name', 'quantity', 'reference', 'runner']
  test(
    'policy/' + name,
    executable('test_' + name, 'test_' + name + '.c', include_directories: '..', dependencies: [policy, cmocka]),
    workdir: meson.project_source_root(),
  )
endforeach
