supervisor = declare_dependency(
  link_with: static_library(
    'supervisor',
    'journal.c',
    'lifecycle.c',
    'relay.c',
    'relay_errors.c',
    'relay_input.c',
    'relay_output.c',
    'relay_port.c',
    'reporter.c',
    'shed.c',
    'signals.c',
    'start.c',
    'supervisor.c',
    dependencies: [backend, limits, mcp, net, store],
  ),
  dependencies: [backend, limits, mcp, net, store],
)
