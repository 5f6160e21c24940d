subdir('seccomp')
subdir('program')

plan = declare_dependency(
  link_with: static_library(
    'plan',
    program_sources,
    'command.c',
    'configs.c',
    'container.c',
    'cover.c',
    'environment.c',
    'etc.c',
    'gaps.c',
    'fuse.c',
    'grants.c',
    'guards.c',
    'identity.c',
    'layout.c',
    'mounts.c',
    'oauth.c',
    'own_files.c',
    'plan.c',
    'platform.c',
    'remedy.c',
    'resolve.c',
    'sensitive.c',
    'system.c',
    'tools.c',
    'unsafe.c',
    'walls.c',
    c_args: [
      '-DMCPCAGE_LIBEXEC_FROM_BIN="../@0@/mcpcage"'.format(get_option('libexecdir')),
      '-DMCPCAGE_DATA_FROM_BIN="../@0@/mcpcage"'.format(get_option('datadir')),
    ],
    dependencies: policy,
  ),
  dependencies: [policy, seccomp_filters],
)
