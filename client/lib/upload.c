#include "client/lib/upload.h"

#include <sys/stat.h>

#include "client/lib/cli.h"
#include "client/lib/sources/suite.h"
#include "schema/commit.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

static bool fail_missing(const char *place, const char *path, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_autoptr(GDir) dir = g_dir_open(parent, 0, NULL);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (const char *entry; dir && (entry = g_dir_read_name(dir));)
        g_strv_builder_add(builder, entry);
    g_auto(GStrv) entries = g_strv_builder_end(builder);
    const char *nearest = text_nearest(name, (const char **)entries);
    if (nearest)
        return fail(error, ERROR_INPUT, "%s: there is no file %s: did you mean \"%s\"?", place, path,
                    nearest);
    return fail(error, ERROR_INPUT, "%s: there is no file %s: paths start from the spec's folder", place,
                path);
}

static bool add_listed(GHashTable *files, const Spec *spec, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(spec->directory, name, NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return fail_missing(spec->files_place, path, error);
    g_autoptr(GError) problem = NULL;
    g_autoptr(GPtrArray) found = fs_list(spec->directory, name, &problem);
    if (!found)
        return fail(error, ERROR_INPUT, "%s: %s", spec->files_place, problem->message);
    if (found->len == 0)
        return fail(error, ERROR_INPUT, "%s: the folder %s has no files", spec->files_place, path);
    EACH(const char, file, found) {
        g_autofree char *local = g_build_filename(spec->directory, file, NULL);
        if (!g_utf8_validate(file, -1, NULL))
            return fail(error, ERROR_INPUT, "%s: the name of %s is not UTF-8: rename it", spec->files_place,
                        local);
        g_hash_table_insert(files, g_strdup(file), g_steal_pointer(&local));
    }
    return true;
}

GHashTable *upload_find_files(const Spec *spec, GError **error)
{
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    EACH(const char, name, spec->files)
        if (!add_listed(files, spec, name, error))
            return NULL;
    EACH(const Variant, variant, spec->variants) {
        const Workload *workload = &variant->workload;
        if (!workload->sent)
            continue;
        if (!g_file_test(workload->local, G_FILE_TEST_IS_REGULAR)) {
            fail_missing(workload->place, workload->local, error);
            return NULL;
        }
        const char *other = g_hash_table_lookup(files, workload->sent);
        if (other && !streq(other, workload->local))
            return fail_null(error, ERROR_INPUT, "%s: two files would be sent as \"%s\": rename one",
                             workload->place, workload->sent);
        g_hash_table_insert(files, g_strdup(workload->sent), g_strdup(workload->local));
    }
    return g_steal_pointer(&files);
}

bool upload_check_files(const Spec *spec, GError **error)
{
    g_autoptr(GHashTable) files = upload_find_files(spec, error);
    return files != NULL;
}

GPtrArray *upload_hash_files(GHashTable *files)
{
    GPtrArray *hashes = pairs_new();
    GHashTableIter iterator;
    void *name, *path;
    for (g_hash_table_iter_init(&iterator, files); g_hash_table_iter_next(&iterator, &name, &path);) {
        g_autofree char *hash = fs_hash(path, NULL);
        pairs_add(hashes, name, hash ? hash : "");
    }
    return hashes;
}

static bool add_files(Upload *upload, const Spec *spec, GError **error)
{
    g_autoptr(GHashTable) files = upload_find_files(spec, error);
    if (!files)
        return false;
    GHashTableIter iterator;
    void *name, *path;
    for (g_hash_table_iter_init(&iterator, files); g_hash_table_iter_next(&iterator, &name, &path);) {
        if (upload->committed && !committed_spec_provide(upload->committed, path, error))
            return false;
        g_hash_table_insert(upload->files, g_strdup(name), g_strdup(path));
    }
    return true;
}

Upload *upload_new(void)
{
    Upload *upload = g_new0(Upload, 1);
    upload->specs = g_ptr_array_new_with_free_func((GDestroyNotify)spec_free);
    upload->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    upload->pinned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, pin_free);
    upload->sources = sources_new();
    return upload;
}

void upload_free(Upload *upload)
{
    if (!upload)
        return;
    g_ptr_array_unref(upload->specs);
    g_hash_table_unref(upload->files);
    g_hash_table_unref(upload->pinned);
    sources_free(upload->sources);
    g_free(upload);
}

/* A sweep's members mostly have the same refs, which are pinned once: so they cannot get different commits
 * either. */
static Pin *pin_once(Upload *upload, const Variant *variant, const Graft *graft, GError **error)
{
    const char *suite = graft ? graft_digest(graft) : "";
    g_autofree char *key = variant->path
                               ? g_strdup_printf("%s %d %s", suite, variant->in_place, variant->path)
                               : g_strjoin("\n", suite, variant->source, variant->ref, NULL);
    Pin *pin = g_hash_table_lookup(upload->pinned, key);
    if (pin)
        return pin_copy(pin);
    pin = sources_pin(upload->sources, variant, graft, error);
    if (pin)
        g_hash_table_insert(upload->pinned, g_steal_pointer(&key), pin);
    return pin_copy(pin);
}

static Pin *pin_last(Upload *upload, Link *link, const Spec *spec, const Variant *next, const Graft *graft,
                     const char *schedule, GError **error)
{
    g_autofree char *name = secrets_mask_name(cli_secrets(), spec->name);
    g_autoptr(json_t) reply =
        link_ask(link,
                 json_pack("{ss ss ss ss ss* ss*}", "op", "last", "name", name, "variant", next->name,
                           "device", spec->device, "schedule", schedule, "executor", spec->executor),
                 error);
    if (!reply)
        return NULL;
    g_autoptr(Pin) pin = pin_from_json(json_object_get(reply, "pin"), NULL);
    if (!pin || pin->trees->len == 0)
        return pin_once(upload, next, graft, error);
    /* The daemon's copy outlives a force push. Only if that has been collected, or has another suite, is the
     * source asked again. */
    json_t *commits = json_array();
    EACH(const PinnedTree, tree, pin->trees)
        json_array_append_new(commits, json_text(tree->commit));
    g_autoptr(json_t) missing =
        link_ask(link, json_pack("{ss so}", "op", "missing", "commits", commits), error);
    if (!missing)
        return NULL;
    bool has_suite = !graft || (pin->suite && streq(pin->suite->digest, graft_digest(graft)));
    if (has_suite && json_array_size(json_object_get(missing, "commits")) == 0)
        return g_steal_pointer(&pin);
    if (!has_suite && (pin->dirty || !pin->revision))
        cli_say("warning: the suite has changed, so " SPEC_LAST
                " lacks the previous job's uncommitted changes");
    if (!has_suite && !pin->revision)
        return pin_once(upload, next, graft, error);
    const Variant again = { .source = next->path ? next->path : next->source,
                            .ref = pin->revision ? pin->revision : "",
                            .place = next->place };
    return pin_once(upload, &again, graft, error);
}

bool upload_add_job(Upload *upload, Link *link, const Submission *submission, GPtrArray *pins,
                    const char *schedule, GError **error)
{
    Spec *spec = spec_load(submission, error);
    if (!spec)
        return false;
    g_ptr_array_add(upload->specs, spec);
    if (upload->committed)
        committed_spec_redirect(upload->committed, spec);
    bool has_files = submission->like || (submission->run && !submission->follows);
    if (!has_files && !add_files(upload, spec, error))
        return false;
    g_ptr_array_set_size(pins, 0);
    EACH(const Variant, variant, spec->variants) {
        if (variant->in_place && link_is_remote(link))
            return fail(error, ERROR_INPUT,
                        "%s: %s is to be used in place, and the daemon is on another host\nhint: remove "
                        "\"in_place\" to send a copy, or submit the job there",
                        variant->place, variant->path);
        g_autoptr(Graft) graft = NULL;
        if (!suite_find(upload->sources, spec, submission, variant, &graft, error))
            return false;
        if (!variant->ref && !variant->path && !graft)
            continue;
        Pin *pin = streq(variant->ref, SPEC_LAST)
                       ? pin_last(upload, link, spec, spec->variants->pdata[variant_index + 1], graft,
                                  schedule, error)
                       : pin_once(upload, variant, graft, error);
        if (!pin)
            return false;
        set_text(&pin->variant, variant->name);
        g_ptr_array_add(pins, pin);
    }
    sources_read_trailers(upload->sources, spec, pins);
    return true;
}

static bool add_jobs(Upload *upload, Link *link, const Spec *spec, Submission *submission,
                     const char *schedule, GError **error)
{
    if (json_object_size(spec->sweep) == 0)
        return upload_add_job(upload, link, submission, submission->pins, schedule, error);
    g_ptr_array_unref(submission->members);
    submission->members = spec_sweep_members(spec);
    EACH(SweepMember, member, submission->members) {
        g_autoptr(Submission) own = spec_member_submission(submission, member);
        if (!upload_add_job(upload, link, own, member->pins, schedule, error))
            return false;
    }
    return true;
}

Upload *upload_pack(Link *link, const Spec *spec, Submission *submission, const char *schedule,
                    GError **error)
{
    g_autoptr(Upload) upload = upload_new();
    return add_jobs(upload, link, spec, submission, schedule, error) ? g_steal_pointer(&upload) : NULL;
}

Upload *upload_pack_committed(Link *link, CommittedSpec *committed, const char *schedule, GError **error)
{
    g_autoptr(Upload) upload = upload_new();
    upload->committed = committed;
    if (add_jobs(upload, link, committed->spec, committed->submission, schedule, error))
        return g_steal_pointer(&upload);
    committed_spec_explain(committed, error);
    return NULL;
}

static bool send_file(Link *link, const char *name, const char *path, GError **error)
{
    struct stat status;
    g_autofree char *sha256 = fs_hash(path, NULL);
    if (!sha256 || stat(path, &status) < 0)
        return fail(error, ERROR_INPUT, "cannot read %s: %s", path, g_strerror(errno));
    g_autoptr(json_t) reply = link_ask(link,
                                       json_pack("{ss ss ss sb}", "op", "upload", "file", name, "sha256",
                                                 sha256, "executable", (status.st_mode & S_IXUSR) != 0),
                                       error);
    if (!reply)
        return false;
    return json_get_bool(reply, "found") || link_upload(link, "file", name, path, error);
}

bool upload_send_files(const Upload *upload, Link *link, GError **error)
{
    GHashTableIter iterator;
    void *name, *path;
    for (g_hash_table_iter_init(&iterator, upload->files); g_hash_table_iter_next(&iterator, &name, &path);)
        if (!send_file(link, name, path, error))
            return false;
    return true;
}

int64_t upload_submit(const Upload *upload, Link *link, const Submission *submission, bool cancel_on_exit,
                      GError **error)
{
    if (upload && (!upload_send_files(upload, link, error) || !sources_send(upload->sources, link, error)))
        return 0;
    json_t *request = json_pack("{ss sb}", "op", "submit", "cancel_on_disconnect", cancel_on_exit);
    json_object_update_new(request, submission_to_json(submission));
    if (upload)
        json_object_set_new(request, "repositories",
                            records_to_json(repository_notes_type(), sources_notes(upload->sources)));
    g_autoptr(json_t) reply = link_ask(link, request, error);
    return json_get_int(reply, "job");
}

int64_t upload_pack_and_submit(Link *link, const Spec *spec, Submission *submission, bool cancel_on_exit,
                               GError **error)
{
    g_autoptr(Upload) upload = upload_pack(link, spec, submission, NULL, error);
    return upload ? upload_submit(upload, link, submission, cancel_on_exit, error) : 0;
}
