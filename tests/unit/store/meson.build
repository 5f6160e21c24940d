foreach name : ['log', 'runs']
  test(
    'store/' + name,
    executable('test_' + name, 'test_' + name + '.c', include_directories: '..', dependencies: [store, cmocka]),
  )
endforeach
