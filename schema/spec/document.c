#include "schema/spec/document.h"

#include <fcntl.h>
#include <yaml.h>

#include "schema/util/text.h"

enum { MAX_DEPTH = 32, MAX_EXPANDED_BYTES = 8 * DOCUMENT_MAX_BYTES, NODE_BYTES = 8 };

struct Document {
    char *file;
    Node *root;
    GPtrArray *nodes;
    GStringChunk *strings;
};

typedef struct {
    Node *node;
    size_t expanded_bytes;
} Anchor;

typedef struct {
    Document *document;
    yaml_parser_t yaml;
    const char *text;
    GHashTable *anchors;
    size_t expanded_bytes; /* the document's size so far, with aliases written out */
} Parser;

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_event_t, yaml_event_delete)

static size_t line_at(const char *text, size_t offset)
{
    size_t line = 1;
    for (size_t i = 0; i < offset && text[i]; i++)
        line += text[i] == '\n';
    return line;
}

char *document_read(const char *path, GError **error)
{
    g_auto(Fd) fd = streq(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    g_autofree char *bytes = g_malloc0(DOCUMENT_MAX_BYTES + 2);
    size_t size = 0;
    ssize_t got = -1;
    while (fd >= 0 && (got = read(fd, bytes + size, DOCUMENT_MAX_BYTES + 1 - size)) > 0)
        size += (size_t)got;
    if (got < 0)
        return fail_null(error, ERROR_INPUT, "cannot read %s: %s", path, g_strerror(errno));
    if (size > DOCUMENT_MAX_BYTES)
        return fail_null(error, ERROR_INPUT, "%s is larger than the limit of 1 MiB", path);
    if (g_str_has_prefix(bytes, "\xff\xfe") || g_str_has_prefix(bytes, "\xfe\xff")) {
        char *converted = g_convert(bytes, (gssize)size, "UTF-8", "UTF-16", NULL, &size, NULL);
        if (!converted)
            return fail_null(error, ERROR_INPUT, "%s is not valid UTF-16: save it as UTF-8", path);
        g_free(bytes);
        bytes = converted;
    }
    const char *invalid;
    if (!g_utf8_validate_len(bytes, size, &invalid))
        return fail_null(error, ERROR_INPUT, "%s:%zu: byte 0x%02x is not UTF-8 text: save the file as UTF-8",
                         path, line_at(bytes, (size_t)(invalid - bytes)), (guchar)*invalid);
    return g_strdup(bytes + (g_str_has_prefix(bytes, "\xef\xbb\xbf") ? 3 : 0));
}

static const char *syntax_hint(const Parser *parser, size_t line)
{
    g_auto(GStrv) lines = g_strsplit(parser->text, "\n", (int)line + 1);
    const char *text = line <= g_strv_length(lines) ? lines[line - 1] : "";
    if (text[strspn(text, " ")] == '\t')
        return " (indent with spaces, not tabs)";
    if (strstr(text, ": @"))
        return " (put quotes round a value that starts with @)";
    if (strstr(text, "${") && strstr(parser->yaml.problem, "','"))
        return " (inside {} or [], put quotes round \"${name}\")";
    if (strstr(parser->yaml.problem, "mapping values"))
        return " (put quotes round a value that contains \": \")";
    if (parser->yaml.context && strstr(parser->yaml.context, "alias"))
        return " (put quotes round a value that starts with *)";
    return "";
}

static bool next_event(Parser *parser, yaml_event_t *event, GError **error)
{
    const yaml_parser_t *yaml = &parser->yaml;
    if (yaml_parser_parse(&parser->yaml, event))
        return true;
    size_t line = yaml->error == YAML_READER_ERROR ? line_at(parser->text, yaml->problem_offset)
                                                   : yaml->problem_mark.line + 1;
    g_autofree char *context =
        yaml->context ? g_strdup_printf(" %s from line %zu", yaml->context, yaml->context_mark.line + 1)
                      : NULL;
    return fail(error, ERROR_INPUT, "%s:%zu: %s%s%s", parser->document->file, line, yaml->problem,
                context ? context : "", syntax_hint(parser, line));
}

static void node_free(void *data)
{
    Node *node = data;
    g_clear_pointer(&node->keys, g_ptr_array_unref);
    g_clear_pointer(&node->items, g_ptr_array_unref);
    g_free(node);
}

static Node *parse_node(Parser *parser, const yaml_event_t *event, Node *parent, const char *key, int depth,
                        GError **error);

/* Adds the entries of `<<: *anchor` that the map does not set itself. */
static bool merge(Node *map, const Node *from, GHashTable *seen, GError **error)
{
    if (from->kind == NODE_SCALAR)
        return node_fail(from, error, "<< takes a map, or a list of maps");
    for (guint i = 0; i < from->items->len; i++) {
        if (from->kind == NODE_LIST) {
            if (!merge(map, from->items->pdata[i], seen, error))
                return false;
            continue;
        }
        Node *key = from->keys->pdata[i];
        if (g_hash_table_contains(seen, key->text))
            continue;
        g_hash_table_insert(seen, (void *)key->text, key);
        g_ptr_array_add(map->keys, key);
        g_ptr_array_add(map->items, from->items->pdata[i]);
    }
    return true;
}

static bool parse_map(Parser *parser, Node *map, int depth, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    const Node *merged = NULL;
    for (;;) {
        g_auto(yaml_event_t) key_event = { 0 };
        g_auto(yaml_event_t) value_event = { 0 };
        if (!next_event(parser, &key_event, error))
            return false;
        if (key_event.type == YAML_MAPPING_END_EVENT)
            return !merged || merge(map, merged, seen, error);
        Node *key = parse_node(parser, &key_event, map, NULL, depth, error);
        if (!key)
            return false;
        if (key->kind != NODE_SCALAR)
            return node_fail(key, error, "a key must be plain text");
        const Node *earlier = g_hash_table_lookup(seen, key->text);
        if (earlier)
            return node_fail(key, error, "\"%s\" is given twice (first on line %zu)", key->text,
                             earlier->line);
        g_hash_table_insert(seen, (void *)key->text, key);
        if (!next_event(parser, &value_event, error))
            return false;
        Node *value = parse_node(parser, &value_event, map, key->text, depth, error);
        if (!value)
            return false;
        if (key->plain && streq(key->text, "<<")) {
            merged = value;
            continue;
        }
        g_ptr_array_add(map->keys, key);
        g_ptr_array_add(map->items, value);
    }
}

static bool parse_list(Parser *parser, Node *list, int depth, GError **error)
{
    for (;;) {
        g_auto(yaml_event_t) event = { 0 };
        if (!next_event(parser, &event, error))
            return false;
        if (event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        Node *item = parse_node(parser, &event, list, NULL, depth, error);
        if (!item)
            return false;
        g_ptr_array_add(list->items, item);
    }
}

static Node *resolve_alias(Parser *parser, const Node *place, const char *name, GError **error)
{
    const Anchor *anchor = g_hash_table_lookup(parser->anchors, name);
    if (anchor)
        parser->expanded_bytes += anchor->expanded_bytes;
    if (!anchor)
        node_set_error(place, error, "no anchor is named \"%s\": put quotes round a value that starts with *",
                       name);
    else if (parser->expanded_bytes > MAX_EXPANDED_BYTES)
        node_set_error(place, error, "aliases expand the document past the limit of 8 MiB");
    else
        return anchor->node;
    return NULL;
}

static bool fill_node(Parser *parser, Node *node, const yaml_event_t *event, int depth, GError **error)
{
    parser->expanded_bytes += NODE_BYTES;
    if (depth > MAX_DEPTH)
        return node_fail(node, error, "nested more than %d levels deep", MAX_DEPTH);
    if (event->type == YAML_SCALAR_EVENT) {
        node->text = g_string_chunk_insert(parser->document->strings, (const char *)event->data.scalar.value);
        node->plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && !event->data.scalar.tag;
        parser->expanded_bytes += event->data.scalar.length;
        return strlen(node->text) == event->data.scalar.length ||
               node_fail(node, error, "contains a NUL character");
    }
    node->items = g_ptr_array_new();
    if (event->type == YAML_SEQUENCE_START_EVENT) {
        node->kind = NODE_LIST;
        return parse_list(parser, node, depth + 1, error);
    }
    node->kind = NODE_MAP;
    node->keys = g_ptr_array_new();
    return parse_map(parser, node, depth + 1, error);
}

static Node *parse_node(Parser *parser, const yaml_event_t *event, Node *parent, const char *key, int depth,
                        GError **error)
{
    Node *node = g_new(Node, 1);
    *node = (Node){
        .line = event->start_mark.line + 1, .parent = parent, .key = key, .document = parser->document
    };
    g_ptr_array_add(parser->document->nodes, node);
    if (event->type == YAML_ALIAS_EVENT)
        return resolve_alias(parser, node, (const char *)event->data.alias.anchor, error);

    size_t bytes_before = parser->expanded_bytes;
    if (!fill_node(parser, node, event, depth, error))
        return NULL;
    const yaml_char_t *name = event->data.scalar.anchor;
    if (node->kind != NODE_SCALAR)
        name = node->kind == NODE_LIST ? event->data.sequence_start.anchor : event->data.mapping_start.anchor;
    if (name) {
        Anchor *anchor = g_new(Anchor, 1);
        *anchor = (Anchor){ node, parser->expanded_bytes - bytes_before };
        g_hash_table_insert(parser->anchors, g_strdup((const char *)name), anchor);
    }
    return node;
}

static bool parse_stream(Parser *parser, GError **error)
{
    Document *document = parser->document;
    for (;;) {
        g_auto(yaml_event_t) event = { 0 };
        if (!next_event(parser, &event, error))
            return false;
        if (event.type == YAML_STREAM_END_EVENT)
            return true;
        if (event.type == YAML_STREAM_START_EVENT || event.type == YAML_DOCUMENT_START_EVENT ||
            event.type == YAML_DOCUMENT_END_EVENT)
            continue;
        Node *root = parse_node(parser, &event, NULL, NULL, 0, error);
        if (!root)
            return false;
        if (node_is_null(document->root))
            document->root = root;
        else if (!node_is_null(root))
            return node_fail(root, error, "a second document starts here: keep one in each file");
    }
}

static gboolean join_surrogates(const GMatchInfo *match, GString *out, void *unused)
{
    g_autofree char *text = g_match_info_fetch(match, 0);
    if (text[1] == 'u')
        g_string_append_printf(out, "\\U%08lx",
                               0x10000 + ((strtol(text + 2, NULL, 16) & 0x3ff) << 10) +
                                   (strtol(text + 8, NULL, 16) & 0x3ff));
    else
        g_string_append(out, text);
    return false;
}

/* JSON writes a character past U+FFFF as two escapes, which libyaml refuses. */
static char *as_yaml(const char *text)
{
    if (text[strspn(text, " \t\r\n")] != '{' || !g_utf8_validate(text, -1, NULL))
        return g_strdup(text);
    g_autoptr(GRegex) escapes =
        g_regex_new("\\\\\\\\|\\\\u(?i:d[89ab][0-9a-f]{2})\\\\u(?i:d[c-f][0-9a-f]{2})", 0, 0, NULL);
    return g_regex_replace_eval(escapes, text, -1, 0, 0, join_surrogates, NULL, NULL);
}

Document *document_parse(const char *file, const char *text, GError **error)
{
    if (strlen(text) > DOCUMENT_MAX_BYTES)
        return fail_null(error, ERROR_INPUT, "%s is larger than the limit of 1 MiB", file);
    g_autoptr(Document) document = g_new0(Document, 1);
    document->file = g_strdup(file);
    document->nodes = g_ptr_array_new_with_free_func(node_free);
    document->strings = g_string_chunk_new(4096);

    g_autoptr(GHashTable) anchors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree char *yaml = as_yaml(text);
    Parser parser = { .document = document, .text = yaml, .anchors = anchors };
    yaml_parser_initialize(&parser.yaml);
    yaml_parser_set_input_string(&parser.yaml, (const unsigned char *)yaml, strlen(yaml));
    bool parsed = parse_stream(&parser, error);
    yaml_parser_delete(&parser.yaml);
    return parsed ? g_steal_pointer(&document) : NULL;
}

void document_free(Document *document)
{
    if (!document)
        return;
    g_free(document->file);
    g_ptr_array_unref(document->nodes);
    g_string_chunk_free(document->strings);
    g_free(document);
}

Node *document_root(const Document *document)
{
    return document->root;
}

Node *node_get(const Node *map, const char *key)
{
    if (!map || map->kind != NODE_MAP)
        return NULL;
    EACH(const Node, candidate, map->keys)
        if (streq(candidate->text, key))
            return map->items->pdata[candidate_index];
    return NULL;
}

bool node_is_null(const Node *node)
{
    return !node || (node->plain && (!*node->text || streq(node->text, "null") || streq(node->text, "~")));
}

char *node_place(const Node *node)
{
    g_autoptr(GString) field = g_string_new(NULL);
    g_assert(node);
    for (const Node *step = node; step; step = step->parent) {
        if (step->key && field->len)
            g_string_prepend_c(field, '.');
        if (step->key)
            g_string_prepend(field, step->key);
    }
    return g_strdup_printf("%s:%zu%s%s", node->document->file, node->line, field->len ? ": " : "",
                           field->str);
}

void node_set_error(const Node *node, GError **error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *place = node_place(node);
    fail(error, ERROR_INPUT, "%s: %s", place, message);
}

bool node_fail_unknown(const Node *node, const char *noun, const char *word, const char *const *choices,
                       GError **error)
{
    g_autofree char *message = text_unknown(noun, word, choices);
    return node_fail(node, error, "%s", message);
}

bool node_check_map(const Node *node, const char *const *known, GError **error)
{
    if (node_is_null(node))
        return true;
    if (node->kind != NODE_MAP)
        return node_fail(node, error, "expected a map such as {%s: ...}, found %s", known ? known[0] : "name",
                         node->kind == NODE_LIST ? "a list" : "a single value");
    EACH(const Node, key, node->keys)
        if (known && !g_strv_contains(known, key->text))
            return node_fail_unknown(key, "key", key->text, known, error);
    return true;
}

bool node_check_scalar(const Node *node, GError **error)
{
    return node->kind == NODE_SCALAR ||
           node_fail(node, error,
                     "expected a single value, found a %s: put quotes round it if it is meant as text",
                     node->kind == NODE_LIST ? "list" : "map");
}

GPtrArray *node_scalars(Node *node, GError **error)
{
    g_autoptr(GPtrArray) scalars = g_ptr_array_new();
    if (node && node->kind == NODE_LIST)
        g_ptr_array_extend(scalars, node->items, NULL, NULL);
    else if (!node_is_null(node))
        g_ptr_array_add(scalars, node);
    EACH(const Node, item, scalars)
        if (!node_check_scalar(item, error))
            return NULL;
    return g_steal_pointer(&scalars);
}
