cli_sources = files(run_command(list_files, '*.c', meson.current_source_dir(), check: true).stdout().split())
cli_dependencies = [jansson, threads, config]
foreach name : ['policy', 'compare', 'guard', 'network', 'linux', 'learn', 'toolchain']
  cli_dependencies += get_variable(name, [])
endforeach
