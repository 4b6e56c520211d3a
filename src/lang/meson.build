list_files = [python, '-c', 'import glob, sys; print(*sorted(glob.glob(sys.argv[1], root_dir=sys.argv[2])))']
lang = declare_dependency(
  dependencies: [get_variable('policy', base)],
  link_with: static_library('lang',
    run_command(list_files, '*.c', meson.current_source_dir(), check: true).stdout().split(),
    dependencies: base))
parts += lang
