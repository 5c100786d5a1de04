/* Reads a spec: its top level here, and its sections through parts.h. */
#include "schema/case_limits.h"
#include "schema/spec/parts.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

static const char *const top_keys[] = { "name",     "vars",    "device", "source",   "files",   "variants",
                                        "baseline", "env",     "python", "build",    "check",   "workload",
                                        "axes",     "cases",   "parity", "measure",  "gate",    "report",
                                        "priority", "timeout", "sweep",  "schedule", "compare", "executor",
                                        "shards",   "suite",   "data",   "launcher", "diff",    NULL };

static bool read_vars(const SpecReader *reader, GError **error)
{
    json_t *vars = reader->spec->vars;
    const GPtrArray *overrides = reader->submission->set;
    const Node *map = node_get(reader->root, "vars");
    if (!node_check_map(map, NULL, error))
        return false;
    const Node *required = NULL;
    for (guint i = 0; !node_is_null(map) && i < map->keys->len; i++) {
        const Node *key = map->keys->pdata[i], *value = map->items->pdata[i];
        if (!spec_check_variable_name(key, error) || !node_check_scalar(value, error))
            return false;
        if (!required && node_is_null(value) && !pairs_get(overrides, key->text) &&
            !node_get(node_get(reader->root, "sweep"), key->text))
            required = key;
        json_set_text(vars, key->text, value->text);
    }
    if (!spec_read_sweep(reader, error))
        return false;
    EACH(const Pair, pair, overrides) {
        if (!json_object_get(vars, pair->name)) {
            g_autofree const char **declared = json_keys(vars);
            g_autofree char *message = text_unknown("variable", pair->name, declared);
            return fail(error, ERROR_INPUT, "--set: %s", message);
        }
        json_set_text(vars, pair->name, pair->text);
    }
    return !required || node_fail(required, error, "\"%s\" has no default: pass --set %s=VALUE",
                                  required->text, required->text);
}

static bool read_name(const SpecReader *reader, GError **error)
{
    enum { MAX_NAME_BYTES = 200 };
    Spec *spec = reader->spec;
    if (!field_text(&reader->fields, reader->root, "name", &spec->name, error))
        return false;
    const char *override = reader->submission->name;
    if (override)
        spec->name = spec_keep(spec, override);
    if (!spec->name)
        return node_fail(reader->root, error,
                         "\"name\" is required: add a line such as \"name: my-benchmark\"");
    /* Commands take a job's id or its name in the same place. */
    if (spec->name[strspn(spec->name, G_CSET_DIGITS)] && strlen(spec->name) <= MAX_NAME_BYTES) {
        spec_name_member(reader);
        return true;
    }
    const char *rule = "a name is at most 200 bytes, and not digits alone, which would read as a job's id";
    return override ? fail(error, ERROR_INPUT, "--name: %s", rule)
                    : node_fail(node_get(reader->root, "name"), error, "%s", rule);
}

static bool read_device(const SpecReader *reader, GError **error)
{
    Spec *spec = reader->spec;
    spec->device = "cpu";
    if (node_get(reader->root, "device"))
        spec->device_place = spec_keep_place(spec, node_get(reader->root, "device"));
    if (!field_text(&reader->fields, reader->root, "device", &spec->device, error))
        return false;
    if (streq(spec->device, "auto") && reader->submission->without_gpu)
        spec->device = "cpu";
    return true;
}

static bool read_diff(const SpecReader *reader, GError **error)
{
    Spec *spec = reader->spec;
    if (!field_bool(&reader->fields, reader->root, "diff", &spec->diff, error))
        return false;
    if (!spec->diff)
        return true;
    const Node *node = node_get(reader->root, "diff");
    EACH(const Variant, variant, spec->variants) {
        if (variant->in_place || !(variant->ref || variant->path))
            return node_fail(
                node, error,
                "variant \"%s\" has no checkout to compare: give it a ref or a path, without in_place",
                variant->name);
        if (strchr(variant->name, '/') || variant->name[0] == '.')
            return node_fail(node, error,
                             "variant \"%s\" cannot name a folder: it has a slash, or starts with a dot",
                             variant->name);
    }
    return true;
}

static bool read_files(const SpecReader *reader, GError **error)
{
    Spec *spec = reader->spec;
    const Node *node = node_get(reader->root, "files");
    if (!node)
        return true;
    spec->files_place = spec_keep_place(spec, node);
    if (!field_list(&reader->fields, reader->root, "files", spec->files, error))
        return false;
    for (guint i = 0; i < spec->files->len; i++) {
        const char *file = spec->files->pdata[i];
        if (!fs_is_confined(file))
            return node_fail(node, error, "\"%s\" is not beside the spec: move it there, or link to it",
                             file);
        g_autofree char *canonical = g_canonicalize_filename(file, "/");
        spec->files->pdata[i] = (void *)spec_keep(spec, canonical + 1);
    }
    return true;
}

/* An empty entry is none, so that a variable can leave one out. */
static bool read_data(const SpecReader *reader, GError **error)
{
    Spec *spec = reader->spec;
    const Node *node = node_get(reader->root, "data");
    if (!node)
        return true;
    spec->data_place = spec_keep_place(spec, node);
    g_autoptr(GPtrArray) written = g_ptr_array_new();
    if (!field_list(&reader->fields, reader->root, "data", written, error))
        return false;
    if (written->len > SPEC_MAX_DATA)
        return node_fail(node, error, "has over %d paths: name their folders", SPEC_MAX_DATA);
    EACH(const char, path, written) {
        if (*path == '~')
            return node_fail(node, error, "\"%s\" is read on the daemon's host, so write its whole path",
                             path);
        g_autofree char *absolute = g_canonicalize_filename(path, spec->directory);
        if (*path && !texts_have(spec->data, absolute))
            g_ptr_array_add(spec->data, (void *)spec_keep(spec, absolute));
    }
    return true;
}

static bool read_suite(const SpecReader *reader, GError **error)
{
    Spec *spec = reader->spec;
    const Node *node = node_get(reader->root, "suite");
    if (!node)
        return true;
    spec->suite_place = spec_keep_place(spec, node);
    if (!field_list(&reader->fields, reader->root, "suite", spec->suite, error))
        return false;
    EACH(const char, path, spec->suite)
        if (!*path || g_path_is_absolute(path))
            return node_fail(node, error, "\"%s\" is not a path from the source's folder", path);
    return true;
}

static bool read_cases(const SpecReader *reader, GError **error)
{
    Spec *spec = reader->spec;
    if (!field_list(&reader->fields, reader->root, "cases", spec->cases, error))
        return false;
    if (reader->submission->cases->len)
        g_ptr_array_set_size(spec->cases, 0);
    EACH(const char, glob, reader->submission->cases)
        g_ptr_array_add(spec->cases, (void *)spec_keep(spec, glob));
    return true;
}

static bool read_variant_name(const SpecReader *reader, const Node *map, const char *key, guint *position,
                              GError **error)
{
    const char *name = NULL;
    if (!field_text(&reader->fields, map, key, &name, error))
        return false;
    if (!name)
        return true;
    const char *names[SPEC_MAX_VARIANTS + 1] = { 0 };
    EACH(const Variant, variant, reader->spec->variants)
        names[variant_index] = variant->name;
    int index = text_index(name, names);
    if (index >= 0)
        *position = (guint)index;
    return index >= 0 || node_fail_unknown(node_get(map, key), "variant", name, names, error);
}

static bool read_parity(const SpecReader *reader, GError **error)
{
    enum { MAX_STATUS = 125 }; /* a shell keeps the rest for crashes, and for commands that it cannot start */
    static const char *const keys[] = { "reference", "rtol",           "atol",   "output",
                                        "files",     "time_reference", "status", NULL };
    Spec *spec = reader->spec;
    const Fields *fields = &reader->fields;
    const Node *map = node_get(reader->root, "parity");
    spec->reference = spec->baseline;
    spec->parity.output = true;
    spec->parity.files = true;
    bool has_command = false;
    EACH(const Variant, variant, spec->variants)
        has_command = has_command || variant->workload.kind == WORKLOAD_COMMAND;
    if (node_get(map, "status") && !has_command)
        return node_fail(node_get(map, "status"), error, "applies to a command workload");
    return node_check_map(map, keys, error) &&
           read_variant_name(reader, map, "reference", &spec->reference, error) &&
           tolerance_read(fields, map, "rtol", &spec->parity.rtol, error) &&
           tolerance_read(fields, map, "atol", &spec->parity.atol, error) &&
           field_bool(fields, map, "output", &spec->parity.output, error) &&
           field_bool(fields, map, "files", &spec->parity.files, error) &&
           field_int(fields, map, "status", 0, MAX_STATUS, &spec->parity.status, error) &&
           field_bool(fields, map, "time_reference", &spec->parity.time_reference, error);
}

static bool read_report(const SpecReader *reader, GError **error)
{
    static const char *const keys[] = { "columns", "metrics", NULL };
    Spec *spec = reader->spec;
    const Node *map = node_get(reader->root, "report");
    if (!node_check_map(map, keys, error) ||
        !field_text(&reader->fields, map, "columns", &spec->report_columns, error) ||
        !field_list(&reader->fields, map, "metrics", spec->report_metrics, error))
        return false;
    if (spec->report_columns && spec->report_metrics->len)
        return node_fail(node_get(map, "metrics"), error,
                         "puts the variants side by side, so give it or \"columns\", not both");
    g_autofree const char **known = metric_names(ALL_METRICS);
    EACH(const char, name, spec->report_metrics)
        if (!metric_find(name))
            return node_fail_unknown(node_get(map, "metrics"), "metric", name, known, error);
    return true;
}

static bool read_queueing(const SpecReader *reader, GError **error)
{
    Spec *spec = reader->spec;
    spec->timeout_ns = 7200 * SECOND_NS;
    spec->priority = reader->submission->run ? -1 : 0; /* nobody is waiting for a scheduled job */
    if (!field_int(&reader->fields, reader->root, "priority", INT32_MIN, INT32_MAX, &spec->priority, error) ||
        !field_duration(&reader->fields, reader->root, "timeout", &spec->timeout_ns, error))
        return false;
    if (reader->submission->priority != NO_INT)
        spec->priority = reader->submission->priority;
    return true;
}

Spec *spec_load(const Submission *submission, GError **error)
{

    const char *file = submission->file ? submission->file : "spec";
    g_autoptr(Document) document = document_parse(file, submission->spec, error);
    if (!document)
        return NULL;
    const Node *root = document_root(document);
    if (node_is_null(root))
        return fail_null(error, ERROR_INPUT,
                         "%s:1: the spec is empty: it needs \"name\", and \"workload\" or \"check\"", file);

    g_autoptr(Spec) spec = g_new0(Spec, 1);
    spec->strings = g_string_chunk_new(1024);
    spec->vars = json_object();
    spec->sweep = json_object();
    spec->gate.max_increase = json_object();
    spec->gate.max_kernel_increase = json_object();
    spec->gate.max_ratio = json_object();
    spec->gate.cases = records_new(case_limits_type());
    spec->files = g_ptr_array_new();
    spec->data = g_ptr_array_new();
    spec->suite = g_ptr_array_new();
    spec->cases = g_ptr_array_new();
    spec->report_metrics = g_ptr_array_new();
    spec->variants = g_ptr_array_new_with_free_func(spec_free_variant);
    spec->axes = g_ptr_array_new_with_free_func(spec_free_axis);
    spec->directory = spec_keep(spec, submission->directory ? submission->directory : "/");
    if (!g_path_is_absolute(spec->directory))
        return fail_null(error, ERROR_INPUT, "the request's \"directory\" must be an absolute path");

    const SpecReader reader = {
        spec, submission, root, { spec->vars, spec->strings }, { NULL, spec->strings }
    };
    bool read =
        node_check_map(root, top_keys, error) && read_vars(&reader, error) && read_name(&reader, error) &&
        read_device(&reader, error) && read_files(&reader, error) && read_data(&reader, error) &&
        read_suite(&reader, error) && field_text(&reader.verbatim, root, "check", &spec->check, error) &&
        spec_read_variants(&reader, error) && spec_check_last(&reader, error) && read_diff(&reader, error) &&
        read_cases(&reader, error) && spec_read_axes(&reader, error) &&
        read_variant_name(&reader, root, "baseline", &spec->baseline, error) && read_parity(&reader, error) &&
        spec_apply_pair(&reader, error) && spec_apply_past(&reader, error) &&
        spec_read_measure(&reader, error) && spec_read_gate(&reader, error) && read_report(&reader, error) &&
        read_queueing(&reader, error) && spec_read_schedule(&reader, error) &&
        spec_read_executor(&reader, error);
    return read ? g_steal_pointer(&spec) : NULL;
}

void spec_free(Spec *spec)
{
    if (!spec)
        return;
    json_decref(spec->vars);
    json_decref(spec->sweep);
    json_decref(spec->gate.max_increase);
    json_decref(spec->gate.max_kernel_increase);
    json_decref(spec->gate.max_ratio);
    g_ptr_array_unref(spec->gate.cases);
    g_ptr_array_unref(spec->files);
    g_ptr_array_unref(spec->data);
    g_ptr_array_unref(spec->suite);
    g_ptr_array_unref(spec->cases);
    g_ptr_array_unref(spec->report_metrics);
    g_ptr_array_unref(spec->variants);
    g_ptr_array_unref(spec->axes);
    g_string_chunk_free(spec->strings);
    g_free(spec);
}
