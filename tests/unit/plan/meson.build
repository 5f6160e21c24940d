foreach name : ['seccomp']
  test(
    'plan/' + name,
    executable('test_' + name, 'test_' + name + '.c', include_directories: '..', dependencies: [plan, cmocka]),
    timeout: 120,
  )
endforeach

test(
  'plan/paths',
  executable('test_paths', 'test_paths.c', include_directories: '..', dependencies: [plan, cmocka]),
)
