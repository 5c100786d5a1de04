#include "client/lib/artifacts.h"

#include "client/lib/follow.h"
#include "client/render/cases.h"
#include "schema/report.h"
#include "schema/util/fs.h"

/* Names come from the measured project, so one that would lead out of the folder is escaped. */
static char *as_path(const char *name)
{
    if (fs_is_confined(name))
        return g_strdup(name);
    g_autoptr(GString) safe = g_string_new(name);
    g_string_replace(safe, "/", "%2F", 0);
    g_string_replace(safe, ".", "%2E", 0);
    return g_strdup(safe->str);
}

static FILE *create(const char *path, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    FILE *out = g_mkdir_with_parents(parent, 0777) == 0 ? fopen(path, "we") : NULL;
    if (!out)
        fail_errno(error, "write", path);
    return out;
}

static bool finish(FILE *out, const char *path, GError **error)
{
    bool written = !ferror(out);
    return (fclose(out) == 0 && written) || fail_errno(error, "write", path);
}

static bool save_output(const json_t *record, const char *dir, GError **error)
{
    g_autofree char *variant = as_path(json_get_text_or(record, "variant", ""));
    g_autofree char *suite = as_path(json_get_text_or(record, "suite", ""));
    g_autofree char *file = as_path(json_get_text_or(record, "file", ""));
    g_autofree char *path = g_build_filename(dir, "outputs", variant, suite, file, NULL);
    size_t size;
    g_autofree guchar *bytes = g_base64_decode(json_get_text_or(record, "data", ""), &size);
    FILE *out = create(path, error);
    if (out)
        fwrite(bytes, 1, size, out);
    return out && finish(out, path, error);
}

static bool save_outputs(Link *link, const char *job, const char *dir, GError **error)
{
    FILE *records = tmpfile();
    if (!records)
        return fail_errno(error, "create", "a temporary file");
    bool saved = follow_file(link, "outputs", job, records, false, error) &&
                 (!ferror(records) || fail_errno(error, "write", "a temporary file"));
    rewind(records);
    g_autofree char *line = NULL;
    for (size_t capacity = 0; saved && getline(&line, &capacity, records) > 0;) {
        g_autoptr(json_t) record = json_loads(line, 0, NULL);
        saved = !record || save_output(record, dir, error); /* a job that was killed may have half a line */
    }
    fclose(records);
    return saved;
}

static bool save_target(const json_t *report, const char *target, json_t *rows, const char *dir,
                        GError **error)
{
    json_t *summary = json_pack("{sI}", "cases", (json_int_t)json_array_size(rows)), *row;
    size_t index;
    json_array_foreach(rows, index, row) {
        const char *result = result_names[report_result(row)];
        json_set_int(summary, result, json_get_int(summary, result) + 1);
    }
    g_autoptr(json_t) part = json_copy((json_t *)report);
    json_object_update_new(part, json_pack("{sO so}", "cases", rows, "summary", summary));
    g_autoptr(Table) table = cases_table(part, SIZE_MAX);
    g_autofree char *counts = cases_summary(part);
    g_autofree char *name = as_path(target);
    g_autofree char *path = g_strdup_printf("%s/targets/%s.md", dir, name);
    FILE *out = create(path, error);
    if (!out)
        return false;
    table_print_markdown(table, out);
    fprintf(out, "\n%s\n", counts);
    return finish(out, path, error);
}

bool artifacts_save_harness(Link *link, const char *job, const json_t *report, const char *dir,
                            GError **error)
{
    g_autoptr(json_t) by_target = json_object();
    json_t *row, *rows;
    size_t index;
    json_array_foreach(json_object_get(report, "cases"), index, row)
        if (json_get_text(row, "target"))
            json_array_append(json_ensure_array(by_target, json_get_text(row, "target")), row);
    const char *target;
    json_object_foreach(by_target, target, rows)
        if (!save_target(report, target, rows, dir, error))
            return false;
    return save_outputs(link, job, dir, error);
}
