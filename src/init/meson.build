init_sources = files(
  'fusermount.c',
  'job.c',
  'landlock.c',
  'main.c',
  'server.c',
  'verify.c',
)
