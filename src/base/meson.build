base = declare_dependency(
  include_directories: source_root,
  link_with: static_library('base',
    'arena.c', 'cursor.c', 'error.c', 'escape.c', 'path.c', 'path_build.c', 'shell.c', 'suggestion.c',
    'text.c',
    include_directories: source_root))
parts += base
