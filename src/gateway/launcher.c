#include "gateway/launcher.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/steward.h"
#include "base/text.h"
#include "gateway/nursery.h"
#include "gateway/recipe.h"
#include "gateway/self.h"

enum {
    LISTING_MAX = 64 << 20
};

typedef struct {
    pid_t pid;
    CgroupFolder *cgroup;
} Tenant;

struct Launcher {
    const GatewaySettings *settings;
    Steward *steward;
    Nursery nursery;

    /* Only the steward's copy has these. */
    Recipes recipes;
    Recipes proposed;          /* In force only once the gateway has their listing. */
    int lent[HANDOVER_FD_END]; /* For the next child. */
    struct {
        Tenant *items;
        size_t count;
    } tenants;
};

typedef struct {
    char name[ERRAND_DATA_MAX - sizeof(pid_t)];
    pid_t pid;
} Order;

static const Recipe *find_recipe(const Recipes *recipes, const char *name)
{
    for (size_t i = 0; i < recipes->count; i++)
        if (text_equal(recipes->items[i].name, name))
            return &recipes->items[i];
    return NULL;
}

static json_t *list_servers(const Recipes *recipes, const Recipes *earlier)
{
    json_t *servers = json_new_array();

    for (const Recipe *each = recipes->items; each < recipes->items + recipes->count; each++) {
        const Recipe *old = find_recipe(earlier, each->name);
        json_t *server = json_new_object();

        json_put(server, "name", json_text(each->name));
        json_put(server, "holdsPort", json_boolean(each->holds_port));
        json_put(server, "hasChanged",
                 json_boolean(old && !snapshot_means_the_same(&old->snapshot, &each->snapshot)));
        json_push(servers, server);
    }
    return servers;
}

static int put_token(const GatewaySettings *settings, const char *store, json_t *listing,
                     Error *err)
{
    AUTO_STRLIST StrList remarks = {0};
    Bearer bearer;

    if (bearer_load(settings, store, &remarks, &bearer, err) < 0)
        return -1;
    json_put(listing, "token", json_text(bearer.text));
    for (size_t i = 0; i < remarks.count; i++)
        json_push(json_object_get(listing, "remarks"), json_text(remarks.items[i]));
    return 0;
}

static int load(void *context, void *data, int *fd, Error *err)
{
    Launcher *launcher = context;
    const GatewaySettings *settings = launcher->settings;
    __attribute__((cleanup(recipes_clear))) Recipes recipes = {0};
    AUTO_JSON json_t *listing = json_new_object();

    (void)data;
    close_fd(fd);
    json_put(listing, "remarks", json_new_array());
    if (recipes_load(settings, &recipes, err) < 0 ||
        (!settings->no_auth && put_token(settings, recipes.items[0].store, listing, err) < 0))
        return -1;
    json_put(listing, "servers", list_servers(&recipes, &launcher->recipes));

    AUTO_FREE char *text = json_line(listing);

    if (memory_file(text, strlen(text), fd, err) < 0)
        return -1;
    recipes_clear(&launcher->proposed);
    launcher->proposed = recipes;
    recipes = (Recipes){0};
    return 0;
}

static int adopt(void *context, void *data, int *fd, Error *err)
{
    Launcher *launcher = context;

    (void)data, (void)fd;
    if (!launcher->proposed.count)
        return error_set(err, ENOENT, "no config file has been loaded");
    recipes_clear(&launcher->recipes);
    launcher->recipes = launcher->proposed;
    launcher->proposed = (Recipes){0};
    return 0;
}

static int borrow(void *context, void *data, int *fd, Error *err)
{
    Launcher *launcher = context;
    unsigned place = *(const unsigned *)data;

    if (place > STDERR_FILENO && place != HANDOVER_FD_REPORT)
        return error_set(err, EINVAL, "that descriptor is not the gateway's to give");
    close_fd(&launcher->lent[place]);
    launcher->lent[place] = take_fd(fd);
    return 0;
}

static void close_lent(Launcher **launcher)
{
    for (size_t i = 0; i < ARRAY_LEN((*launcher)->lent); i++)
        close_fd(&(*launcher)->lent[i]);
}

static int spawn_worker(Launcher *launcher, const Recipe *recipe, const CgroupFolder *cgroup,
                        pid_t *ret_pid, int *ret_fd, Error *err)
{
    AUTO_STRLIST StrList argv = {0};
    int fds[HANDOVER_FD_END];

    if (memory_file(recipe->snapshot.bytes, recipe->snapshot.size,
                    &launcher->lent[HANDOVER_FD_SNAPSHOT], err) < 0)
        return -1;
    memcpy(fds, launcher->lent, sizeof fds);
    fds[HANDOVER_FD_CGROUP] = cgroup ? cgroup->fd : -1;
    strlist_split(&argv, "mcpcage serve " GATEWAY_WORKER_FLAG, " ");
    for (size_t i = 0; i < recipe->run_args.count; i++)
        strlist_add(&argv, recipe->run_args.items[i]);
    return spawn_sibling(argv.items, recipe->environment.items, fds, ARRAY_LEN(fds), ret_pid,
                         ret_fd, err);
}

static int start_worker(void *context, void *data, int *fd, Error *err)
{
    __attribute__((cleanup(close_lent))) Launcher *launcher = context;
    CgroupFolder *cgroup = NULL;
    Order *order = data;

    close_fd(fd);
    order->name[sizeof order->name - 1] = '\0';

    const Recipe *recipe = find_recipe(&launcher->recipes, order->name);

    if (!recipe)
        return error_set(err, ENOENT, "the config file no longer has that server");
    if (nursery_make(&launcher->nursery, recipe->name, &cgroup, err) < 0)
        return -1;
    if (spawn_worker(launcher, recipe, cgroup, &order->pid, fd, err) < 0) {
        nursery_release(&launcher->nursery, cgroup);
        return -1;
    }
    if (cgroup)
        *LIST_APPEND(&launcher->tenants) = (Tenant){order->pid, cgroup};
    return 0;
}

static int start_ps(void *context, void *data, int *fd, Error *err)
{
    const Launcher *launcher = context;
    AUTO_CLOSE int output = take_fd(fd);
    AUTO_STRLIST StrList argv = {0};
    AUTO_STRLIST StrList environment = {0};
    const int fds[] = {-1, output, -1};

    if (!launcher->recipes.count)
        return error_set(err, ENOENT, "no config file has been loaded");
    strlist_split(&argv, "mcpcage ps --json --store", " ");
    strlist_add(&argv, launcher->recipes.items[0].store);
    strlist_add(&environment, "HOME=/");
    return spawn_sibling(argv.items, environment.items, fds, ARRAY_LEN(fds), data, fd, err);
}

static int release(void *context, void *data, int *fd, Error *err)
{
    Launcher *launcher = context;
    Tenant *tenants = launcher->tenants.items;

    (void)fd, (void)err;
    for (size_t i = 0; i < launcher->tenants.count; i++) {
        if (tenants[i].pid != *(const pid_t *)data)
            continue;
        nursery_release(&launcher->nursery, tenants[i].cgroup);
        tenants[i] = tenants[--launcher->tenants.count];
        break;
    }
    return 0;
}

static int close_up(void *context, void *data, int *fd, Error *err)
{
    Launcher *launcher = context;

    (void)data, (void)fd, (void)err;
    nursery_close(&launcher->nursery);
    steward_retire(launcher->steward);
    return 0;
}

static const Errand LOAD = {load, 0};
static const Errand ADOPT = {adopt, 0};
static const Errand BORROW = {borrow, sizeof(unsigned)};
static const Errand START_WORKER = {start_worker, sizeof(Order)};
static const Errand START_PS = {start_ps, sizeof(pid_t)};
static const Errand RELEASE = {release, sizeof(pid_t)};
static const Errand CLOSE_UP = {close_up, 0};

/* Whatever it gave up, its children would lack. */
static int stay_unconfined(Error *err)
{
    (void)err;
    return 0;
}

static void wipe_environment(void)
{
    for (char **entry = environ; entry && *entry; entry++)
        explicit_bzero(*entry, strlen(*entry));
    (void)clearenv();
}

int launcher_start(const GatewaySettings *settings, Console *console, Launcher **ret, Error *err)
{
    static const Errand *const errands[] = {&LOAD,     &ADOPT,   &BORROW,  &START_WORKER,
                                            &START_PS, &RELEASE, &CLOSE_UP};
    Launcher *launcher = xcalloc(1, sizeof *launcher);
    Error problem;

    *launcher = (Launcher){.settings = settings, .steward = steward_new()};
    for (size_t i = 0; i < ARRAY_LEN(launcher->lent); i++)
        launcher->lent[i] = -1;
    for (size_t i = 0; i < ARRAY_LEN(errands); i++)
        steward_enlist(launcher->steward, errands[i], launcher);
    steward_keep_all(launcher->steward); /* The config file may be named by a descriptor. */
    /* This takes a process that is alone in its cgroup. */
    if (nursery_open(&launcher->nursery, &problem) < 0)
        console_say(console, "warning: sessions get no cgroup of their own: %s", problem.message);
    if (steward_start(launcher->steward, stay_unconfined, err) < 0) {
        launcher_free(launcher);
        return -1;
    }
    wipe_environment();
    *ret = launcher;
    return 0;
}

pid_t launcher_pid(const Launcher *launcher)
{
    return steward_pid(launcher->steward);
}

int launcher_load(Launcher *launcher, json_t **ret, Error *err)
{
    AUTO_CLOSE int listing = -1;
    AUTO_FREE char *text = NULL;

    if (steward_ask(launcher->steward, &LOAD, launcher, NULL, &listing, err) < 0 ||
        fd_read_all(listing, LISTING_MAX, &text, NULL, err) < 0 ||
        steward_ask(launcher->steward, &ADOPT, launcher, NULL, NULL, err) < 0)
        return -1;
    *ret = must_have(json_loads(text, 0, NULL));
    return 0;
}

static int ask_with(Launcher *launcher, const Errand *errand, void *data, int lent, int *ret_fd,
                    Error *err)
{
    AUTO_CLOSE int fd = fcntl(lent, F_DUPFD_CLOEXEC, 0);

    if (fd < 0)
        return error_errno(err, "cannot start a process");
    if (steward_ask(launcher->steward, errand, launcher, data, &fd, err) < 0)
        return -1;
    *ret_fd = take_fd(&fd);
    return 0;
}

int launcher_run(Launcher *launcher, const char *name, const int *fds, Child *ret, Error *err)
{
    static const unsigned places[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO,
                                      HANDOVER_FD_REPORT};
    Order order = {0};
    int fd = -1;

    for (size_t i = 0; i < ARRAY_LEN(places); i++)
        if (ask_with(launcher, &BORROW, &(unsigned){places[i]}, fds[places[i]], &fd, err) < 0)
            return -1;
    text_copy(order.name, sizeof order.name, name);
    if (steward_ask(launcher->steward, &START_WORKER, launcher, &order, &fd, err) < 0)
        return -1;
    *ret = (Child){order.pid, fd};
    return 0;
}

int launcher_list_runs(Launcher *launcher, int output_fd, Child *ret, Error *err)
{
    *ret = (Child){.fd = -1};
    return ask_with(launcher, &START_PS, &ret->pid, output_fd, &ret->fd, err);
}

void child_signal(const Child *child, int signal)
{
    (void)syscall(SYS_pidfd_send_signal, child->fd, signal, NULL, 0); /* It may have ended. */
}

void launcher_release(Launcher *launcher, Child *child)
{
    Error ignored; /* A later sweep takes the cgroup. */

    close_fd(&child->fd);
    if (child->pid && launcher->nursery.folder)
        (void)steward_ask(launcher->steward, &RELEASE, launcher, &child->pid, NULL, &ignored);
}

void launcher_free(Launcher *launcher)
{
    Error ignored;

    if (!launcher)
        return;
    (void)steward_ask(launcher->steward, &CLOSE_UP, launcher, NULL, NULL, &ignored);
    steward_free(launcher->steward);
    delegation_abandon(&launcher->nursery.delegation);
    free(launcher->nursery.folder);
    free(launcher);
}
