#include "client/lib/submission.h"

#include "schema/spec/document.h"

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
    submission->verdicts_only = overrides->verdicts_only;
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
    if (!text)
        return NULL;
    /* A pipe has no folder of its own, so its paths start from the current one. */
    g_autofree char *parent =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_path_get_dirname(path) : g_strdup(".");
    g_autofree char *directory = realpath(parent, NULL);
    if (!directory)
        return fail_null(error, ERROR_FAILED, "cannot find %s: %s", parent, g_strerror(errno));
    return submission_of_text(text, streq(path, "-") ? "<stdin>" : path, directory, overrides, error);
}

Submission *submission_fetch(Link *link, int64_t job, GError **error)
{
    json_t *request = json_pack("{ss sI sb}", "op", "submission", "job", (json_int_t)job, "secrets", true);
    Submission *submission = link_ask_record(link, request, "submission", submission_type(), error);
    if (!submission)
        return NULL;
    cli_note_secrets(submission);
    submission->like = job;
    return submission;
}
