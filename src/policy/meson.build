policy_sources = files(
  'address.c', 'address_class.c', 'beside.c', 'bind.c', 'cite.c', 'compose.c', 'copies.c', 'endpoints.c',
  'environment.c', 'explanation.c', 'glob.c', 'glob_match.c', 'host.c', 'injection.c', 'limit.c', 'move.c',
  'network.c', 'parse.c', 'parse_network.c', 'parse_path.c', 'parse_typos.c', 'path_context.c', 'paths.c',
  'pattern_text.c', 'policy.c', 'readings.c', 'record.c', 'record_decode.c', 'request.c', 'requirements.c',
  'roots.c', 'rule.c', 'rule_text.c', 'sandbox.c', 'setting.c', 'syscall_names.c', 'syscalls.c', 'trie.c',
  'typos.c', 'widen.c', 'wire.c')

policy = declare_dependency(
  dependencies: base,
  link_with: static_library('policy', policy_sources, dependencies: base))
parts += policy
