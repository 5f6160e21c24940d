fuzz_targets = {
  'clients': clients,
  'config': learn,
  'config_edit': learn,
  'files': packages,
  'gateway': gateway,
  'messages': mcp,
  'wire': [net, cc.find_library('resolv')],
  'words': clients,
}

fuzz_shared = static_library('fuzz_shared', 'fuzz.c', dependencies: base)
fuzz_replay = static_library('fuzz_replay', 'replay.c', include_directories: '../unit', dependencies: [base, cmocka])

foreach name, layers : fuzz_targets
  checks = static_library(name + '_checks', name + '.c', include_directories: '../unit', dependencies: layers)
  replay = executable('replay_' + name, link_whole: [fuzz_replay, fuzz_shared, checks], dependencies: layers)
  test('fuzz/' + name, replay, args: files(name + '.seeds'), workdir: meson.project_source_root())

  # scripts/fuzz builds with this flag.
  if '-fsanitize=fuzzer-no-link' in get_option('c_args')
    executable('fuzz_' + name, link_whole: [fuzz_shared, checks], link_args: '-fsanitize=fuzzer', dependencies: layers)
  endif
endforeach
