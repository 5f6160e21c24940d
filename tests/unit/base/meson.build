foreach name : ['path', 'text']
  test(
    'base/' + name,
    executable('test_' + name, 'test_' + name + '.c', include_directories: '..', dependencies: [base, cmocka]),
  )
endforeach
