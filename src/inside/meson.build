inside_needs = [protocol, guard]
inside = declare_dependency(
  dependencies: inside_needs,
  link_with: static_library('inside',
    'init.c',
    '../backend/namespaces/inside/backend.c', '../backend/namespaces/inside/confine.c',
    '../backend/namespaces/inside/mounts.c',
    '../backend/namespaces/inside/relay.c',
    '../backend/namespaces/inside/view_build.c',
    'limit_watch.c', '../backend/namespaces/inside/held_directories.c',
    '../backend/landlock/inside/backend.c', '../backend/landlock/inside/loopback.c',
    dependencies: inside_needs))
parts += inside
init_main = files('main.c')
