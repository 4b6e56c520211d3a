syscall_numbers = custom_target(output: 'syscall_numbers.h',
  command: [python, files('../../scripts/list-syscalls.py'), '@OUTPUT@', compiler.cmd_array()])

# Wardcell's other programs are found relative to the running one, so an installation can be moved.
libexec_from_bin = run_command(python, '-c', 'import os, sys; print(os.path.relpath(*sys.argv[1:]))',
  get_option('prefix') / libexec_directory, get_option('prefix') / get_option('bindir'),
  check: true).stdout().strip()

launch_needs = [host, jansson, stage, guard, libmd, threads]
launch = declare_dependency(
  dependencies: launch_needs,
  link_with: static_library('launch', syscall_numbers,
    'diagnose.c', 'init_filter.c', 'init_start.c', 'journal.c', 'kept_files.c', 'kept_tree.c', 'launch.c', 'plan.c',
    'plan_git.c', 'plan_temporary.c', 'plan_yarn.c',
    'staging.c', 'syscall_filter.c', 'view_arrange.c', 'view_plan.c',
    'inner_sandboxes.c', 'copies/copies.c', 'copies/merge.c',
    'network/certificate_stores.c', 'network/inbound_ports.c', 'network/network.c', 'network/program.c',
    'network/provide.c', 'runs/entry.c', 'runs/listing.c',
    'signing/host_tool.c', 'signing/signing.c',
    'streams/job.c', 'streams/socket_relay.c', 'streams/streams.c', 'streams/waiting.c',
    'terminal/escapes.c', 'terminal/input.c', 'terminal/restorer.c', 'terminal/modes.c', 'terminal/readers.c',
    'terminal/relay.c', 'terminal/sequences.c', 'terminal/user_terminal.c',
    '../backend/namespaces/diagnose.c', '../backend/namespaces/routes.c', '../backend/namespaces/start.c',
    'cgroup.c', 'limits_plan.c', 'plan_names.c',
    'backend_choice.c', '../backend/landlock/plan.c', '../backend/landlock/private_places.c',
    '../backend/landlock/direct_reads.c', '../backend/landlock/entries.c', '../backend/landlock/holders.c',
    '../backend/landlock/run_directory.c', '../backend/landlock/start.c', '../backend/landlock/variables.c',
    c_args: ['-DAPPARMOR_PROFILE="@0@"'.format(get_option('prefix') / apparmor_directory / 'wardcell'),
             '-DLIBEXEC_FROM_BIN="@0@"'.format(libexec_from_bin)],
    dependencies: launch_needs))
parts += launch
