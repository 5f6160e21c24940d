supervisor = declare_dependency(
  link_with: static_library(
    'supervisor',
    'relay.c',
    'relay_errors.c',
    'relay_input.c',
    'relay_output.c',
    'relay_port.c',
    'reporter.c',
    dependencies: [mcp, store],
  ),
  dependencies: [mcp, store],
)
