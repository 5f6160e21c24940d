cli_sources = files(
  'arguments.c',
  'check.c',
  'explain.c',
  'explain_text.c',
  'help.c',
  'logs.c',
  'main.c',
  'output.c',
  'ps.c',
  'run.c',
  'stop.c',
  'store_view.c',
)
