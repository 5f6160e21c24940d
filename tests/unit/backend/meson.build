test(
  'backend/temp_folders',
  executable('test_temp_folders', 'test_temp_folders.c', include_directories: '..', dependencies: [backend, cmocka]),
)
