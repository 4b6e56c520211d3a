compare = declare_dependency(
  dependencies: policy,
  link_with: static_library('compare',
    'atlas.c', 'automaton.c', 'ceilings.c', 'compare.c', 'contest.c', 'endpoints.c', 'paths.c', 'requests.c',
    'scenarios.c', 'search.c', 'table.c', 'variables.c',
    dependencies: policy))
parts += compare
