store = declare_dependency(
  link_with: static_library(
    'store',
    'browser_folder.c',
    'log.c',
    'log_reader.c',
    'mountpoints.c',
    'runs.c',
    'runs_client.c',
    'runs_socket.c',
    'server_lock.c',
    'store.c',
    'tokens.c',
    'tool_pins.c',
    dependencies: [plan, libevent],
  ),
  dependencies: [plan, libevent],
)
