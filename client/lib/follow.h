/* Waiting for a job, and showing its report. */
#pragma once

#include "client/lib/cli.h"
#include "client/lib/link.h"

/* The options of every command that ends in a report. */
typedef struct {
    char *artifacts, *columns;
    gboolean all, samples;
    GOptionEntry entries[5];
} Viewing;

void viewing_init(Viewing *viewing);
void viewing_clear(Viewing *viewing);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Viewing, viewing_clear)

/* Shows progress until the job ends, and returns its status. `job` is an id or a name. */
json_t *follow_progress(Link *link, const char *job, bool cancel_on_exit, GError **error);
json_t *follow_fetch_report(Link *link, const char *job, bool with_samples, GError **error);
/* Shows progress, then the report. */
bool follow_job(Cli *cli, Link *link, const char *job, bool cancel_on_exit, const Viewing *viewing,
                GError **error);
int follow_exit_status(const json_t *report);
/* Prints the report, saves the artifacts, and sets the exit status from the gate. */
bool follow_report(Cli *cli, Link *link, const char *job, const Viewing *viewing, GError **error);
/* Copies a job's "logs" or "timeline" to `out`; with `until_finished`, as it grows. */
bool follow_file(Link *link, const char *op, const char *job, FILE *out, bool until_finished, GError **error);
/* The same for a job's log, or those of a sweep's members. */
bool follow_logs(Link *link, const char *job, FILE *out, bool until_finished, GError **error);
