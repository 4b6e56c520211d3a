kernel_needs = [base]
kernel = declare_dependency(
  dependencies: kernel_needs,
  link_with: static_library('kernel',
    'capabilities.c', 'channel.c', 'content.c', 'content_copy.c', 'descendants.c', 'entries.c', 'file.c',
    'identity.c', 'interpreter.c', 'io.c', 'known_paths.c', 'landlock.c', 'landlock_abi.c', 'open.c', 'seccomp.c',
    'standard_streams.c', 'walk.c',
    dependencies: kernel_needs))
parts += kernel
