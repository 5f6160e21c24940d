mcp = declare_dependency(
  link_with: static_library(
    'mcp',
    'expiry.c',
    'reply_filter.c',
    'requests.c',
    'rpc_error.c',
    'scalar.c',
    'scanner.c',
    'session.c',
    'spool.c',
    'token.c',
    dependencies: [base, libevent],
  ),
  dependencies: [base, libevent],
)
