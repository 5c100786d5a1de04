/* A command's products: the files that it writes and that are part of its outcome. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Reads the case's list. Returns false if no variant has made one yet. With `removable`, the folder is not
 * the user's own. */
bool products_load(const char *list_path, bool removable);

/* These two follow folder_look() and one call. */

/* Makes the list, with the help of further calls. Returns the name of a file that was left out because it
 * changes from run to run, or NULL. */
const char *products_list(const char *list_path, void (*call)(void));
/* The name of a file from before `since_ns` that the call changed, though the reference did not; or NULL. */
const char *products_find_altered_input(int64_t since_ns);

/* The name of a file that the reference wrote only once, and that is not the same here; or NULL. */
const char *products_find_unlike_cache(void);

size_t products_count(void);
/* Removes those that the command made. A call after this has to write each one, or it lacks it. */
void products_clear(void);
uint64_t products_digest(uint64_t digest);
/* One key and value for each. */
void products_emit(FILE *file);
