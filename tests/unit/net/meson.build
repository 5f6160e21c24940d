foreach name : ['dial', 'dns', 'inspect', 'link', 'proxy', 'rules']
  test(
    'net/' + name,
    executable('test_' + name, 'test_' + name + '.c', include_directories: '..', dependencies: [net, cmocka]),
  )
endforeach
