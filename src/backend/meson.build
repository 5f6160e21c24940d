backend = declare_dependency(
  link_with: static_library(
    'backend',
    'backend.c',
    'bubblewrap.c',
    'bubblewrap_args.c',
    'devices.c',
    'fallback.c',
    'fuse_connection.c',
    'fuse_mounts.c',
    'instructions.c',
    'keeper.c',
    'mounter.c',
    'sandbox.c',
    'stage.c',
    dependencies: plan,
  ),
  dependencies: plan,
)
