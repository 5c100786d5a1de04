/* JSON as benchmark tools write it: with bare NaN and Infinity, and integers of any size. */
#pragma once

#include "schema/util/json.h"

/* May overwrite `text`. `line` is the number of its first line, for messages. */
json_t *decode_json(const char *path, int line, char *text, size_t size, GError **error);
/* Compact JSON in which NaN and the infinities are bare again, and numbers lose no digit. */
char *decode_to_text(const json_t *value);

/* Whether a decoded value is a number, finite or not. */
bool decode_is_number(const json_t *value);
/* NaN for anything else. */
double decode_number(const json_t *value);
/* A value, or its absence, in a few words for a message. */
char *decode_describe(const json_t *value);

/* JSON text without the blanks between its tokens, and with four spaces to a level. Tokens are unchanged. */
char *decode_compact(const char *text, size_t size);
char *decode_indent(const char *compact);
/* For a format whose names are keys, and text that decode_json() has taken: fails if one comes twice. */
bool decode_check_keys(const char *path, const char *text, size_t size, GError **error);
