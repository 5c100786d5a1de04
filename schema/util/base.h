/* What every module shares: the error convention, iteration and the clock. */
#pragma once

#include <errno.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MATRIX_ERROR g_quark_from_static_string("matrix-error")

/* The codes are matrixctl's exit statuses. */
typedef enum {
    ERROR_INPUT = 2,
    ERROR_FAILED = 3,
    ERROR_NO_DAEMON = 4,
} ErrorCode;

static inline bool error_false(void)
{
    return false;
}

/* Fill `error` and evaluate to false, or to NULL. */
#define fail(error, code, ...) (g_set_error(error, MATRIX_ERROR, code, __VA_ARGS__), error_false())
#define fail_null(error, code, ...) (g_set_error(error, MATRIX_ERROR, code, __VA_ARGS__), NULL)
#define fail_errno(error, action, path)                                                                      \
    fail(error, ERROR_FAILED, "cannot %s %s: %s", action, path, g_strerror(errno))

/* Runs the following statement with `item` set to each element of a GPtrArray. */
#define EACH(Type, item, array)                                                                              \
    for (guint item##_index = 0, item##_go = 1; item##_go && item##_index < (array)->len; item##_index++)    \
        for (Type *item = (item##_go = 0, (array)->pdata[item##_index]); !item##_go; item##_go = 1)

/* A descriptor that `g_auto(Fd)` closes. */
typedef int Fd;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Fd, close, -1)

/* Returns the descriptor, and leaves -1 in its place. */
static inline int fd_steal(int *fd)
{
    int stolen = *fd;
    *fd = -1;
    return stolen;
}

/* Adds each of `words`, which ends with NULL. */
static inline void strv_add_all(GStrvBuilder *builder, const char *const *words)
{
    for (; *words; words++)
        g_strv_builder_add(builder, *words);
}

/* Adds the arguments, up to the first that is NULL. */
#define strv_add(builder, ...) strv_add_all(builder, (const char *const[]){ __VA_ARGS__, NULL })

#define MICROSECOND_NS INT64_C(1000)
#define MILLISECOND_NS INT64_C(1000000)
#define SECOND_NS INT64_C(1000000000)

static inline int64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

/* String equality; NULL equals only NULL. */
static inline bool streq(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* Replaces an owned string by a copy of `text`, which may be NULL or a part of it. */
static inline void set_text(char **owned, const char *text)
{
    char *copy = g_strdup(text);
    g_free(*owned);
    *owned = copy;
}
