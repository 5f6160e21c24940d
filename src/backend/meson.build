backend = declare_dependency(
  link_with: static_library(
    'backend',
    'backend.c',
    'bubblewrap.c',
    'bubblewrap_args.c',
    'devices.c',
    'fallback.c',
    'instructions.c',
    'keeper.c',
    'sandbox.c',
    'stage.c',
    dependencies: plan,
  ),
  dependencies: plan,
)
