#include "backend/container/fit.h"

#include <fcntl.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/init_protocol.h"
#include "base/mount.h"
#include "base/path.h"
#include "base/text.h"
#include "plan/container.h"
#include "plan/system.h"

#define USUAL_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* As in Kubernetes: a command replaces the entry point and its arguments, and `args` only these. */
static int fit_command(const Image *image, Plan *fitted, Error *err)
{
    const Policy *policy = fitted->policy;
    const StrList *args = policy->command || policy->args.count ? &policy->args : &image->arguments;

    if (policy->command)
        strlist_add(&fitted->argv, policy->command);
    for (size_t i = 0; !policy->command && i < image->entrypoint.count; i++)
        if (i > 0 || *image->entrypoint.items[i]) /* [""] stands for none. */
            strlist_add(&fitted->argv, image->entrypoint.items[i]);
    for (size_t i = 0; i < args->count; i++)
        strlist_add(&fitted->argv, args->items[i]);
    if (!fitted->argv.count) {
        error_fill(err, EINVAL, "the image %s has neither ENTRYPOINT nor CMD",
                   policy->isolation.image);
        return error_mend(err, "give the command to run in it");
    }
    fitted->executable = fitted->argv.items[0];
    fitted->cwd = xstrdup(policy->cwd ?: image->workdir);
    return 0;
}

static void fit_variables(const Plan *plan, const Image *image, Variables *env)
{
    variables_set(env, "PATH", USUAL_PATH, "default");
    variables_set(env, "HOSTNAME", plan->policy->hostname, "default");
    for (size_t i = 0; i < image->env.count; i++) {
        const char *entry = image->env.items[i];
        AUTO_FREE char *name = xstrndup(entry, strcspn(entry, "="));

        if (*name && entry[strlen(name)])
            variables_set(env, name, entry + strlen(name) + 1, "the image");
    }
    for (size_t i = 0; i < plan->env.count; i++) {
        const Variable *ours = &plan->env.items[i];

        if (container_variable_yields(ours) && text_equal(ours->name, "PATH"))
            variables_lead_path(env, ours->value);
        else if (!container_variable_yields(ours) || !variables_find(env, ours->name))
            variables_set(env, ours->name, ours->value, ours->origin);
    }
}

/* Where the image works in a folder, its program is likely to be there, and must stay in sight. */
static void spare_workdir(const Image *image, Plan *fitted)
{
    Mount *home = mounts_at(&fitted->mounts, fitted->home);

    if (home && home->role == ROLE_STATE && path_is_within(image->workdir, home->target) &&
        !mounts_at(&fitted->mounts, CONTAINER_SPARE_HOME)) {
        mounts_move(&fitted->mounts, home, CONTAINER_SPARE_HOME);
        if (text_equal(variables_find(&fitted->env, "HOME")->origin, "default"))
            variables_set(&fitted->env, "HOME", CONTAINER_SPARE_HOME, "default");
    }

    const Mount *workspace = mounts_at(&fitted->mounts, SANDBOX_WORKSPACE);

    if (workspace && workspace->role == ROLE_STATE &&
        path_is_within(image->workdir, SANDBOX_WORKSPACE))
        mounts_remove(&fitted->mounts, (size_t)(workspace - fitted->mounts.items));
}

static int add_bind(Mounts *mounts, const char *source, const char *target, bool writable,
                    Error *err)
{
    AUTO_CLOSE int fd = open_no_links(AT_FDCWD, source, O_PATH, 0);
    AUTO_RESOLVED Resolved file = {.real = xstrdup(source)};

    if (fd < 0 || fstat(fd, &file.status) < 0)
        return error_errno(err, "cannot look at %s", source);

    Mount mount = mount_of(&file, ROLE_PRIVATE, NULL);

    mount.target = (char *)target;
    mount.writable = writable;
    mounts_put(mounts, &mount);
    return 0;
}

/* Left alone, a VOLUME would be a place on the host's disk that the server can fill. */
static int cover_volume(Plan *fitted, const char *path, Error *err)
{
    const Mount *holder = mounts_holder(&fitted->mounts, path);
    AUTO_FREE char *on_host = mounts_host_path(&fitted->mounts, path);

    if (mounts_at(&fitted->mounts, path))
        return 0;
    if (text_equal(path, "/") || path_has_dot_dot(path) || system_is_kernel_tree(path))
        return error_set(err, EINVAL, "nothing can be mounted there");
    if (on_host && add_bind(&fitted->mounts, on_host, path, holder->writable, err) < 0)
        return error_mend(err, "create that folder, since it lies in a grant");
    if (!on_host)
        mounts_put(&fitted->mounts, &(Mount){.kind = MOUNT_TMPFS,
                                             .role = ROLE_PRIVATE,
                                             .target = (char *)path,
                                             .is_folder = true,
                                             .writable = true,
                                             .size = fitted->policy->filesystem.tmp_size});
    return 0;
}

/* Most engines leave what is mounted below a read-only bind writable. */
static void seal_submounts(Fit *fit)
{
    Mounts *mounts = &fit->plan.mounts;
    Error ignored; /* What we cannot look at, the server cannot enter. */

    for (size_t i = 0, count = mounts->count; i < count; i++) {
        for (size_t j = 0; !mounts->items[i].writable && j < fit->host_mounts.count; j++) {
            const char *point = fit->host_mounts.items[j];
            AUTO_FREE char *place = mount_place_of(&mounts->items[i], point);
            const Mount *above = place ? mounts_covering(mounts, place) : NULL;

            if (above && mount_is_host_bind(above) && !above->writable && !mounts_at(mounts, place))
                (void)add_bind(mounts, point, place, false, &ignored);
        }
    }
}

/* A mask is read-only by the time that the engine gets to what it holds. */
static int make_mount_point(const char *folder, const char *below, bool is_folder, Error *err)
{
    AUTO_FREE char *path = path_join(folder, below);
    AUTO_FREE char *parent = path_parent(path);
    mode_t mask = umask(0);
    int result = dir_ensure_path(is_folder ? path : parent, 0755, err);

    umask(mask);
    if (result == 0 && !is_folder && mknod(path, S_IFREG, 0) < 0)
        return error_errno(err, "cannot make %s", path);
    return result;
}

/* Texts and masks become files of the berth. */
static int make_real(const Berth *berth, Mounts *mounts, size_t index, Error *err)
{
    const Mount *mount = &mounts->items[index];
    bool is_text = mount->kind == MOUNT_TEXT;
    AUTO_FREE char *name = xasprintf("%zu", index);
    AUTO_FREE char *path = path_join(berth->path, name);

    if (mount->is_folder ? make_mount_point(path, "", true, err) < 0
                         : berth_write(berth, name, is_text ? mount->source : "",
                                       is_text ? 0644 : 0, NULL, err) < 0)
        return -1;
    for (size_t i = 0; mount->is_folder && i < mounts->count; i++) {
        const Mount *inner = &mounts->items[i];
        const char *below = path_below(inner->target, mount->target);

        if (below && mounts_holder(mounts, inner->target) == mount &&
            make_mount_point(path, below, inner->is_folder, err) < 0)
            return -1;
    }
    return add_bind(mounts, path, mount->target, false, err);
}

static int fit_mounts(const Image *image, const Berth *berth, Fit *fit, Error *err)
{
    Mounts *mounts = &fit->plan.mounts;

    spare_workdir(image, &fit->plan);
    for (size_t i = 0; i < image->volumes.count; i++)
        if (cover_volume(&fit->plan, image->volumes.items[i], err) < 0)
            return error_wrap(err, "cannot use the image's VOLUME %s", image->volumes.items[i]);
    if (mount_points_read(AT_FDCWD, "/proc/self/mountinfo", &fit->host_mounts, err) < 0)
        return -1;
    seal_submounts(fit);
    for (size_t i = 0; i < mounts->count; i++)
        if ((mounts->items[i].kind == MOUNT_TEXT || mounts->items[i].kind == MOUNT_MASK) &&
            make_real(berth, mounts, i, err) < 0)
            return -1;
    return 0;
}

/* The image cannot guess this folder's name. At one that it knew it could have a link, which a
 * later mount turns to a program of its own, and that would run before any check. */
static int add_init(const Berth *berth, const char *socket, Fit *fit, Error *err)
{
    fit->init = xasprintf("/.mcpcage-%s/init", berth_id(berth));
    fit->socket = xasprintf("/.mcpcage-%s/control", berth_id(berth));
    if (add_bind(&fit->plan.mounts, fit->plan.init, fit->init, false, err) < 0)
        return -1;
    return add_bind(&fit->plan.mounts, socket, fit->socket, false, err);
}

int fit_make(const Plan *plan, const Image *image, const Berth *berth, const char *socket, Fit *fit,
             Error *err)
{
    Plan *fitted = &fit->plan;

    *fitted = *plan;
    fitted->argv = (StrList){0};
    fitted->env = (Variables){0};
    fitted->mounts = (Mounts){0};
    fitted->cwd = NULL;
    for (size_t i = 0; i < plan->mounts.count; i++) {
        const Mount *mount = &plan->mounts.items[i];

        if (mount->kind != MOUNT_LINK && mount->kind != MOUNT_FOLDER &&
            !(container_shares(plan, SHARE_IPC) && text_equal(mount->target, "/dev/shm")))
            mounts_put(&fitted->mounts, mount);
    }
    fit_variables(plan, image, &fitted->env);
    if (fit_command(image, fitted, err) < 0 || fit_mounts(image, berth, fit, err) < 0 ||
        add_init(berth, socket, fit, err) < 0)
        return -1;
    mounts_sort(&fitted->mounts);
    return 0;
}

void fit_clear(Fit *fit)
{
    strlist_clear(&fit->plan.argv);
    variables_clear(&fit->plan.env);
    mounts_clear(&fit->plan.mounts);
    free(fit->plan.cwd);
    strlist_clear(&fit->host_mounts);
    free(fit->init);
    free(fit->socket);
    *fit = (Fit){0};
}
