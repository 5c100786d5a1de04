/* A submission, from a spec and a command line or from a stored job. */
#pragma once

#include "client/lib/cli.h"

/* The options that override a spec. */
typedef struct {
    GStrv set, cases, axes;
    const char *name, *priority, *rounds, *seed;
    gboolean verdicts_only;
} Overrides;

#define SET_OPTION(overrides)                                                                                \
    LIST_OPTION("set", &(overrides).set, "Give a variable of the spec a value", "NAME=VALUE")
#define OVERRIDE_OPTIONS(overrides)                                                                          \
    LIST_OPTION("case", &(overrides).cases, "Run only the cases that match; repeatable", "GLOB"),            \
        LIST_OPTION("axis", &(overrides).axes, "Use these values of an axis; repeatable", "NAME=VALUE,..."), \
        TEXT_OPTION("name", &(overrides).name, "Keep the job's history under this name", "NAME"),            \
        TEXT_OPTION("priority", &(overrides).priority, "Higher goes first", "N"),                            \
        TEXT_OPTION("rounds", &(overrides).rounds, "Time for at most this many rounds", "N"),                \
        TEXT_OPTION("seed", &(overrides).seed, "Use this seed instead of a new one", "N"),                   \
        FLAG_OPTION("verdicts-only", 0, &(overrides).verdicts_only,                                          \
                    "Spend no time on profiles, leaks, or first calls that have no limit")

/* `file` is the spec's name in messages, and `directory` is where its paths start. */
Submission *submission_of_text(const char *text, const char *file, const char *directory,
                               const Overrides *overrides, GError **error);
Submission *submission_read(const char *path, const Overrides *overrides, GError **error);

/* A stored job's submission, marked so that submitting it again uses that job's files. */
Submission *submission_fetch(Link *link, int64_t job, GError **error);
