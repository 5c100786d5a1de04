/* Conveniences over jansson. Getters accept NULL objects. */
#pragma once

#include <jansson.h>

#include "schema/util/base.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* A string with invalid UTF-8 replaced, or null for NULL. */
json_t *json_text(const char *text);
/* An array of such strings. */
json_t *json_texts(const GPtrArray *texts);
/* A real, or null for NaN and infinities. */
json_t *json_finite(double value);

void json_set_text(json_t *object, const char *key, const char *text);
void json_set_int(json_t *object, const char *key, int64_t value);
G_GNUC_PRINTF(2, 3) void json_append_printf(json_t *array, const char *format, ...);

/* Appends text unless the array has it. Returns whether it did. */
bool json_append_once(json_t *array, const char *text);

/* NULL unless the member is a string. */
const char *json_get_text(const json_t *object, const char *key);
const char *json_get_text_or(const json_t *object, const char *key, const char *fallback);
const char *json_text_at(const json_t *array, size_t index);
/* 0 unless the member is an integer. */
int64_t json_get_int(const json_t *object, const char *key);
/* NaN unless the member is a number. */
double json_get_number(const json_t *object, const char *key);
bool json_get_bool(const json_t *object, const char *key);

/* The member of that name, which is made an empty object or array if absent. Borrowed. */
json_t *json_ensure_object(json_t *object, const char *key);
json_t *json_ensure_array(json_t *object, const char *key);

/* One line of JSON, without a newline. */
char *json_to_line(const json_t *value);
/* Writes a JSON string, for text that is put together directly because a tree would be too slow. */
void json_quote(GString *out, const char *text, size_t size);
json_t *json_read_file(const char *path, GError **error);
bool json_write_file(const char *path, const json_t *value, GError **error);

/* An object's keys, ending with NULL. Free the array; the strings are borrowed. */
const char **json_keys(const json_t *object);
