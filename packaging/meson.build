configure_file(input: 'apparmor.in', output: 'wardcell',
  configuration: {
    'bindir': get_option('prefix') / get_option('bindir'),
    'libexecdir': get_option('prefix') / libexec_directory,
  },
  install_dir: apparmor_directory)
