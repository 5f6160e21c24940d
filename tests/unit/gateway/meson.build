test(
  'gateway/messages',
  executable('test_messages', 'test_messages.c', include_directories: '..', dependencies: [gateway, cmocka]),
)
test(
  'gateway/http',
  executable('test_http', 'test_http.c', include_directories: '..', dependencies: [gateway, cmocka]),
)
