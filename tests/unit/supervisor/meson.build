test(
  'supervisor/reporter',
  executable('test_reporter', 'test_reporter.c', include_directories: '..', dependencies: [supervisor, cmocka]),
)
