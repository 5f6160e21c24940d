/* The steps of plan_make, in their order, and what they share. Private to this folder. */
#pragma once

#include "plan/plan.h"

typedef struct {
    Plan *plan;
    const Policy *policy;
    Mounts *mounts;
    const Territory *territory;
    char *home;       /* Real path of the caller's home folder. */
    char *caller_cwd; /* NULL if it has been deleted. */
    StrList granted;  /* Real paths that the policy names. */
    StrList searched; /* Real folders to search for credentials and protected files. */
    StrList trusted;  /* Real files that decide later runs, so the server must not change them. */
    StrList sockets;  /* Engine sockets that the search came across. */
    bool needs_cwd;
    int failure_status;
} Planner;

int plan_identity(Planner *planner, Error *err);
int plan_territory(Planner *planner, Error *err);
int plan_config(Planner *planner, Error *err);
int plan_system(Planner *planner, Error *err);
int plan_state(Planner *planner, Error *err);
int plan_grants(Planner *planner, Error *err);
int plan_tools(Planner *planner, Error *err);
int plan_environment(Planner *planner, Error *err);
int plan_command(Planner *planner, Error *err);
int plan_etc(Planner *planner, Error *err);
int plan_certificates(Planner *planner, Error *err);
int plan_walls(Planner *planner, Error *err);
int plan_own_files(Planner *planner, Error *err);
int plan_guards(Planner *planner, Error *err);
int plan_packages(Planner *planner, Error *err);
int plan_unsafe(Planner *planner, Error *err);
int plan_oauth(Planner *planner, Error *err);
int plan_fuse(Planner *planner, Error *err);
int plan_cwd(Planner *planner, Error *err);
int plan_layout(Planner *planner, Error *err);
int plan_in_place(Planner *planner, Error *err);

/* Refuses more mounts than a start can make. */
int layout_check_count(size_t count, Error *err);

/* Notes what the plan's back end cannot enforce in the host's own file tree. */
void plan_judge_reach(Plan *plan);

int plan_private(Planner *planner,
                 Error *err); /* The part of plan_system that is not the host's. */
int plan_container_identity(Planner *planner, Error *err);
int plan_container_home(Planner *planner, Error *err);
int plan_container_volumes(Planner *planner, Error *err);
int plan_container_engine(Planner *planner, Error *err);
int plan_container_command(Planner *planner, Error *err);
int plan_container_etc(Planner *planner, Error *err);
int plan_container_shares(Planner *planner, Error *err);

int planner_choose_user(Planner *planner, const UserPolicy *user, Error *err);
void planner_write_file(Planner *planner, const char *path, const char *text);

/* Refuses a grant that undoes the sandbox, or with allowUnsafe reports it. */
int planner_judge_unsafe(Planner *planner, const char *grant, const char *origin,
                         const char *danger, Error *err);

/* Shows a path read-only, with the way to it, unless it is in sight already. */
void planner_show(Planner *planner, const Resolved *path, MountRole role, const char *why);

/* The real path of the program `name` on PATH, or NULL. It passes over any that a server could have
 * put there, and keeps the server from changing the one that it finds. The caller frees it. */
char *planner_find_tool(Planner *planner, const char *name);
char *planner_find_tool_in(Planner *planner, const char *search_path, const char *name);

/* Reads a file that the policy names, and keeps the server from changing it. */
int planner_read(Planner *planner, const char *path, char **ret_text, size_t *ret_size, Error *err);
