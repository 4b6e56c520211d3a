guard_needs = [protocol, repository, threads]
guard = declare_dependency(
  dependencies: guard_needs,
  link_with: static_library('guard',
    'attributes.c', 'call.c', 'caller.c', 'claims.c', 'control.c', 'execute.c', 'handover.c', 'judge.c',
    'links.c', 'listen.c', 'made_directories.c', 'moves.c', 'names.c', 'open.c', 'own_sockets.c', 'proc_owner.c', 'procfs.c', 'refusals.c',
    'reply.c', 'resolve.c', 'scratch.c', 'send.c', 'signals.c', 'sockets.c', 'start.c', 'table.c', 'workers.c',
    'staged_rename.c', 'touches.c',
    'git/calls.c', 'git/client.c', 'git/drafts.c', 'git/names.c', 'git/opens.c', 'git/publish.c',
    'blank.c', 'granted_names.c', 'lookups.c', 'name_grants.c',
    'shared_host/covered.c', 'shared_host/held.c', 'shared_host/places.c', 'shared_host/processes.c',
    'shared_host/sockets.c', 'shared_host/terminals.c',
    dependencies: guard_needs))
parts += guard
