/* What reads the messages between client and server: the scanner, the filter of late replies, JSON
 * spans and the tool guard. Jansson is the judge. */
#include "fuzz.h"
#include "mcp/filtering.h"
#include "mcp/oracle.h"
#include "mcp/tool_guard.h"

/* Jansson steps over a NUL that follows a number or a word. */
static json_t *parse(Span text, json_error_t *error)
{
    return memchr(text.text, '\0', text.length)
               ? NULL
               : json_loadb(text.text, text.length, JSON_ALLOW_NUL, error);
}

static bool is_late(const json_t *message)
{
    const json_t *id = json_object_get(message, "id");

    return json_number_value(id) == 1 &&
           (json_object_get(message, "result") || json_object_get(message, "error"));
}

static void check_filter(const char *bytes, size_t size, size_t piece, bool is_json_line)
{
    Filtering before = filtering_begin(false);
    Filtering after = filtering_begin(true);

    filtering_feed(&before, bytes, size, piece);
    require(evbuffer_get_length(before.out) == size &&
            memcmp(evbuffer_pullup(before.out, -1), bytes, size) == 0);
    filtering_feed(&after, bytes, size, piece);
    filtering_feed(&after, "\n", 1, 1);

    size_t left = evbuffer_get_length(after.out);

    if (is_json_line && left > 0) {
        const char *text = (const char *)evbuffer_pullup(after.out, -1);
        AUTO_JSON json_t *passed = json_loadb(text, left, JSON_ALLOW_NUL, NULL);

        require(passed && !is_late(passed));
        for (size_t i = 0; i < json_array_size(passed); i++)
            require(!is_late(json_array_get(passed, i)));
    }
    filtering_end(&before);
    filtering_end(&after);
}

static void check_line(Span input, size_t piece)
{
    static Scanned whole;
    static Scanned split;
    AUTO_JSON json_t *parsed = parse(input, NULL);

    if (input.length == 0)
        return;
    scan_line(input.text, input.length, input.length, &whole);
    scan_line(input.text, input.length, piece, &split);
    require(scans_are_equal(&whole, &split));
    require(!parsed || input.length > TOKEN_MAX / 3 || scan_agrees(&split, parsed));
    check_filter(input.text, input.length, piece,
                 parsed && !memchr(input.text, '\n', input.length));
}

static void check_scanner(Span input)
{
    size_t piece = (size_t)input_take(&input) + 1;
    size_t size = input.length + SCAN_PADDING;
    AUTO_FREE char *padded = memset(xcalloc(size, 1), ' ', size);

    check_line(input, piece);
    check_line((Span){memcpy(padded, input.text, input.length), size}, piece);
}

static void check_span(Span span, const json_t *theirs) // NOLINT(misc-no-recursion)
{
    size_t count = 0;

    if (json_is_array(theirs)) {
        for (Span item = {0}; span_next(span, &item);)
            check_span(item, json_array_get(theirs, count++));
        require(count == json_array_size(theirs));
    } else if (json_is_object(theirs)) {
        for (Span key, value = {0}; span_next_member(span, &key, &value); count++) {
            AUTO_JSON json_t *name = json_span_scalar(key, SIZE_MAX);

            check_span(value, json_object_get(theirs, json_string_value(name)));
        }
        require(count == json_object_size(theirs));
        require(!json_span_get(span, "name").text == !json_object_get(theirs, "name"));
    } else {
        AUTO_JSON json_t *ours = json_span_scalar(span, SIZE_MAX);

        require(json_equal(ours, theirs));
    }
}

static void check_spans(Span input)
{
    AUTO_JSON json_t *theirs =
        memchr(input.text, '\0', input.length)
            ? NULL
            : json_loadb(input.text, input.length, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, NULL);
    Span checked;
    Span values[2];

    /* On any text they stay within bounds. */
    (void)span_members(input, (const char *[]){"name", NULL}, values);
    (void)json_span_get(json_span_get(input, "params"), "name");
    if (!span_from_text(input.text, input.length, &checked))
        require(!theirs || input.length >= (size_t)2 * SCANNER_CHECKED_DEPTH);
    else if (theirs)
        check_span(checked, theirs);
}

static void judge_page(void *context, ToolPage *page)
{
    (void)context;
    for (size_t i = 0; i < page->count; i++)
        page->items[i].may_pass = !text_equal(page->items[i].name, "bad");
}

static int judge_call(void *context, const char *name, const char **ret_rule, Error *err)
{
    (void)context;
    *ret_rule = "tools.deny";
    return text_equal(name, "bad") ? error_set(err, EPERM, "refused") : 0;
}

static void ignore_notice(void *context, const Notice *notice)
{
    (void)context;
    (void)notice;
}

static bool names_bad_tool(const json_t *holder)
{
    return text_equal(json_string_at(holder, "name"), "bad");
}

static void check_passed_message(const json_t *message, bool is_from_client)
{
    const json_t *tools = json_object_get(json_object_get(message, "result"), "tools");

    require(json_is_object(message));
    if (is_from_client && text_equal(json_string_at(message, "method"), "tools/call"))
        require(!names_bad_tool(json_object_get(message, "params")));
    for (size_t i = 0; !is_from_client && i < json_array_size(tools); i++)
        require(!names_bad_tool(json_array_get(tools, i)));
}

/* Each line that passed is JSON, and neither calls nor lists the tool "bad". */
static void check_passed(Span passed, bool is_from_client)
{
    require(!memchr(passed.text, '\r', passed.length) && !memchr(passed.text, 0, passed.length));
    while (passed.length > 0) {
        json_error_t error;
        AUTO_JSON json_t *line = parse(input_cut(&passed, '\n'), &error);

        require(line || is_refused_for_a_value(&error));
        if (json_is_object(line))
            check_passed_message(line, is_from_client);
        for (size_t i = 0; i < json_array_size(line); i++)
            check_passed_message(json_array_get(line, i), is_from_client);
    }
}

/* Feeds one side's stream, and checks what comes out. */
static void pass(ToolGuard *guard, bool is_from_client, Span stream, size_t piece)
{
    struct evbuffer *out = must_have(evbuffer_new());

    for (size_t at = 0; at < stream.length; at += piece) {
        bool is_last = stream.length - at <= piece;

        (is_from_client ? tool_guard_from_client : tool_guard_from_server)(
            guard, stream.text + at, is_last ? stream.length - at : piece, is_last, out);
    }
    if (evbuffer_get_length(out) > 0)
        check_passed((Span){(char *)evbuffer_pullup(out, -1), evbuffer_get_length(out)},
                     is_from_client);
    evbuffer_free(out);
}

/* It has the client's id byte for byte, even one that is not UTF-8. */
static void check_answer(const char *answer)
{
    json_error_t error;
    AUTO_JSON json_t *parsed = parse(span_of(answer), &error);

    require(json_object_get(parsed, "error") || is_refused_for_a_value(&error) ||
            json_error_code(&error) == json_error_invalid_utf8);
}

static void check_guard(Span input)
{
    size_t piece = (size_t)input_take(&input) + 1;
    ToolGuard *guard = tool_guard_new(&(ToolJudge){judge_page, judge_call, NULL},
                                      &(Notifier){ignore_notice, NULL});

    pass(guard, true, input_cut(&input, '|'), piece);
    pass(guard, false, input, piece);
    for (char *answer; (answer = tool_guard_take_answer(guard)); free(answer))
        check_answer(answer);
    tool_guard_free(guard);
}

const FuzzPart fuzz_parts[] = {{'s', check_scanner}, {'j', check_spans}, {'g', check_guard}, {0}};
