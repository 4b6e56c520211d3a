protocol_needs = [policy, kernel]
protocol = declare_dependency(
  dependencies: protocol_needs,
  link_with: static_library('protocol',
    'answers.c', 'company_proxy.c', 'connect_request.c', 'gateway_client.c', 'gateway_startup.c', 'grants.c',
    'init_plan.c', 'listening.c', 'path_rules.c', 'sockets.c', 'stated_names.c', 'tcp_client.c', 'transfer.c',
    dependencies: protocol_needs))
parts += protocol
