/* A Dockerfile that Docker 20.10 with BuildKit and Podman 4.3 both read, so without here-documents.
 * The user's text stands only in the JSON form of RUN, the one place where nothing expands it. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "export/build_stage.h"
#include "export/image.h"
#include "policy/load.h"

#define IMAGE_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-/:@"

/* The server is where it was on the host too, since its arguments may say so. */
#define LINK_PROJECT "mkdir -p \"$1\"; rmdir \"$1\"; ln -s " IMAGE_PROJECT " \"$1\""

static void comment_on_list(Service *service, const char *intro, const StrList *items)
{
    AUTO_FREE char *all = strlist_join(items, ", ");

    if (items->count)
        service_comment(service, "%s: %s.", intro, all);
}

static void comment_on_run(Service *service)
{
    static const char *const of_platform[] = {"filesystem.tmpSize", "limits.memoryReservation",
                                              "hostname", "capabilities"};
    AUTO_STRLIST StrList mounts = {0};
    AUTO_STRLIST StrList keys = {0};

    for (size_t i = 0; i < service->volumes.count; i++) {
        const Binding *volume = &service->volumes.items[i];

        strlist_addf(&mounts, "%s at %s%s", volume->source, volume->target,
                     volume->kind == BINDING_WRITE ? "" : " (read-only)");
    }
    for (size_t i = 0; i < service->env_files.count; i++) {
        AUTO_FREE char *target = service_env_file(i);

        strlist_addf(&mounts, "%s at %s (read-only)", service->env_files.items[i], target);
    }
    for (size_t i = 0; i < ARRAY_LEN(of_platform); i++)
        if (i == 0 || !text_equal(policy_origin(service->policy, of_platform[i]), ORIGIN_DEFAULT))
            strlist_add(&keys, of_platform[i]);
    service_comment(service, "Clients must send the token that the container gets in %s.",
                    IMAGE_TOKEN_VARIABLE);
    comment_on_list(service, "It needs these variables", &service->required);
    comment_on_list(service, "It passes on these variables", &service->optional);
    comment_on_list(service, "It needs these mounts", &mounts);
    comment_on_list(service,
                    "Whatever starts the container must set these, as the exports for Compose and "
                    "Kubernetes do",
                    &keys);
}

static void write_head(Service *service, const BuildStage *stage, StrList *lines)
{
    AUTO_FREE char *image = service_image(service);
    AUTO_FREE char *own_image = export_own_image(service->request);

    if (stage->context)
        service_comment(service, "The build context must be %s.", stage->context);
    if (stage->secret)
        service_comment(service,
                        "For a private registry, add --secret id=%s,src=FILE to the build.",
                        stage->secret);
    comment_on_run(service);
    strlist_addf(lines, "# Made by `mcpcage export dockerfile`, for the server %s. To build it:",
                 service->policy->name);
    strlist_addf(lines, "#   docker build -t %s %s", image,
                 stage->context ? "-f THIS_FILE CONTEXT" : "- <THIS_FILE");
    service_write_comments(service, lines);
    strlist_add(lines, "");
    strlist_addf(lines, "ARG MCPCAGE_IMAGE=%s", own_image);
    if (stage->build_image)
        strlist_addf(lines, "ARG BUILD_IMAGE=%s", stage->build_image);
    strlist_addf(lines, "ARG BASE_IMAGE=%s", stage->base_image);
    strlist_add(lines, "\nFROM ${MCPCAGE_IMAGE} AS mcpcage\n");
}

static void write_file(const char *path, const char *text, StrList *lines)
{
    AUTO_FREE char *script = xasprintf("printf '%%s\\n' \"$@\" >%s; chmod 644 %s", path, path);
    AUTO_STRLIST StrList words = {0};

    for (const char *at = text; *at; at += *at == '\n') {
        strlist_take(&words, xstrndup(at, strcspn(at, "\n")));
        at += strcspn(at, "\n");
    }
    run_line_add(lines, "", script, &words);
}

static void write_files(const Service *service, const BuildStage *stage, StrList *lines)
{
    PayloadKind kind = service->payload.kind;
    AUTO_STRLIST StrList project = {0};

    strlist_add(lines, "COPY --from=mcpcage /usr/local/bin/mcpcage /usr/local/bin/");
    strlist_add(lines, "COPY --from=mcpcage /usr/local/libexec/mcpcage /usr/local/libexec/mcpcage");
    if (stage->lines.count)
        strlist_add(lines, "COPY --from=build --chown=0:0 " IMAGE_SERVER " " IMAGE_SERVER);
    /* The project and the volumes may be below /root. */
    strlist_add(lines,
                "RUN mcpcage --version && install -d -m 755 /root " IMAGE_CONFIG_FOLDER " && \\");
    strlist_addf(lines, "    install -d -m 700 -o %u -g %u " IMAGE_STATE " " IMAGE_WORKSPACE,
                 service->uid, service->gid);
    if (kind == PAYLOAD_NODE_PROJECT || kind == PAYLOAD_PYTHON_PROJECT) {
        strlist_add(&project, stage->context);
        run_line_add(lines, "", LINK_PROJECT, &project);
    }
    if (service->seccomp_profile)
        write_file(IMAGE_SECCOMP, service->seccomp_profile, lines);
    write_file(IMAGE_CONFIG, service->config, lines);
}

static void write_image(const Service *service, const BuildStage *stage, StrList *lines)
{
    strlist_addf(lines, "%sFROM ${BASE_IMAGE}", stage->lines.count ? "\n" : "");
    strlist_add(lines, "USER 0:0");
    write_files(service, stage, lines);
    strlist_addf(lines, "USER %u:%u", service->uid, service->gid);
    strlist_addf(lines, "ENV HOME=%s MCPCAGE_CONFIG=" IMAGE_CONFIG, service->home);
    strlist_add(lines, "WORKDIR /");
    strlist_add(lines, "VOLUME " IMAGE_STATE " " IMAGE_WORKSPACE);
    strlist_addf(lines, "EXPOSE %d", IMAGE_PORT);
    strlist_add(lines, "HEALTHCHECK --interval=10s --timeout=8s --start-period=30s "
                       "CMD [\"mcpcage\", \"health\"]");
    strlist_add(lines, "ENTRYPOINT [\"mcpcage\"]");
    strlist_add(lines, "CMD [\"serve\", \"--listen\", \"" IMAGE_LISTEN "\"]\n");
}

char *dockerfile_write(Service *service)
{
    __attribute__((cleanup(build_stage_clear))) BuildStage stage = {0};
    AUTO_STRLIST StrList lines = {0};
    Error err;

    if (build_stage_make(service, &stage, &err) < 0) {
        service_refuse(service, "command", NULL, &err);
        return NULL;
    }
    if (!*stage.base_image || stage.base_image[strspn(stage.base_image, IMAGE_LETTERS)]) {
        error_fill(&err, EINVAL, "that is not the name of an image");
        service_refuse(service, "isolation.image", NULL, &err);
        return NULL;
    }
    write_head(service, &stage, &lines);
    for (size_t i = 0; i < stage.lines.count; i++)
        strlist_add(&lines, stage.lines.items[i]);
    write_image(service, &stage, &lines);
    return strlist_join(&lines, "\n");
}
