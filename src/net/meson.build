net = declare_dependency(link_with: static_library('net', 'unavailable.c', dependencies: policy))
