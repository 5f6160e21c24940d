subdir('seccomp')
subdir('program')

plan = declare_dependency(
  link_with: static_library(
    'plan',
    program_sources,
    'resolve.c',
    'system.c',
    dependencies: policy,
  ),
  dependencies: [policy, seccomp_filters],
)
