# The part that needs only the C library, which mcpcage-init links statically.
base_libc_sources = files(
  'alloc.c',
  'clock.c',
  'error.c',
  'fdpass.c',
  'file.c',
  'mount.c',
  'path.c',
  'path_calls.c',
  'process.c',
  'process_memory.c',
  'process_tree.c',
  'strlist.c',
  'text.c',
)

base = declare_dependency(
  link_with: static_library(
    'base',
    base_libc_sources,
    'capabilities.c',
    'confine_calls.c',
    'confine_files.c',
    'diff.c',
    'json.c',
    'notice.c',
    'path_record.c',
    'remove.c',
    'steward.c',
    'terminal.c',
    'units.c',
    'user_file.c',
    include_directories: source_root,
    dependencies: jansson,
  ),
  include_directories: source_root,
  dependencies: jansson,
)
