foreach name : ['diff', 'open', 'path', 'steward', 'text', 'user_file']
  test(
    'base/' + name,
    executable('test_' + name, 'test_' + name + '.c', include_directories: '..', dependencies: [base, cmocka]),
  )
endforeach
