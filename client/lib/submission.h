/* From a spec and a command line to an accepted job. */
#pragma once

#include "client/lib/cli.h"
#include "client/lib/link.h"
#include "client/lib/sources/sources.h"
#include "schema/spec/spec.h"

/* The options that override a spec. */
typedef struct {
    GStrv set, cases, axes;
    char *name, *priority, *rounds, *seed;
    GOptionEntry set_entries[2], entries[7];
} Overrides;

void overrides_init(Overrides *overrides);
void overrides_clear(Overrides *overrides);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Overrides, overrides_clear)

/* `file` is the spec's name in messages, and `directory` is where its paths start. */
Submission *submission_of_text(const char *text, const char *file, const char *directory,
                               const Overrides *overrides, GError **error);
Submission *submission_read(const char *path, const Overrides *overrides, GError **error);

/* The files that travel with the job: their names there, to their paths here. */
json_t *submission_files(const Spec *spec, GError **error);
/* Pins the spec's sources, sends all that the job needs, and returns its id once the daemon has it; or 0. */
int64_t submission_send(Link *link, const Spec *spec, Submission *submission, bool cancel_on_exit,
                        GError **error);
/* A stored job's submission, marked so that submitting it again uses that job's files. */
Submission *submission_fetch(Link *link, int64_t job, GError **error);
/* Submits with the pins that it has, and sends nothing else. */
int64_t submission_repeat(Link *link, const Submission *submission, bool cancel_on_exit, GError **error);

/* The steps of submission_send(). An upload is what a job, or a whole sweep, needs sent. */
typedef struct {
    GPtrArray *specs; /* of the job, or of each member */
    json_t *files;
    GHashTable *pinned;
    Sources *sources;
} Upload;

/* Adds the pins to `submission`. `schedule` names the one that it is a run of, or is NULL. */
Upload *upload_pack(Link *link, const Spec *spec, Submission *submission, const char *schedule,
                    GError **error);
void upload_free(Upload *upload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Upload, upload_free)
bool upload_send_files(const Upload *upload, Link *link, GError **error);
int64_t upload_submit(const Upload *upload, Link *link, const Submission *submission, bool cancel_on_exit,
                      GError **error);
