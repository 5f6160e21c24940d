/* Each command gets the arguments after its own name, and returns the exit status. */
#pragma once

int command_run(int argc, char **argv);
int command_explain(int argc, char **argv);
int command_check(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_selftest(int argc, char **argv);
int command_wrap(int argc, char **argv);
int command_unwrap(int argc, char **argv);
int command_status(int argc, char **argv);
int command_profiles(int argc, char **argv);
int command_serve(int argc, char **argv);
int command_health(int argc, char **argv);
int command_export(int argc, char **argv);
int command_install(int argc, char **argv);
int command_update(int argc, char **argv);
int command_store(int argc, char **argv);
int command_reset(int argc, char **argv);
int command_learn(int argc, char **argv);
int command_import(int argc, char **argv);
int command_ps(int argc, char **argv);
int command_stop(int argc, char **argv);
int command_logs(int argc, char **argv);
int command_tools(int argc, char **argv);
int command_schema(int argc, char **argv);
int command_completions(int argc, char **argv);
int command_help(int argc, char **argv);

/* Not for people, and so not in the table: the shells call the first, and the build the second. */
int command_complete(int argc, char **argv);
int command_manual(int argc, char **argv);
