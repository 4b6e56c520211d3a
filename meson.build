project('wardcell', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=c11', 'warning_level=2', 'werror=true', 'buildtype=debugoptimized', 'b_pie=true'])

compiler = meson.get_compiler('c')
python = find_program('python3', native: true)
add_project_arguments(
  '-D_GNU_SOURCE', '-DWARDCELL_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wformat=2', '-Wno-format-nonliteral', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla',
  '-fvisibility=hidden', '-fstack-protector-strong', '-ffunction-sections', '-fdata-sections',
  language: 'c')
add_project_link_arguments('-Wl,-z,relro,-z,now', '-Wl,--gc-sections', language: 'c')

source_root = include_directories('src')
libexec_directory = get_option('libexecdir') / 'wardcell'
apparmor_directory = get_option('datadir') / 'wardcell/apparmor'
threads = dependency('threads')
jansson = dependency('jansson')
libmd = dependency('libmd')
cmocka = dependency('cmocka', required: get_option('tests'))

# Each folder's meson.build appends its static library to `parts`; unit tests and fuzzers link them all.
parts = []
fs = import('fs')
foreach folder : ['src/base', 'src/system', 'src/policy', 'src/lang', 'policies', 'src/config', 'src/compare',
                  'src/guard', 'src/network', 'src/linux', 'src/gateway/http', 'src/gateway', 'src/learn',
                  'src/toolchain', 'src/cli', 'src/library', 'completions', 'docs', 'packaging', 'bench', 'tests']
  if fs.exists(folder / 'meson.build') and (folder != 'src/linux' or (is_variable('guard') and is_variable('network')))
    subdir(folder)
  endif
  if folder == 'src/cli' and is_variable('cli_sources') and is_variable('linux')
    wardcell = executable('wardcell', cli_sources, dependencies: cli_dependencies, install: true)
  endif
  if folder == 'src/gateway' and is_variable('gateway_main')
    executable('wardcell-gateway', gateway_main, dependencies: gateway, install: true, install_dir: libexec_directory)
  endif
  if folder == 'src/library' and is_variable('spawn_sources')
    executable('wardcell-spawn', spawn_sources, dependencies: spawn_dependencies,
      install: true, install_dir: libexec_directory)
  endif
endforeach
