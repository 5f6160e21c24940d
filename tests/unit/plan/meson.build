foreach name : ['remedy', 'resolve_properties', 'seccomp', 'seccomp_oci', 'seccomp_processor']
  test(
    'plan/' + name,
    executable('test_' + name, 'test_' + name + '.c', include_directories: '..', dependencies: [plan, cmocka]),
    timeout: 120,
  )
endforeach

test(
  'plan/paths',
  executable('test_paths', 'test_paths.c', include_directories: '..', dependencies: [plan, cmocka]),
  timeout: 300, # It makes 20,000 folders.
)

made_up_home = static_library('made_up_home', 'made_up_home.c', include_directories: '..', dependencies: [plan, cmocka])
foreach name : ['program_installs', 'program_scripts', 'program_shims', 'program_steering']
  test(
    'plan/' + name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      include_directories: '..',
      link_with: made_up_home,
      dependencies: [plan, cmocka],
    ),
  )
endforeach
