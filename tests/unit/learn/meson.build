test(
  'learn/config_edit',
  executable('test_config_edit', 'test_config_edit.c', include_directories: '..', dependencies: [learn, cmocka]),
)
