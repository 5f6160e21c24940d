# glibc before 2.34 keeps these in libraries of their own.
net_libraries = [dependency('threads')]
if not cc.has_function('dn_expand')
  net_libraries += cc.find_library('resolv')
endif

net = declare_dependency(
  link_with: static_library(
    'net',
    'address.c',
    'connection.c',
    'denial.c',
    'dial.c',
    'dns_answer.c',
    'dns_message.c',
    'dns_server.c',
    'entrance.c',
    'events.c',
    'finder.c',
    'flow.c',
    'gate.c',
    'host.c',
    'http_request.c',
    'inside.c',
    'inspect.c',
    'link.c',
    'listener.c',
    'lookup.c',
    'netlink.c',
    'network.c',
    'outbound.c',
    'proxy.c',
    'refusal.c',
    'resolver.c',
    'rules.c',
    'scope.c',
    'screen.c',
    'socket_maker.c',
    'standin.c',
    'tls_hello.c',
    'tunnel.c',
    'watch.c',
    dependencies: [policy, libevent, net_libraries],
  ),
  dependencies: [policy, libevent, net_libraries],
)
