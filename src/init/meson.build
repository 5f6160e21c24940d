init_sources = files(
  'job.c',
  'landlock.c',
  'main.c',
  'server.c',
  'verify.c',
)
