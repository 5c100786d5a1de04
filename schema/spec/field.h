/* Typed values from a document's maps, with `${name}` replaced.
 *
 * Each reader leaves `*value` alone when the key is absent, so callers set defaults first. */
#pragma once

#include "schema/spec/document.h"
#include "schema/util/json.h"

typedef struct {
    const json_t *variables; /* NULL leaves `${name}` as written */
    GStringChunk *strings;   /* owns the text that readers return */
} Fields;

/* A scalar's text, which may be empty. */
const char *field_expand(const Fields *fields, const Node *node, GError **error);

/* Text that is not empty. */
bool field_text(const Fields *fields, const Node *map, const char *key, const char **value, GError **error);
bool field_int(const Fields *fields, const Node *map, const char *key, int64_t min, int64_t max,
               int64_t *value, GError **error);
/* A number of at least `min`. "2%" is 0.02. */
bool field_number(const Fields *fields, const Node *map, const char *key, double min, double *value,
                  GError **error);
bool field_bool(const Fields *fields, const Node *map, const char *key, bool *value, GError **error);
bool field_duration(const Fields *fields, const Node *map, const char *key, int64_t *value_ns,
                    GError **error);
bool field_size(const Fields *fields, const Node *map, const char *key, int64_t *value_bytes, GError **error);
/* The position of the text among `choices`. */
bool field_choice(const Fields *fields, const Node *map, const char *key, const char *const *choices,
                  int *value, GError **error);
/* Appends the text of each scalar of a list. */
bool field_list(const Fields *fields, const Node *map, const char *key, GPtrArray *values, GError **error);
