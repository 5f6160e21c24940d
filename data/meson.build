# What is installed beside the programs. mcpcage prints the man pages and the schemas from its own
# tables; in a cross-build, Meson runs it through the cross file's exe_wrapper.
datadir = get_option('datadir')

foreach section : ['1', '5']
  custom_target(
    'mcpcage.' + section,
    input: 'man/mcpcage.@0@.in'.format(section),
    output: 'mcpcage.' + section,
    command: [mcpcage, '__manual', '@INPUT@'],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + section,
  )
endforeach

foreach kind : ['config', 'profile']
  custom_target(
    kind + '.schema.json',
    output: kind + '.schema.json',
    command: [mcpcage, 'schema', kind],
    capture: true,
    install: true,
    install_dir: own_folders['data'],
  )
endforeach

foreach shell, place : {
  'bash': ['bash-completion/completions', 'mcpcage'],
  'fish': ['fish/vendor_completions.d', 'mcpcage.fish'],
  'zsh': ['zsh/site-functions', '_mcpcage'],
}
  install_data('completions/mcpcage.' + shell, install_dir: datadir / place[0], rename: place[1])
endforeach

# Laid out as in the tree, so that the links between them hold.
docdir = datadir / 'doc/mcpcage'
install_data('../LICENSE', '../README.md', '../SECURITY.md', install_dir: docdir)
install_subdir('../docs', install_dir: docdir / 'docs', strip_directory: true)
install_subdir(
  '../examples',
  install_dir: docdir / 'examples',
  strip_directory: true,
  exclude_directories: ['__pycache__'],
)
