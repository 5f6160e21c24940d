foreach name : ['census', 'cgroups', 'choice', 'folder', 'hierarchy', 'memory_gauge', 'spending', 'stillness', 'throttle', 'verdict']
  test(
    'limits/' + name,
    executable('test_' + name, 'test_' + name + '.c', include_directories: '..', dependencies: [limits, cmocka, dependency('threads')]),
  )
endforeach
