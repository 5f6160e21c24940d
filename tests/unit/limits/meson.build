foreach name : ['census', 'choice', 'folder', 'hierarchy', 'memory_gauge', 'spending', 'throttle', 'verdict']
  test(
    'limits/' + name,
    executable('test_' + name, 'test_' + name + '.c', include_directories: '..', dependencies: [limits, cmocka]),
  )
endforeach
