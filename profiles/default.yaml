version: 1
description: "The built-in defaults: no files, no variables, and the host's network"
tested: the official filesystem, memory and everything servers
