/* JSON that is written a piece at a time, because a tree of it all would take too much memory. */
#pragma once

#include "daemon/store/store.h"

typedef struct Draft Draft;

Draft *draft_new(void);
void draft_free(Draft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Draft, draft_free)

/* Each adds to the object or array that was opened last. `key` is NULL in an array, and needs no escapes. */
void draft_open_object(Draft *draft, const char *key);
void draft_open_array(Draft *draft, const char *key);
void draft_add(Draft *draft, const char *key, const json_t *value);
/* Adds all of an object's members, or all of an array's items. */
void draft_extend(Draft *draft, const json_t *container);
void draft_close(Draft *draft);

/* How many objects and arrays are open. */
size_t draft_depth(const Draft *draft);
/* Of the text that has not been taken yet. */
size_t draft_size_bytes(const Draft *draft);
char *draft_take(Draft *draft);

/* Writes an answer to a request into an object that is open. The store and the request must outlive the
 * state. */
typedef struct {
    void *(*open)(Store *store, const json_t *request, GError **error);
    /* Writes a little more, and closes the object after the last of it. */
    bool (*write)(void *state, Draft *draft, GError **error);
    void (*free)(void *state);
} Drafter;
