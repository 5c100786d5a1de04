#include "client/lib/submission.h"

#include <sys/stat.h>

#include "schema/spec/document.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

void overrides_init(Overrides *overrides)
{
    *overrides = (Overrides){
        .set_entries = { LIST_OPTION("set", &overrides->set, "Give a variable of the spec a value", "NAME=VALUE") },
        .entries = {
            LIST_OPTION("case", &overrides->cases, "Run only the cases that match; repeatable", "GLOB"),
            LIST_OPTION("axis", &overrides->axes, "Use these values of an axis; repeatable", "NAME=VALUE,..."),
            TEXT_OPTION("name", &overrides->name, "Keep the job's history under this name", "NAME"),
            TEXT_OPTION("priority", &overrides->priority, "Higher goes first", "N"),
            TEXT_OPTION("rounds", &overrides->rounds, "Time for at most this many rounds", "N"),
            TEXT_OPTION("seed", &overrides->seed, "Use this seed instead of a new one", "N"),
        },
    };
}

void overrides_clear(Overrides *overrides)
{
    g_strfreev(overrides->set);
    g_strfreev(overrides->cases);
    g_strfreev(overrides->axes);
    g_free(overrides->name);
    g_free(overrides->priority);
    g_free(overrides->rounds);
    g_free(overrides->seed);
}

Submission *submission_of_text(const char *text, const char *file, const char *directory,
                               const Overrides *overrides, GError **error)
{
    if (!g_utf8_validate(file, -1, NULL) || !g_utf8_validate(directory, -1, NULL))
        return fail_null(error, ERROR_INPUT, "the path %s is not UTF-8 text: move the spec", directory);
    if (overrides->name && !g_utf8_validate(overrides->name, -1, NULL))
        return fail_null(error, ERROR_INPUT, "--name: expected UTF-8 text");
    if (!g_utf8_validate(text, -1, NULL))
        return fail_null(error, ERROR_INPUT, "%s: the spec is not UTF-8 text", file);
    g_autoptr(Submission) submission = submission_new();
    submission->spec = g_strdup(text);
    submission->file = g_strdup(file);
    submission->directory = g_strdup(directory);
    submission->name = g_strdup(overrides->name);
    for (char **pair = overrides->set; pair && *pair; pair++) {
        g_auto(GStrv) parts = cli_split_pair("set", *pair, error);
        if (!parts)
            return NULL;
        pairs_set(submission->set, parts[0], parts[1]);
    }
    for (char **pair = overrides->axes; pair && *pair; pair++) {
        g_auto(GStrv) parts = cli_split_pair("axis", *pair, error);
        if (!parts)
            return NULL;
        AxisOverride *axis = list_find(submission->axes, parts[0]);
        if (!axis) {
            axis = axis_override_new();
            axis->name = g_strdup(parts[0]);
            g_ptr_array_add(submission->axes, axis);
        }
        texts_add(axis->values, parts[1]);
    }
    for (char **glob = overrides->cases; glob && *glob; glob++)
        texts_add(submission->cases, *glob);
    cli_note_secrets(submission);
    bool valid = cli_read_number("priority", overrides->priority, INT32_MIN, &submission->priority, error) &&
                 cli_read_number("rounds", overrides->rounds, 1, &submission->rounds, error) &&
                 cli_read_number("seed", overrides->seed, 0, &submission->seed, error);
    return valid ? g_steal_pointer(&submission) : NULL;
}

Submission *submission_read(const char *path, const Overrides *overrides, GError **error)
{
    g_autofree char *text = document_read(path, error);
    /* A pipe has no folder of its own, so its paths start from the current one. */
    g_autofree char *parent =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_path_get_dirname(path) : g_strdup(".");
    g_autofree char *directory = realpath(parent, NULL);
    if (text && !directory)
        fail_errno(error, "find", parent);
    return text && directory
               ? submission_of_text(text, streq(path, "-") ? "<stdin>" : path, directory, overrides, error)
               : NULL;
}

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

static bool add_listed(json_t *files, const Spec *spec, const char *name, GError **error)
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
        if (json_object_set_new(files, file, json_text(local)) < 0)
            return fail(error, ERROR_INPUT, "%s: the name of %s is not UTF-8: rename it", spec->files_place,
                        local);
    }
    return true;
}

json_t *submission_files(const Spec *spec, GError **error)
{
    g_autoptr(json_t) files = json_object();
    EACH(const char, name, spec->files)
        if (!add_listed(files, spec, name, error))
            return NULL;
    EACH(const Variant, variant, spec->variants) {
        const Workload *workload = &variant->workload;
        if (!workload->sent)
            continue;
        if (!g_file_test(workload->local, G_FILE_TEST_IS_REGULAR) &&
            !fail_missing(workload->place, workload->local, error))
            return NULL;
        if (!streq(json_get_text_or(files, workload->sent, workload->local), workload->local))
            return fail_null(error, ERROR_INPUT, "%s: two files would be sent as \"%s\": rename one",
                             workload->place, workload->sent);
        json_set_text(files, workload->sent, workload->local);
    }
    return g_steal_pointer(&files);
}

Submission *submission_fetch(Link *link, int64_t job, GError **error)
{
    g_autoptr(json_t) reply = link_ask(
        link, json_pack("{ss sI sb}", "op", "submission", "job", (json_int_t)job, "secrets", true), error);
    Submission *submission = submission_from_json(json_object_get(reply, "submission"), error);
    if (!submission)
        return NULL;
    cli_note_secrets(submission);
    submission->like = job;
    return submission;
}

void upload_free(Upload *upload)
{
    if (!upload)
        return;
    g_ptr_array_unref(upload->specs);
    json_decref(upload->files);
    g_hash_table_unref(upload->pinned);
    sources_free(upload->sources);
    g_free(upload);
}

/* A sweep's members mostly have the same refs, which are pinned once: so they cannot get different commits
 * either. */
static Pin *pin_once(Upload *upload, const Variant *variant, GError **error)
{
    g_autofree char *key = variant->path ? g_strdup_printf("%d %s", variant->in_place, variant->path)
                                         : g_strjoin("\n", variant->source, variant->ref, NULL);
    Pin *pin = g_hash_table_lookup(upload->pinned, key);
    if (!pin)
        pin = sources_pin(upload->sources, variant, error);
    if (pin && !g_hash_table_contains(upload->pinned, key))
        g_hash_table_insert(upload->pinned, g_steal_pointer(&key), pin);
    return pin_copy(pin);
}

static Pin *pin_last(Upload *upload, Link *link, const Spec *spec, const Variant *next, const char *schedule,
                     GError **error)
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
        return pin_once(upload, next, error);
    /* The daemon's copy outlives a force push. Only if that has been collected is the source asked again. */
    json_t *commits = json_array();
    EACH(const PinnedTree, tree, pin->trees)
        json_array_append_new(commits, json_text(tree->commit));
    g_autoptr(json_t) missing =
        link_ask(link, json_pack("{ss so}", "op", "missing", "commits", commits), error);
    if (!missing || json_array_size(json_object_get(missing, "commits")) == 0)
        return missing ? g_steal_pointer(&pin) : NULL;
    const Variant again = { .source = next->path ? next->path : next->source,
                            .ref = pin->revision ? pin->revision : "",
                            .place = next->place };
    return pin_once(upload, &again, error);
}

/* `pins` gets the spec's, in place of any that it has. */
static bool add_job(Upload *upload, Link *link, const Submission *submission, GPtrArray *pins,
                    const char *schedule, GError **error)
{
    Spec *spec = spec_load(submission, error);
    if (!spec)
        return false;
    g_ptr_array_add(upload->specs, spec);
    bool has_files = submission->like || submission->run;
    if (!has_files && json_object_update_new(upload->files, submission_files(spec, error)) < 0)
        return false;
    g_ptr_array_set_size(pins, 0);
    EACH(const Variant, variant, spec->variants) {
        if (!variant->ref && !variant->path)
            continue;
        Pin *pin =
            streq(variant->ref, SPEC_LAST)
                ? pin_last(upload, link, spec, spec->variants->pdata[variant_index + 1], schedule, error)
                : pin_once(upload, variant, error);
        if (!pin)
            return false;
        set_text(&pin->variant, variant->name);
        g_ptr_array_add(pins, pin);
    }
    sources_read_trailers(upload->sources, spec, pins);
    return true;
}

Upload *upload_pack(Link *link, const Spec *spec, Submission *submission, const char *schedule,
                    GError **error)
{
    g_autoptr(Upload) upload = g_new(Upload, 1);
    *upload = (Upload){ g_ptr_array_new_with_free_func((GDestroyNotify)spec_free), json_object(),
                        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, pin_free), sources_new() };
    if (json_object_size(spec->sweep) == 0)
        return add_job(upload, link, submission, submission->pins, schedule, error) ? g_steal_pointer(&upload)
                                                                                    : NULL;
    g_ptr_array_unref(submission->members);
    submission->members = spec_sweep_members(spec);
    EACH(SweepMember, member, submission->members) {
        g_autoptr(Submission) own = spec_member_submission(submission, member);
        if (!add_job(upload, link, own, member->pins, schedule, error))
            return NULL;
    }
    return g_steal_pointer(&upload);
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
    return reply && (json_get_bool(reply, "found") || link_upload(link, "file", name, path, error));
}

bool upload_send_files(const Upload *upload, Link *link, GError **error)
{
    const char *name;
    json_t *path;
    json_object_foreach(upload->files, name, path)
        if (!send_file(link, name, json_string_value(path), error))
            return false;
    return true;
}

int64_t submission_repeat(Link *link, const Submission *submission, bool cancel_on_exit, GError **error)
{
    json_t *request = json_pack("{ss sb}", "op", "submit", "cancel_on_disconnect", cancel_on_exit);
    json_object_update_new(request, submission_to_json(submission));
    g_autoptr(json_t) reply = link_ask(link, request, error);
    return json_get_int(reply, "job");
}

int64_t upload_submit(const Upload *upload, Link *link, const Submission *submission, bool cancel_on_exit,
                      GError **error)
{
    return upload_send_files(upload, link, error) && sources_send(upload->sources, link, error)
               ? submission_repeat(link, submission, cancel_on_exit, error)
               : 0;
}

int64_t submission_send(Link *link, const Spec *spec, Submission *submission, bool cancel_on_exit,
                        GError **error)
{
    g_autoptr(Upload) upload = upload_pack(link, spec, submission, NULL, error);
    return upload ? upload_submit(upload, link, submission, cancel_on_exit, error) : 0;
}
