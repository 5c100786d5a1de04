/* What `matrixctl ab` was asked to compare. */
#pragma once

#include "client/lib/submission.h"
#include "schema/spec/spec.h"

typedef struct {
    const char *build, *python, *device, *rtol, *atol, *kind;
    GStrv env, accept, suite;
    gboolean ignore_output, ignore_files, install, print_spec;
    Overrides overrides;
} AbOptions;

typedef struct {
    AbOptions options;
    const char *base, *test; /* `test` is NULL for the working tree */
    char *cwd, *top;
    char *start; /* the folder that the job starts in: `cwd`, unless that is within the suite */
    WorkloadKindId kind;
    char *workload;     /* a command, a Python file's absolute path, an asv folder or pytest's arguments */
    char *interpreter;  /* that a command for pytest named, or NULL */
    GPtrArray *modules; /* globs for the cases of the asv modules that were named; none selects all */
} Ab;

static inline void ab_clear(Ab *ab)
{
    g_free(ab->cwd);
    g_free(ab->top);
    g_free(ab->start);
    g_free(ab->workload);
    g_free(ab->interpreter);
    g_clear_pointer(&ab->modules, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ab, ab_clear)
