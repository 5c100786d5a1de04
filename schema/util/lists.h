/* Short lists of texts, and of named texts. Each owns what it holds, and keeps its order. */
#pragma once

#include "schema/util/base.h"

GPtrArray *texts_new(void);
void texts_add(GPtrArray *texts, const char *text);
G_GNUC_PRINTF(2, 3) void texts_printf(GPtrArray *texts, const char *format, ...);
bool texts_have(const GPtrArray *texts, const char *text);
/* Adds it unless the list has it. Returns whether it did. */
bool texts_add_once(GPtrArray *texts, const char *text);
char *texts_join(const GPtrArray *texts, const char *separator);

typedef struct {
    char *name, *text;
} Pair;

GPtrArray *pairs_new(void);
/* For a name that the list is known to lack. */
void pairs_add(GPtrArray *pairs, const char *name, const char *text);
void pairs_set(GPtrArray *pairs, const char *name, const char *text);
/* NULL if there is none, or no list. */
const char *pairs_get(const GPtrArray *pairs, const char *name);

/* In a list of structs whose first member is a name, the one of that name; or NULL. `list` may be NULL. */
void *list_find(const GPtrArray *list, const char *name);
/* Their names, ending with NULL. Free the array; the strings are borrowed. */
const char **list_names(const GPtrArray *list);
