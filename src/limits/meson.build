limits_dependencies = [
  policy,
  libevent,
  # Only the header: the library is loaded when a scope is needed.
  dependency('libsystemd').partial_dependency(compile_args: true, includes: true),
  cc.find_library('dl', required: false),
]

limits = declare_dependency(
  link_with: static_library(
    'limits',
    'cgroup/cgroups.c',
    'cgroup/delegation.c',
    'cgroup/folder.c',
    'cgroup/hierarchy.c',
    'cgroup/offer.c',
    'cgroup/scope.c',
    'cgroup/settings.c',
    'cgroup/strikes.c',
    'choice.c',
    'kernel_file.c',
    'limit.c',
    'limiter.c',
    'usage.c',
    'verdict.c',
    'watchdog/backstop.c',
    'watchdog/census.c',
    'watchdog/hidden_io.c',
    'watchdog/host_pids.c',
    'watchdog/memory_gauge.c',
    'watchdog/pace.c',
    'watchdog/shared_memory.c',
    'watchdog/spending.c',
    'watchdog/throttle.c',
    'watchdog/watchdog.c',
    dependencies: limits_dependencies,
  ),
  dependencies: limits_dependencies,
)
