subdir('seccomp')
subdir('program')

# mcpcage finds its other files from where it lies, so that an installed tree can be moved.
from_bin = {}
foreach name, folder : own_folders
  target = get_option('prefix') / folder
  shared = '/'
  up = '.'
  foreach part : (get_option('prefix') / get_option('bindir')).split('/')
    if part in ['', '.']
      continue
    elif up == '.' and target.startswith(shared + part + '/')
      shared += part + '/'
    else
      up = up == '.' ? '..' : up / '..'
    endif
  endforeach
  from_bin += {name: up / ('^' + target).replace('^' + shared, '')}
endforeach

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
    'in_place.c',
    'layout.c',
    'locks.c',
    'mounts.c',
    'oauth.c',
    'own_files.c',
    'packages.c',
    'plan.c',
    'platform.c',
    'remedy.c',
    'reach.c',
    'resolve.c',
    'sensitive.c',
    'sensitive_search.c',
    'system.c',
    'tools.c',
    'unsafe.c',
    'walls.c',
    c_args: [
      '-DMCPCAGE_LIBEXEC_FROM_BIN="@0@"'.format(from_bin['programs']),
      '-DMCPCAGE_DATA_FROM_BIN="@0@"'.format(from_bin['data']),
    ],
    dependencies: policy,
  ),
  dependencies: [policy, seccomp_filters],
)
