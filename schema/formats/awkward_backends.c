/* awkward-matrix's cuda_matrix: the report of one backend (cpu, raw or compute), and the comparison of all
 * three. Each backend is a variant. */
#include "schema/formats/awkward.h"

bool awkward_backends_recognise(const json_t *root)
{
    return json_object_get(root, "schema") && json_is_array(json_object_get(root, "cases")) &&
           (json_get_text(root, "mode") || json_is_object(json_object_get(root, "environments")));
}

/* kernel/FIXTURE, or operation/NAME/LAYOUT/DTYPE/SHAPE. */
static Case *split_case(const char *name)
{
    static const char *const axes[] = { "layout", "dtype", "shape" };
    g_auto(GStrv) parts = g_strsplit(name, "/", -1);
    guint count = g_strv_length(parts);
    if (count == 2 && streq(parts[0], "kernel") && *parts[1])
        return case_new(parts[1]);
    if (count != 2 + G_N_ELEMENTS(axes) || !streq(parts[0], "operation") || !*parts[1])
        return case_new(name);
    Case *id = case_new(parts[1]);
    for (size_t i = 0; i < G_N_ELEMENTS(axes); i++)
        case_add_value(id, axes[i], parts[2 + i], false);
    return id;
}

/* The harness writes Python's spelling of bytes, b'NAME'. */
static const char *device_name(Reader *reader, const char *text)
{
    size_t length = text ? strlen(text) : 0;
    if (length < strlen("b''") || !g_str_has_prefix(text, "b'") || text[length - 1] != '\'')
        return reader_keep(reader, text);
    g_autofree char *name = g_strndup(text + strlen("b'"), length - strlen("b''"));
    return reader_keep(reader, name);
}

static ResultRun *add_backend(Reader *reader, const char *mode, const json_t *environment)
{
    static const char *const facts[] = { "python", "platform", "packages", "cuda_runtime", "cuda_driver" };
    ResultRun *run = reader_add_run(reader, 0);
    run->variant = reader_keep(reader, mode);
    run->revision = reader_keep(reader, json_get_text(environment, "git_sha"));
    run->dirty = json_get_bool(environment, "git_dirty");
    run->device = device_name(reader, json_get_text(environment, "device"));
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        reader_copy_fact(run->environment, facts[i], environment, facts[i]);
    /* These are what is measured, so two jobs that differ in them can still be compared. */
    json_object_del(json_object_get(run->environment, "packages"), "awkward");
    json_object_del(json_object_get(run->environment, "packages"), "awkward-cpp");
    return run;
}

/* An operation is timed even if it refuses its input. Only two errors are meant to happen. */
static const char *find_refusal(const json_t *entry)
{
    const json_t *errors = json_object_get(entry, "errors");
    for (size_t i = 0; !json_object_get(entry, "kernel") && i < json_array_size(errors); i++) {
        const char *message = json_get_text_or(json_array_get(errors, i), "message", "");
        if (!strstr(message, "index out of range") && !strstr(message, "not regular"))
            return message;
    }
    return NULL;
}

/* `judged` is what the comparison says of the entry's parity, or NULL. */
static bool read_entry(Reader *reader, ResultRun *run, const char *name, const json_t *entry,
                       const json_t *judged, GError **error)
{
    ResultCase *self = reader_add_case(reader, run, split_case(name));
    if (!awkward_read_status(reader, self, entry, error))
        return false;
    if (!awkward_is_timed(self))
        return true;
    const char *parity = json_get_text(judged, "parity"), *refusal = find_refusal(entry);
    if (streq(parity, "failed"))
        reader_set_outcome(reader, self, PARITY_FAILED, json_get_text(judged, "reason"));
    else if (refusal)
        reader_set_outcome(reader, self, PARITY_SKIPPED, refusal);
    else if (streq(parity, "passed"))
        self->parity = PARITY_PASSED;
    return !awkward_is_timed(self) || awkward_read_times(reader, self, entry, error);
}

static bool read_report(Reader *reader, const json_t *root, GError **error)
{
    ResultRun *run = add_backend(reader, json_get_text(root, "mode"), json_object_get(root, "environment"));
    reader_copy_fact(run->environment, "workload_sha256", root, "harness_sha256");
    reader_copy_fact(run->environment, "manifest_sha256", root, "manifest_sha256");
    reader_copy_fact(run->environment, "settings", root, "settings");
    reader_copy_fact(run->environment, "complete", root, "complete");
    json_t *entry;
    size_t index;
    json_array_foreach(json_object_get(root, "cases"), index, entry) {
        reader_at(reader, "cases[%zu]", index);
        const char *name = reader_text(reader, entry, "id", error);
        if (!name || !read_entry(reader, run, name, entry, NULL, error))
            return false;
    }
    return true;
}

static bool read_compared(Reader *reader, const json_t *root, const char *mode, GError **error)
{
    ResultRun *run = add_backend(reader, mode, json_object_get(json_object_get(root, "environments"), mode));
    json_t *row;
    size_t index;
    json_array_foreach(json_object_get(root, "cases"), index, row) {
        reader_at(reader, "cases[%zu], for %s", index, mode);
        const char *name = reader_text(reader, row, "id", error);
        const json_t *judged = json_object_get(json_object_get(row, "modes"), mode);
        const json_t *entry = judged ? json_object_get(judged, "measurement") : json_object_get(row, mode);
        if (!name || !read_entry(reader, run, name, entry, judged, error))
            return false;
    }
    return true;
}

bool awkward_backends_read(Reader *reader, json_t *root, GError **error)
{
    if (json_get_int(root, "schema") != 1)
        return reader_expected(reader, root, "schema", "1", error);
    if (json_get_text(root, "mode"))
        return read_report(reader, root, error);
    return read_compared(reader, root, "cpu", error) && read_compared(reader, root, "raw", error) &&
           read_compared(reader, root, "compute", error);
}
