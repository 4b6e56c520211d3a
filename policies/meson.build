builtin_names = ['base.sbx'] + run_command(list_files, '*/*.sbx', meson.current_source_dir(), check: true).stdout().split()
builtin_files = custom_target('builtin-files',
  input: builtin_names,
  output: 'builtin_files.c',
  command: [python, files('embed.py'), meson.current_source_dir(), builtin_names],
  capture: true)
