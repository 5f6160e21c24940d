# Copy this to ~/.config/mcpcage/config.yaml, then start a server with `mcpcage run NAME`.
version: 1

# What every server gets, unless its own entry says otherwise.
defaults:
  network:
    mode: none
  limits:
    memory: 384M

servers:
  # Edits one folder, without its diary, and has no network.
  notes:
    command: node
    args: [/opt/mcp/server-filesystem/dist/index.js, /notes]
    filesystem:
      write:
        - { source: ~/notes, target: /notes }
      hide: [~/notes/diary]

  # Reaches one API, with a token from the client's environment, and sees no files.
  tracker:
    command: python3
    args: [/opt/mcp/tracker/server.py]
    env:
      - TRACKER_TOKEN
      - TRACKER_URL=https://tracker.example.com
    network:
      allowedHosts: ["tracker.example.com:443"]
    timeouts:
      request: 2m

  # Not trusted at all: 32 threads, and five minutes to live.
  trial:
    profile: strict
    command: ~/Downloads/some-server
