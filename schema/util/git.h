/* The git command line. */
#pragma once

#include "schema/util/base.h"

typedef struct {
    const char *dir;
    const char *const *env; /* NAME=value pairs to add, ending with NULL; may be NULL */
    const char *input;      /* a file for standard input; may be NULL */
    const char *output;     /* a file for standard output; NULL captures it */
} Git;

/* Runs git with the arguments that follow, up to NULL. Returns its output without the final newline. The
 * error carries git's own message. Variables that would point git at another repository are not passed on. */
G_GNUC_NULL_TERMINATED char *git_read(const Git *git, GError **error, ...);
/* The same, for its effect. */
G_GNUC_NULL_TERMINATED bool git_run(const Git *git, GError **error, ...);
/* The same, for output that -z separates with NUL. */
G_GNUC_NULL_TERMINATED GPtrArray *git_list(const Git *git, GError **error, ...);
