version: 1
description: A bridge to a remote server, which may log you in through a browser
packages: [mcp-remote]
tested: mcp-remote 0.15.1
note: You log in once more, since it keeps tokens of its own. To narrow its network, add --allow-host for the server and its login.
policy:
  requiresOAuth: true
