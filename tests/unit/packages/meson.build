test(
  'packages/leavings',
  executable('test_leavings', 'test_leavings.c', include_directories: '..', dependencies: [packages, cmocka]),
)
