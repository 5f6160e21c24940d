#include "export/build_stage.h"

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "export/image.h"
#include "policy/yaml_text.h"

#define NODE_VERSION "22"
#define PYTHON_VERSION "3.12"
#define NPM_SECRET "npmrc"
#define PIP_SECRET "pip.conf"

static char *quoted(const char *text)
{
    AUTO_JSON json_t *value = yaml_string(text);

    /* Broken UTF-8 cannot be written. It gets this far only in the name of a project's folder. */
    return json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII) ?: xstrdup("\"\"");
}

void run_line_add(StrList *lines, const char *flags, const char *script, const StrList *words)
{
    AUTO_FREE char *text = quoted(script);

    if (!words || !words->count) {
        strlist_addf(lines, "RUN %s[\"sh\", \"-ec\", %s]", flags, text);
        return;
    }
    strlist_addf(lines, "RUN %s[\"sh\", \"-ec\", %s, \"sh\", \\", flags, text);
    for (size_t i = 0; i < words->count; i++) {
        AUTO_FREE char *word = quoted(words->items[i]);

        strlist_addf(lines, "    %s%s", word, i + 1 < words->count ? ", \\" : "]");
    }
}

void build_use_node(BuildStage *stage)
{
    stage->base_image = xstrdup("node:" NODE_VERSION "-bookworm-slim");
    stage->build_image = xstrdup("node:" NODE_VERSION "-bookworm");
    stage->secret = NPM_SECRET;
}

void build_use_python(BuildStage *stage, const char *version)
{
    stage->base_image = xasprintf("python:%s-slim-bookworm", version ?: PYTHON_VERSION);
    stage->build_image = xasprintf("python:%s-bookworm", version ?: PYTHON_VERSION);
    stage->secret = PIP_SECRET;
    run_line_add(&stage->lines, "", "python3 -m venv --without-pip .", NULL);
}

/* Despite --ignore-scripts, some versions of npm run the `prepare` script of a git dependency. That
 * must get neither the credentials, nor a network that the policy denies to scripts. */
static char *npm_download(const Service *service, const char *script)
{
    static const char guard[] =
        "echo 'require(`child_process`).ChildProcess.prototype.spawn "
        "= () => { throw Error(`a dependency from git cannot be built in this step`) }' "
        ">~/guard.cjs; export NODE_OPTIONS=--require=$HOME/guard.cjs";
    bool is_offline = service->policy->install.network == INSTALL_NETWORK_NONE;

    /* npm's cache and logs could tell a later step of the credentials. */
    return xasprintf("export npm_config_userconfig=" IMAGE_SECRETS "/" NPM_SECRET
                     "; %s%s%s; %s; rm -rf ~/.npm",
                     is_offline ? "" : "if [ -s $npm_config_userconfig ]; then ", guard,
                     is_offline ? "" : "; fi", script);
}

void build_add_download(const Service *service, BuildStage *stage, const char *script,
                        const StrList *words)
{
    AUTO_FREE char *flags =
        xasprintf("--mount=type=secret,id=%s,uid=%d \\\n    ", stage->secret, IMAGE_USER);
    AUTO_FREE char *whole =
        text_equal(stage->secret, NPM_SECRET)
            ? npm_download(service, script)
            : xasprintf("export PIP_CONFIG_FILE=" IMAGE_SECRETS "/" PIP_SECRET "; %s", script);

    run_line_add(&stage->lines, flags, whole, words);
}

void build_add_scripts(Service *service, BuildStage *stage, const char *script,
                       const StrList *words)
{
    bool is_offline = service->policy->install.network == INSTALL_NETWORK_NONE;

    run_line_add(&stage->lines, is_offline ? "--network=none " : "", script, words);
}

static int add_steps(Service *service, BuildStage *stage, Error *err)
{
    switch (service->payload.kind) {
    case PAYLOAD_NPM_PACKAGE:
        return build_npm_package(service, stage, err);
    case PAYLOAD_PYTHON_PACKAGE:
        return build_python_package(service, stage, err);
    case PAYLOAD_PROGRAM:
        return build_program(service, stage, err);
    default:
        return build_project(service, stage, err);
    }
}

int build_stage_make(Service *service, BuildStage *ret, Error *err)
{
    StrList *lines = &ret->lines;

    *ret = (BuildStage){0};
    if (service->payload.kind == PAYLOAD_IMAGE) {
        ret->base_image = xstrdup(service->policy->isolation.image ?: "");
        return 0;
    }
    strlist_add(lines, "FROM ${BUILD_IMAGE} AS build");
    strlist_add(lines, "USER 0:0");
    strlist_addf(lines, "RUN install -d -o %d -g %d " IMAGE_SERVER " /home/build", IMAGE_USER,
                 IMAGE_USER);
    strlist_addf(lines, "USER %d:%d", IMAGE_USER, IMAGE_USER);
    strlist_add(lines, "ENV HOME=/home/build");
    strlist_add(lines, "WORKDIR " IMAGE_SERVER);
    if (add_steps(service, ret, err) < 0)
        return -1;
    strlist_add(lines, "RUN chmod -R a+rX,go-w,a-s .");
    return 0;
}

void build_stage_clear(BuildStage *stage)
{
    free(stage->base_image);
    free(stage->build_image);
    free(stage->context);
    strlist_clear(&stage->lines);
}
