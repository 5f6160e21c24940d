subdir('seccomp')

plan = declare_dependency(
  link_with: static_library(
    'plan',
    'resolve.c',
    'system.c',
    dependencies: policy,
  ),
  dependencies: [policy, seccomp_filters],
)
