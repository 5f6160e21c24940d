test(
  'learn/config_edit',
  executable('test_config_edit', 'test_config_edit.c', include_directories: '..', dependencies: [learn, cmocka]),
)

# Compiled so that it keeps up with the code. Its first lines say how to run it.
static_library('fuzz_config_edit', 'fuzz_config_edit.c', dependencies: learn)
