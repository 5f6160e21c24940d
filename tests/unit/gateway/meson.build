test(
  'gateway/messages',
  executable('test_messages', 'test_messages.c', include_directories: '..', dependencies: [gateway, cmocka]),
)
test(
  'gateway/http',
  executable('test_http', 'test_http.c', include_directories: '..', dependencies: [gateway, cmocka]),
)

# Compiled so that it keeps up with the code. Its first lines say how to run it.
static_library('fuzz_messages', 'fuzz_messages.c', dependencies: gateway)
