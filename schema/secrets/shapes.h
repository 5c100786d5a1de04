/* What a secret looks like, by its name or by its text. docs/secrets.md has the rules in words. */
#pragma once

#include "schema/util/base.h"

#define WITHHELD "(withheld)"

typedef enum {
    NAME_NEUTRAL,
    NAME_OF_DIGEST, /* BASE, MODEL_SHA: hexadecimal is to be expected */
    NAME_DOUBTFUL,  /* SORT_KEY, TOKEN_GITHUB */
    NAME_SECRET,    /* HF_TOKEN, PGPASSWORD */
} NameKind;

typedef struct {
    size_t start, size;
    bool is_reference; /* it names variables, as in `Bearer $token`, and it is they that hold the secret */
} Span;

NameKind shapes_name(const char *name);
/* Whether a variable's name makes this value a secret. */
bool shapes_is_secret(const char *name, const char *value);
/* Whether a value that stands after a secret's name in running text is more than an ordinary word. */
bool shapes_is_credible(const char *text, size_t size);
/* Whether a variable is plainly a setting: numbers, words, paths and flags, under a harmless name. */
bool shapes_is_setting(const char *name, const char *value);

/* The Spans of passwords in URLs, of values after secret names, and of well-known kinds of token. `text` may
 * be any bytes. */
GArray *shapes_find(const char *text, size_t size);
/* The Spans of words that look random, in a variable's value or, with a NULL `name`, in a command. Paths,
 * commits, checksums and the names that tools make are passed over. */
GArray *shapes_find_random(const char *name, const char *text);
