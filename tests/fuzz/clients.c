/* MCP clients' files, in JSON, JSON with comments and TOML. */
#include "clients/round_trip.h"
#include "fuzz.h"
#include "policy/syntax/jsonc.h"

/* Whatever can be read comes back identical from wrap and unwrap, and is still readable after
 * unwrap alone. */
static void check_round_trip(Span input)
{
    const Client *client = &clients[input_take(&input) % client_count];
    AUTO_FREE char *text = input_bytes(input);
    AUTO_FREE char *wrapped = rewrite_all(client, text, input.length, true);

    if (!wrapped)
        return;

    AUTO_FREE char *back = rewrite_all(client, wrapped, strlen(wrapped), false);
    AUTO_FREE char *bare = rewrite_all(client, text, input.length, false);
    AUTO_FREE char *again = rewrite_all(client, bare, strlen(bare), true);

    require(back && text_equal(back, text));
    require(again);
}

static void check_value(const Value *ours, const json_t *theirs)
{
    const char *key = NULL;
    json_t *member = NULL;

    require(ours);
    if (json_is_string(theirs)) {
        require(ours->kind == VALUE_STRING && text_equal(ours->text, json_string_value(theirs)));
    } else if (json_is_array(theirs)) {
        require(ours->kind == VALUE_LIST && ours->children.count == json_array_size(theirs));
        for (size_t i = 0; i < ours->children.count; i++)
            check_value(ours->children.items[i], json_array_get(theirs, i));
    } else if (json_is_object(theirs)) {
        require(ours->kind == VALUE_MAP && ours->children.count == json_object_size(theirs));
        json_object_foreach((json_t *)theirs, key, member)
            check_value(value_get(ours, key), member);
    } else {
        require(ours->kind == VALUE_WORD);
    }
}

/* Plain JSON means to us what it means to Jansson. */
static void check_json(Span input)
{
    AUTO_FREE char *text = input_text(input);
    AUTO_JSON json_t *theirs = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
    AUTO_TREE Tree tree = {0};
    Error err;

    if (jsonc_parse(text, strlen(text), "file", &tree, &err) < 0)
        require(!theirs || strlen(text) > (size_t)2 * TREE_MAX_DEPTH);
    else if (theirs)
        check_value(tree.root, theirs);
}

const FuzzPart fuzz_parts[] = {{'w', check_round_trip}, {'j', check_json}, {0}};
