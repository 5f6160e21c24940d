# A library of its own: in the folder above, <seccomp.h> would find our header of that name.
# Only libseccomp's header is used here. The library is loaded when it is needed.
seccomp_needs = [
  policy,
  libseccomp.partial_dependency(compile_args: true, includes: true),
  cc.find_library('dl', required: false),
]
seccomp_rules = static_library(
  'seccomp_rules',
  'calls.c',
  'guards.c',
  'library.c',
  'rules.c',
  dependencies: seccomp_needs,
)

seccomp_compiled = custom_target(
  'seccomp_compiled.h',
  output: 'seccomp_compiled.h',
  command: executable('generate', 'generate.c', link_with: seccomp_rules, dependencies: seccomp_needs),
  capture: true,
)

seccomp_filters = declare_dependency(
  link_with: static_library(
    'seccomp_filters',
    'filter.c',
    'flatten.c',
    'oci.c',
    'profile.c',
    seccomp_compiled,
    link_with: seccomp_rules,
    dependencies: seccomp_needs,
  ),
)
