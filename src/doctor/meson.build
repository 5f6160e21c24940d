doctor = declare_dependency(
  link_with: static_library(
    'doctor',
    'attempt.c',
    'canary.c',
    'canary_files.c',
    'check_back_ends.c',
    'check_cgroups.c',
    'check_kernel.c',
    'check_namespaces.c',
    'check_programs.c',
    'check_store.c',
    'checkup.c',
    'doctor.c',
    'rows.c',
    'scratch.c',
    'selftest.c',
    'survival.c',
    'trial.c',
    'wishes.c',
    dependencies: [limits, store],
  ),
  dependencies: [limits, store],
)

probe_sources = files('probe/hogs.c', 'probe/main.c', 'probe/privileges.c', 'probe/reach.c')
