/* From a submission to an accepted job: pins its sources, and sends all that it needs. The functions that
 * submit return the job's id once the daemon has it, or 0. */
#pragma once

#include "client/lib/sources/committed_spec.h"
#include "client/lib/sources/sources.h"

/* What a job, or a whole sweep, needs sent. */
typedef struct {
    GPtrArray *specs;  /* of the job, or of each member */
    GHashTable *files; /* by their names in the job, their paths here */
    GHashTable *pinned;
    Sources *sources;
    const CommittedSpec *committed; /* that its files come from, or NULL */
} Upload;

/* Adds the pins to `submission`. `schedule` names the one that it is a run of, or is NULL. */
Upload *upload_pack(Link *link, const Spec *spec, Submission *submission, const char *schedule,
                    GError **error);
/* The same for a followed spec. `committed` must outlive it. */
Upload *upload_pack_committed(Link *link, CommittedSpec *committed, const char *schedule, GError **error);
/* For a caller that lists the members itself. `pins` gets the job's, in place of any that it has. */
Upload *upload_new(void);
bool upload_add_job(Upload *upload, Link *link, const Submission *submission, GPtrArray *pins,
                    const char *schedule, GError **error);
void upload_free(Upload *upload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Upload, upload_free)
/* Whether the spec's files are there to be sent. */
bool upload_check_files(const Spec *spec, GError **error);
/* Those files, as an Upload has them; and for such a table, Pairs of each name and its content's hash. */
GHashTable *upload_find_files(const Spec *spec, GError **error);
GPtrArray *upload_hash_files(GHashTable *files);
bool upload_send_files(const Upload *upload, Link *link, GError **error);
/* With a NULL `upload`, submits with the pins that the submission has, and sends nothing else. */
int64_t upload_submit(const Upload *upload, Link *link, const Submission *submission, bool cancel_on_exit,
                      GError **error);
/* upload_pack(), and then upload_submit(). */
int64_t upload_pack_and_submit(Link *link, const Spec *spec, Submission *submission, bool cancel_on_exit,
                               GError **error);
