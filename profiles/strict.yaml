version: 1
description: A short job without a network
tested: the official memory server
policy:
  filesystem: { tmpSize: 50M }
  network: { mode: none }
  limits: { pids: 32 }
  timeouts: { lifetime: 5m }
