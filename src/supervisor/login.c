/* Brings a server's request for a browser to the user, and the browser's callback to the server. */
#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/json.h"
#include "net/events.h"
#include "net/link.h"
#include "store/browser_folder.h"
#include "supervisor/opener.h"
#include "supervisor/run.h"

enum {
    LINKS_PER_PERIOD = 3,
    PERIOD_MS = 60000,
    READ_PAUSE_MS = 100, /* So that a flood fills the FIFO, and costs us next to nothing. */
    LAST_READS_MAX = 16,
};

struct Login {
    BrowserFolder folder;
    Opener opener;
    struct event *readable, *pause, *callback_over;

    char text[LINK_MAX + 2]; /* One byte more than a link, which is enough to refuse it. */
    size_t length;
    uint64_t period_end_ms;
    unsigned shown; /* In this period. */
    bool has_extended;
};

static void refuse(const Run *run, const char *why)
{
    notify_text(run->notifier, NOTICE_DENIAL, "link-denied",
                "refused a request to open a browser: %s", why);
}

static bool is_too_soon(Login *login)
{
    uint64_t now = clock_now_ms();

    if (now >= login->period_end_ms) {
        login->period_end_ms = now + PERIOD_MS;
        login->shown = 0;
    }
    if (login->shown == LINKS_PER_PERIOD)
        return true;
    login->shown++;
    return false;
}

/* The port inside that the browser has to reach, or 0. A link to the loopback that no rule allows
 * can only mean a page of the server's own. */
static uint16_t port_to_publish(const NetworkPolicy *network, const WebLink *link)
{
    if (network->mode == NETWORK_FULL)
        return 0;
    if (link->callback_port)
        return link->callback_port;
    return link_is_to_loopback(link) && link_judge(network, link) == LINK_LOCAL ? link->port : 0;
}

static int publish(Run *run, uint16_t port, Error *err)
{
    uint64_t login_ms = run->policy->timeouts.login_ms;

    if (!run->network) {
        error_set(err, ENOTSUP, "this kind of isolation cannot publish port %u", port);
        return error_mend(err, "log in once with --net full, under the same name");
    }

    int result = network_publish_callback(run->network, port, err);

    if (result <= 0)
        return result;
    if (login_ms != UNLIMITED)
        event_arm_for(run->login->callback_over, login_ms);

    AUTO_JSON json_t *fields = json_new_object();
    AUTO_FREE char *message = xasprintf("published port %u on the host's loopback for a login (%s)",
                                        port, duration_text(login_ms).text);

    json_put(fields, "port", json_integer(port));
    notify(run->notifier, &(Notice){NOTICE_WARNING, "callback-published", message, NULL, fields});
    return 0;
}

/* Returns what the user should know about a link that was not opened, or NULL. */
static char *try_to_open(Run *run, const WebLink *link, const char *text)
{
    const NetworkPolicy *network = &run->policy->network;
    LinkVerdict verdict = link_judge(network, link);

    if (verdict == LINK_LOCAL)
        return xstrdup("it was not opened, since it leads to this host or its network; open it "
                       "yourself if you expect that");
    if (network->mode == NETWORK_NONE)
        return xstrdup("it was not opened, since the server has no network, and a link can carry "
                       "data out; open it yourself if you expect it");
    if (verdict == LINK_UNLISTED)
        return xasprintf("it was not opened, since the server may not reach that host; open it "
                         "yourself, or add --allow-host %s",
                         host_text(&link->host, link->port).text);
    if (opener_open(&run->login->opener, text))
        return NULL;
    return xstrdup("open it yourself; if your client hides standard error, run the same command "
                   "once in a terminal");
}

/* The link itself may hold secrets, so it goes to standard error alone. */
static void announce(Run *run, const WebLink *link, const char *text, const char *advice)
{
    AUTO_JSON json_t *fields = json_new_object();
    AUTO_FREE char *origin = link_origin(link);
    AUTO_FREE char *line = xasprintf("mcpcage: %s", text);
    AUTO_FREE char *message = xasprintf("the server asks you to visit a link to %s%s", origin,
                                        advice ? "" : ", which goes to your browser");

    json_put(fields, "origin", json_text(origin));
    json_put(fields, "opened", json_boolean(!advice));
    notify(run->notifier, &(Notice){NOTICE_WARNING, "link", message, advice, fields});
    relay_say(run->relay, line);
}

static void handle(Run *run, const char *text)
{
    Login *login = run->login;
    AUTO_FREE char *advice = NULL;
    WebLink link;
    Error err = {0};

    if (link_parse(text, &link, &err) < 0) {
        refuse(run, err.message);
        return;
    }
    if (is_too_soon(login)) {
        refuse(run, "the server has made too many within a minute");
        return;
    }

    uint16_t port = run->is_over ? 0 : port_to_publish(&run->policy->network, &link);

    if (port && publish(run, port, &err) < 0) {
        reporter_error(run->reporter, "callback-failed", &err);
        advice = xstrdup("it was not opened, since the login would not come back to the server, "
                         "and could go to another program");
    } else {
        advice = try_to_open(run, &link, text);
    }
    announce(run, &link, text, advice);
    /* Only once, or a server could put its timeout off for ever. */
    if (!login->has_extended)
        relay_extend_startup(run->relay, run->policy->timeouts.login_ms);
    login->has_extended = true;
}

static bool read_requests(Run *run)
{
    Login *login = run->login;
    char bytes[4096];
    ssize_t size = read(login->folder.requests_fd, bytes, sizeof bytes);

    for (ssize_t i = 0; i < size; i++) {
        if (bytes[i] && login->length <= LINK_MAX)
            login->text[login->length++] = bytes[i];
        if (bytes[i] || !login->length)
            continue;
        login->text[login->length] = '\0';
        login->length = 0;
        handle(run, login->text);
    }
    return size > 0;
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    Run *run = context;

    (void)fd, (void)what;
    read_requests(run);
    event_arm_for(run->login->pause, READ_PAUSE_MS);
}

static void on_pause_over(evutil_socket_t fd, short what, void *context)
{
    const Run *run = context;

    (void)fd, (void)what;
    event_arm(run->login->readable);
}

static void on_callback_over(evutil_socket_t fd, short what, void *context)
{
    const Run *run = context;

    (void)fd, (void)what;
    network_withdraw_callback(run->network);
    notify_text(run->notifier, NOTICE_RECORD, "callback-withdrawn",
                "the port of the login is no longer published");
}

int login_prepare(Run *run, Error *err)
{
    if (!run->policy->requires_oauth)
        return 0;
    run->login = xcalloc(1, sizeof *run->login);
    run->login->folder = BROWSER_FOLDER_NONE;
    run->login->opener = OPENER_NONE;
    return browser_folder_make(&run->store, run->plan, &run->login->folder, err);
}

int login_watch(Run *run, Error *err)
{
    Login *login = run->login;

    if (!login)
        return 0;
    login->readable =
        must_have(event_new(run->loop, login->folder.requests_fd, EV_READ, on_readable, run));
    login->pause = must_have(evtimer_new(run->loop, on_pause_over, run));
    login->callback_over = must_have(evtimer_new(run->loop, on_callback_over, run));
    event_arm(login->readable);
    return opener_start(run->plan, &login->opener, err);
}

void login_conclude(Run *run)
{
    for (int i = 0; run->login && i < LAST_READS_MAX; i++)
        if (!read_requests(run))
            break;
}

void login_enlist(const Login *login, Steward *steward)
{
    if (!login)
        return;
    steward_keep(steward, login->folder.parent_fd);
    steward_keep(steward, login->folder.requests_fd);
}

void login_remove_folder(Login *login)
{
    if (login)
        browser_folder_remove(&login->folder);
}

void login_disown_folder(Login *login)
{
    if (login)
        login->folder.id[0] = '\0';
}

pid_t login_helper(const Login *login)
{
    return login ? login->opener.process.pid : 0;
}

void login_free(Login *login)
{
    if (!login)
        return;
    event_drop(&login->readable);
    event_drop(&login->pause);
    event_drop(&login->callback_over);
    opener_end(&login->opener);
    browser_folder_remove(&login->folder);
    free(login);
}
