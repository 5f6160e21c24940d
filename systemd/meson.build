# systemd looks in lib, whatever the system's folder for libraries is called.
configure_file(
  input: 'mcpcage.service.in',
  output: 'mcpcage.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: 'lib/systemd/system',
)
install_data('mcpcage.sysusers', rename: 'mcpcage.conf', install_dir: 'lib/sysusers.d')
