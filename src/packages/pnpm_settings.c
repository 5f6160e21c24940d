/* The config.yaml of pnpm 11 and later. A build gets a copy of its public part. */
#include <ctype.h>

#include "base/alloc.h"
#include "base/cleanup.h"
#include "base/json.h"
#include "base/text.h"
#include "packages/settings.h"
#include "policy/document.h"
#include "policy/spec.h"

static char *as_npm_spells(const char *key)
{
    char *spelt = xcalloc(2, strlen(key) + 1);

    for (char *at = spelt; *key; key++) {
        if (isupper((unsigned char)*key))
            *at++ = '-';
        *at++ = (char)tolower((unsigned char)*key);
    }
    return spelt;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by DOCUMENT_MAX_DEPTH.
static json_t *public_copy(const Gatherer *gatherer, const Node *node)
{
    Node *const *children = node->children.items;

    if (node->kind == NODE_TEXT) {
        AUTO_FREE char *text = npmrc_expand(gatherer, node->text);
        AUTO_FREE char *bare = without_credentials(text);

        gather_addresses(gatherer, text, true);
        return (node->is_plain ? json_loads(bare, JSON_DECODE_ANY, NULL) : NULL) ?: json_text(bare);
    }

    json_t *copy = node->kind == NODE_LIST ? json_new_array() : json_new_object();

    for (size_t i = 0; i < node->children.count; i++) {
        if (node->kind == NODE_LIST) {
            json_push(copy, public_copy(gatherer, children[i]));
            continue;
        }

        AUTO_FREE char *key = without_credentials(children[i]->text);

        gather_addresses(gatherer, children[i]->text, true);
        json_put(copy, key, public_copy(gatherer, children[++i]));
    }
    return copy;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by DOCUMENT_MAX_DEPTH.
static void gather_logins(const Gatherer *gatherer, const Node *node)
{
    if (node->kind == NODE_TEXT) {
        AUTO_FREE char *token = npmrc_expand(gatherer, node->text);

        gather_secret(gatherer, token);
    }
    for (size_t i = 1; node->kind == NODE_MAP && i < node->children.count; i += 2)
        gather_logins(gatherer, node->children.items[i]);
}

static void gather_entry(const Gatherer *gatherer, const char *key, const Node *value, json_t *copy)
{
    AUTO_FREE char *name = as_npm_spells(key);
    AUTO_FREE char *text = value->kind == NODE_TEXT ? npmrc_expand(gatherer, value->text) : NULL;
    bool lists_registries = text_equal(name, "registries") || text_equal(name, "named-registries");

    if (lists_registries)
        gather_registry(gatherer);
    if (text_equal(name, "_auth"))
        gather_logins(gatherer, value);
    else if (text)
        npmrc_gather_setting(gatherer, name, text);
    if (npmrc_is_public(name) || lists_registries)
        json_put(copy, key, public_copy(gatherer, value));
}

void pnpm_gather_yaml(const Gatherer *gatherer, const char *path)
{
    const Gatherer in_file = gatherer_for(gatherer, path);
    Settings *settings = gatherer->settings;
    __attribute__((cleanup(document_clear))) Document document = {0};
    AUTO_FREE char *text = gather_text(gatherer, path);
    AUTO_JSON json_t *copy = json_new_object();
    size_t secrets_before = settings->secrets.count;
    Error fault;

    if (text && document_parse(text, path, &document, &fault) < 0)
        strlist_addf(&settings->obstacles, "pnpm's settings cannot be read: %s", fault.message);
    else if (document.root && document.root->kind == NODE_MAP)
        for (size_t i = 0; i + 1 < document.root->children.count; i += 2)
            gather_entry(&in_file, document.root->children.items[i]->text,
                         document.root->children.items[i + 1], copy);
    gather_note_exposure(gatherer, path, secrets_before);
    settings->public_pnpm_yaml = json_line(copy);
}
