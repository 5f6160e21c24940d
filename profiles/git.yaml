version: 1
description: Reads and changes one git repository
packages: [mcp-server-git]
tested: mcp-server-git 0.6.2, from its source of 2026-07-29
note: Only the repository in --repository is granted. Its config and hooks stay read-only.
arguments:
  - { from: [--repository, -r], grant: write }
policy:
  filesystem:
    read: [~/.gitconfig, ~/.config/git/config, ~/.config/git/ignore] # The author of its commits.
  network: { mode: none }
