/* A YAML or JSON document as a tree that remembers where each value was written.
 *
 * Scalars are never typed by YAML's rules: `3.10` and `no` stay text until a reader asks for a number or a
 * boolean. Errors read "FILE:LINE: FIELD: what is wrong". */
#pragma once

#include "schema/util/base.h"

enum { DOCUMENT_MAX_BYTES = 1 << 20 };

typedef struct Document Document;
typedef enum { NODE_SCALAR, NODE_LIST, NODE_MAP } NodeKind;

/* Nodes belong to their document. An alias is a second pointer to its anchor's node. */
typedef struct Node {
    NodeKind kind;
    const char *text; /* of a scalar */
    bool plain;       /* a scalar without quotes */
    GPtrArray *keys;  /* of a map: scalar nodes */
    GPtrArray *items; /* of a list; of a map, the value of each key */
    size_t line;
    const struct Node *parent;
    const char *key; /* what the parent map calls this node */
    const Document *document;
} Node;

/* A file's text as UTF-8 without a byte-order mark. "-" is standard input. */
char *document_read(const char *path, GError **error);
Document *document_parse(const char *file, const char *text, GError **error);
void document_free(Document *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Document, document_free)
Node *document_root(const Document *document);

/* NULL if `map` is NULL, is not a map or lacks the key. */
Node *node_get(const Node *map, const char *key);
/* Whether the node is absent, or nothing or `null` was written. */
bool node_is_null(const Node *node);
/* "FILE:LINE: FIELD". */
char *node_place(const Node *node);

G_GNUC_PRINTF(3, 4) void node_set_error(const Node *node, GError **error, const char *format, ...);
#define node_fail(node, error, ...) (node_set_error(node, error, __VA_ARGS__), error_false())
/* Fails with text_unknown()'s message. */
bool node_fail_unknown(const Node *node, const char *noun, const char *word, const char *const *choices,
                       GError **error);

/* Requires a map, or null, whose keys are all among `known`. A NULL `known` admits any key. */
bool node_check_map(const Node *node, const char *const *known, GError **error);
bool node_check_scalar(const Node *node, GError **error);
/* The scalars of a list. A lone scalar is a list of one, and null a list of none. */
GPtrArray *node_scalars(Node *node, GError **error);
