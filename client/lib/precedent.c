/* A series is named by what the runner finds, so this compares what goes into that: the workload, the files,
 * the suite, the data sets and the device. Where they may differ, the commit is measured again. */
#include "client/lib/precedent.h"

#include "client/lib/cli.h"
#include "client/lib/sources/suite.h"
#include "client/lib/upload.h"
#include "schema/secrets/withhold.h"
#include "schema/spec/subject.h"

struct Precedent {
    char *name, *variant;
    json_t *settings;
    char *cases;      /* the globs */
    GPtrArray *files; /* Pairs of a name and a hash */
    char *suite;      /* its digest, or NULL */
    char *data;       /* the submission's fingerprint of its data sets, or NULL */
};

static void copy_members(json_t *to, const json_t *from, const char *const *keys)
{
    for (; *keys; keys++)
        if (json_object_get(from, *keys))
            json_object_set(to, *keys, json_object_get(from, *keys));
}

static json_t *describe_settings(const Spec *spec, const char *variant)
{
    g_autoptr(json_t) whole = spec_describe(spec);
    json_t *settings = json_object();
    copy_members(settings, whole, (const char *const[]){ "device", "executor", "axes", "data", NULL });
    copy_members(settings, json_object_get(whole, "measure"),
                 (const char *const[]){ "metric", "flush_l2", "stream", "block_s", NULL });
    EACH(const Variant, each, spec->variants)
        if (streq(each->name, variant))
            copy_members(settings, json_array_get(json_object_get(whole, "variants"), each_index),
                         (const char *const[]){ "workload", "device", NULL });
    return settings;
}

Precedent *precedent_new(Sources *sources, const Submission *submission, GError **error)
{
    g_autoptr(Spec) spec = spec_load(submission, error);
    g_autoptr(GHashTable) files = spec ? upload_find_files(spec, error) : NULL;
    g_autoptr(Graft) graft = NULL;
    if (!files || !suite_find(sources, spec, submission, spec_subject(spec), &graft, error))
        return NULL;
    /* Stored submissions have their secrets masked. */
    g_autoptr(Submission) published = withhold_submission(cli_secrets(), submission);
    g_autoptr(Spec) masked = spec_load(published, NULL);
    Precedent *precedent = g_new0(Precedent, 1);
    precedent->name = secrets_mask_name(cli_secrets(), spec->name);
    precedent->variant = g_strdup(spec_subject(spec)->name);
    precedent->settings = describe_settings(masked ? masked : spec, precedent->variant);
    precedent->cases = texts_join(spec->cases, "\n");
    precedent->suite = graft ? g_strdup(graft_digest(graft)) : NULL;
    precedent->data = spec->data->len ? g_strdup(submission->fingerprint) : NULL;
    precedent->files = upload_hash_files(files);
    return precedent;
}

void precedent_free(Precedent *precedent)
{
    if (!precedent)
        return;
    g_free(precedent->name);
    g_free(precedent->variant);
    json_decref(precedent->settings);
    g_free(precedent->cases);
    g_ptr_array_unref(precedent->files);
    g_free(precedent->suite);
    g_free(precedent->data);
    g_free(precedent);
}

static bool has_files(const Precedent *precedent, const GPtrArray *files)
{
    g_autoptr(GHashTable) hashes = g_hash_table_new(g_str_hash, g_str_equal);
    EACH(const Pair, file, files)
        g_hash_table_insert(hashes, file->name, file->text);
    EACH(const Pair, file, precedent->files)
        if (!streq(file->text, g_hash_table_lookup(hashes, file->name)))
            return false;
    return files->len == precedent->files->len;
}

static bool is_alike(const Precedent *precedent, const MeasuringJob *job)
{
    g_autoptr(Spec) spec = job->submission ? spec_load(job->submission, NULL) : NULL;
    if (!spec)
        return false;
    const Pin *pin = list_find(job->submission->pins, precedent->variant);
    g_autoptr(json_t) settings = describe_settings(spec, precedent->variant);
    g_autofree char *cases = texts_join(spec->cases, "\n");
    return json_equal(settings, precedent->settings) && (!*cases || streq(cases, precedent->cases)) &&
           streq(pin && pin->suite ? pin->suite->digest : NULL, precedent->suite) &&
           (!precedent->data || streq(job->submission->fingerprint, precedent->data)) &&
           (!job->ended || has_files(precedent, job->files));
}

bool precedent_find(const Precedent *precedent, Link *link, const char *revision, int64_t *job,
                    GError **error)
{
    json_t *request =
        measured_request_to_json(&(MeasuredRequest){ precedent->name, precedent->variant, (char *)revision });
    json_set_text(request, "op", "measured");
    g_autoptr(json_t) reply = link_ask(link, request, error);
    g_autoptr(GPtrArray) jobs =
        reply ? records_from_json(measuring_job_type(), json_object_get(reply, "jobs"), error) : NULL;
    if (!jobs)
        return false;
    *job = 0;
    EACH(const MeasuringJob, other, jobs)
        if (!*job && is_alike(precedent, other))
            *job = other->job;
    return true;
}
