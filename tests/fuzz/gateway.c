/* What the gateway reads: HTTP requests, their bodies and mirrored headers, and servers' lines. */
#include <signal.h>
#include <sys/socket.h>

#include "fuzz.h"
#include "gateway/access.h"
#include "gateway/lines.h"
#include "gateway/mirror.h"
#include "mcp/json_span.h"
#include "mcp/oracle.h"

enum {
    BODY_MAX = 1000
};

/* Whatever passes is one line, and has the id that we give it. */
static void check_message(void *context, Span text, const Envelope *envelope)
{
    Span id = json_span_get(text, "id");
    Envelope again;

    (void)context;
    if (text.length == 0)
        return;
    require(!memchr(text.text, '\n', text.length) && !memchr(text.text, '\r', text.length));
    require(id.length || !envelope->id.text[0]);

    AUTO_FREE char *edited = json_span_edit(text, (JsonEdit){id, "\"ours\""}, (JsonEdit){0});

    require(envelope_read(span_of(edited), &again));
    require(!id.length || text_equal(again.id.text, "\"ours\""));
    (void)reply_error_code(text);
}

static void check_server_lines(Span input)
{
    AUTO_FREE char *bytes = input_bytes(input);
    AUTO_JSON json_t *tools = json_new_object();
    Lines *lines = lines_new(400, check_message, NULL);

    mirror_learn(tools, input);
    lines_feed(lines, bytes, input.length / 2);
    lines_feed(lines, bytes + input.length / 2, input.length - input.length / 2);
    lines_free(lines);
}

static void check_body(Span input)
{
    AUTO_FREE char *bytes = input_bytes(input);
    __attribute__((cleanup(post_clear))) Post post = {0};
    Refusal refusal;
    json_error_t error;

    if (!post_read(bytes, input.length, &post, &refusal))
        return;

    AUTO_JSON json_t *tree = json_loadb(input.text, input.length, JSON_ALLOW_NUL, &error);

    require(tree || is_refused_for_a_value(&error));
    for (size_t i = 0; i < post.count; i++)
        check_message(NULL, post.items[i].text, &post.items[i].envelope);
}

static StrList heard; /* Each request, and the status of each refusal. */

static void on_fault(HttpCall *call, int status, const char *why)
{
    strlist_addf(&heard, "%d", status);
    http_respond(call, status, "text/plain", span_of(why));
}

static void on_head(void *context, HttpCall *call)
{
    const GatewaySettings settings = {.hosts = {(char *[]){(char *)"b.test", NULL}, 1},
                                      .origins = {(char *[]){(char *)"https://c.test", NULL}, 1}};
    const Access access = {&settings, true, {"0123456789abcdef"}};
    const char *credentials = http_header(call, "Authorization");
    Refusal refusal;

    (void)context;
    (void)http_header_lists(call, "Accept", "text/event-stream");
    if (!access_check_source(&access, call, &refusal) ||
        (credentials && !access_check_bearer(&access, call, &refusal)))
        on_fault(call, refusal.status, refusal.why);
    else if (!access_answer_preflight(&access, call))
        require(!credentials || text_ends_with(credentials, access.bearer.text));
}

/* A proxy that goes by the headers is told the method that the body has. */
static void check_mirroring(const HttpCall *call, const Post *post)
{
    AUTO_JSON json_t *tools = json_pack("{s{s[ss]}}", "t", "P", "arguments", "p");
    Refusal refusal;

    if (!mirror_claims_stateless(call, post) || !mirror_check(call, post->items, tools, &refusal))
        return;

    AUTO_JSON json_t *tree =
        json_loadb(post->items[0].text.text, post->items[0].text.length, 0, NULL);

    require(!tree || text_equal(json_string_at(tree, "method"), http_header(call, "Mcp-Method")));
}

static void on_request(void *context, HttpCall *call, char *body, size_t size)
{
    __attribute__((cleanup(post_clear))) Post post = {0};
    Refusal refusal;

    (void)context;
    require(size <= BODY_MAX && body[size] == '\0');
    strlist_addf(&heard, "%s %s %zu %s", http_method(call), http_path(call), size, body);
    if (post_read(body, size, &post, &refusal))
        check_mirroring(call, &post);
    http_respond(call, 200, NULL, (Span){0});
}

/* Gives what was heard. Hanging up must leave nothing behind, in whatever state. */
static char *hear(Span bytes, size_t piece)
{
    static struct event_base *loop;
    const HttpSetup setup = {1, BODY_MAX, 600000, on_head, on_request, on_fault, NULL};
    char answer[4096];
    int ends[2];

    loop = loop ?: must_have(event_base_new());
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) == 0);

    HttpServer *server = http_server_new(loop, &setup);

    http_server_accept(server, ends[1]);
    for (size_t at = 0; at < bytes.length; at += piece) {
        if (write(ends[0], bytes.text + at, piece < bytes.length - at ? piece : bytes.length - at) <
            0)
            break;
        do
            require(event_base_loop(loop, EVLOOP_NONBLOCK) >= 0);
        while (read(ends[0], answer, sizeof answer) > 0);
    }

    char *all = strlist_join(&heard, "\n");

    close_fd(&ends[0]);
    require(event_base_dispatch(loop) == 1);
    require(http_server_figures(server)->connections == 0 && !http_server_figures(server)->busy);
    http_server_free(server);
    strlist_clear(&heard);
    return all;
}

/* How the bytes were split must make no difference to the requests that are found in them. */
static void check_connection(Span input)
{
    size_t count = input_take(&input) % 8 + 2U;

    require(signal(SIGPIPE, SIG_IGN) != SIG_ERR);

    AUTO_FREE char *at_once = hear(input, input.length);
    AUTO_FREE char *in_pieces = hear(input, input.length / count + 1);

    require(text_equal(at_once, in_pieces));
}

const FuzzPart fuzz_parts[] = {
    {'l', check_server_lines}, {'b', check_body}, {'h', check_connection}, {0}};
