project(
  'mcpcage',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.61',
  default_options: [
    'c_std=gnu17',
    'buildtype=debugoptimized',
    'warning_level=2',
    'werror=true',
    'b_pie=true',
  ],
)

cc = meson.get_compiler('c')
sanitized = get_option('b_sanitize') != 'none'

add_project_arguments(
  '-D_GNU_SOURCE',
  cc.get_supported_arguments(
    '-Wformat=2',
    '-Wimplicit-fallthrough',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
    '-fno-delete-null-pointer-checks',
    '-fno-strict-aliasing',
    '-fno-strict-overflow',
    '-fstack-clash-protection',
    '-fstack-protector-strong',
    '-fzero-call-used-regs=used-gpr',
    host_machine.cpu_family() == 'aarch64' ? '-mbranch-protection=standard' : '-fcf-protection=full',
  ),
  language: 'c',
)
# With this flag, GCC 12 clears a struct's padding at the wrong offset if the padding follows a long
# array, and so overwrites data (GCC bug 115527). It is used only where it is seen to work.
zeroing = '-ftrivial-auto-var-init=zero'
zeroing_probe = '''
  struct list { union { char bytes[16]; int words[4]; } items[16]; long count; };
  struct padded { struct list list; short before_padding; int after_padding; };
  int main(void) {
    struct list list = {.items[0].bytes[10] = 1};
    struct padded padded = {list, 1, 2};
    return ((volatile char *)&padded)[10] != 1;
  }'''
if cc.has_argument(zeroing) and meson.can_run_host_binaries()
  if cc.run(zeroing_probe, args: zeroing, name: zeroing + ' is sound').returncode() == 0
    add_project_arguments(zeroing, language: 'c')
  endif
endif
# Fortified calls need the optimiser, and hide their arguments from the sanitizers.
if get_option('optimization') != '0' and not sanitized
  add_project_arguments('-U_FORTIFY_SOURCE', '-D_FORTIFY_SOURCE=3', language: 'c')
endif
add_project_link_arguments(
  cc.get_supported_link_arguments('-Wl,-z,relro', '-Wl,-z,now', '-Wl,-z,noexecstack'),
  language: 'c',
)

# Loading these three takes a twentieth of a start, so their archives are linked where they fit.
libraries = {}
foreach name, about : {
  'jansson': ['jansson', '>= 2.13', 'json_object'],
  'libevent_core': ['event_core', '>= 2.1', 'event_base_new'],
  'yaml-0.1': ['yaml', '>= 0.2', 'yaml_get_version_string'],
}
  found = dependency(name, version: about[1])
  if get_option('static_libraries')
    headers = found.partial_dependency(compile_args: true, includes: true)
    archive = cc.find_library(about[0], static: true, required: false)
    probe = 'void *@0@(void); int main(void) { return !@0@(); }'.format(about[2])
    if archive.found() and cc.links(probe, args: ['-fPIE', '-pie'], dependencies: archive)
      found = declare_dependency(dependencies: [headers, archive])
    endif
  endif
  libraries += {name: found}
endforeach
jansson = libraries['jansson']
libevent = libraries['libevent_core']
libyaml = libraries['yaml-0.1']
libseccomp = dependency('libseccomp', version: '>= 2.5')

source_root = include_directories('src')
own_folders = {
  'programs': get_option('libexecdir') / 'mcpcage',
  # With the prefix ~/.local, share/mcpcage is the store, which only its owner may enter.
  'data': get_option('datadir') / 'mcpcage-data',
}

subdir('profiles')
subdir('systemd')

# Bottom layer first: each folder uses only those above it in this list.
subdir('src/base')
subdir('src/policy')
subdir('src/plan')
subdir('src/store')
subdir('src/mcp')
subdir('src/net')
subdir('src/limits')
subdir('src/backend')
subdir('src/supervisor')
subdir('src/packages')
subdir('src/clients')
subdir('src/doctor')
subdir('src/gateway')
subdir('src/export')
subdir('src/learn')
subdir('src/cli')
subdir('src/init')

# The programs are declared here so that they end up side by side in the build folder.
mcpcage = executable(
  'mcpcage',
  cli_sources,
  c_args: '-DMCPCAGE_VERSION="@0@"'.format(meson.project_version()),
  link_args: '-Wl,--wrap=fdopendir,--wrap=getcwd,--wrap=opendir,--wrap=realpath', # cli/no_memory.c
  dependencies: [supervisor, packages, clients, doctor, gateway, export, learn],
  install: true,
)

# Static, so that they run whatever libraries the sandbox holds. That rules out the sanitizers.
foreach name, sources : {'mcpcage-init': init_sources, 'mcpcage-probe': probe_sources}
  executable(
    name,
    sources,
    base_libc_sources,
    include_directories: source_root,
    c_args: ['-fPIE', '-fno-sanitize=all'],
    link_args: ['-static-pie', '-fno-sanitize=all'],
    override_options: ['b_pie=false'],
    install: true,
    install_dir: own_folders['programs'],
  )
endforeach

# Not in /etc/apparmor.d: it applies to every user of bwrap, so loading it is the host owner's choice.
configure_file(
  input: 'data/mcpcage-bwrap',
  output: 'mcpcage-bwrap',
  copy: true,
  install_dir: own_folders['data'],
)

subdir('data')

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  subdir('tests/fixtures')
  subdir('tests/unit')
  subdir('tests/fuzz')
endif
