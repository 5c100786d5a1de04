/* Waiting for a job, and showing its report. `job` is an id or a name. */
#pragma once

#include "client/lib/cli.h"
#include "client/lib/fetch.h"

/* The options of every command that ends in a report. */
typedef struct {
    const char *artifacts, *columns;
    gboolean all, samples;
} Viewing;

#define VIEWING_OPTIONS(viewing)                                                                             \
    TEXT_OPTION("artifacts", &(viewing).artifacts, "Also save the report, the samples and the log in DIR",   \
                "DIR"),                                                                                      \
        TEXT_OPTION("columns", &(viewing).columns, "Put an axis's values, or each variant, side by side",    \
                    "AXIS"),                                                                                 \
        FLAG_OPTION("all", 0, &(viewing).all, "Show every case of a long report"),                           \
        FLAG_OPTION("samples", 0, &(viewing).samples, "Include every round's samples in JSON")

/* Shows progress until the job ends, and returns its id; or 0. */
int64_t follow_progress(Link *link, const char *job, bool cancel_on_exit, GError **error);
/* Prints the report, saves the artifacts, and sets the exit status from the gate. */
bool follow_report(Cli *cli, const char *job, const Viewing *viewing, GError **error);
/* Both of those. */
bool follow_job(Cli *cli, const char *job, bool cancel_on_exit, const Viewing *viewing, GError **error);
int follow_exit_status(const Report *report);
/* Whether a line of progress counts on from the one before, as a round's does. */
bool follow_counts_on(const char *previous, const char *text);
