policy = declare_dependency(dependencies: base)
