#include <math.h>

#include "schema/formats/decode.h"
#include "schema/formats/load.h"
#include "schema/formats/reader.h"

/* The first that recognises a file reads it. Bencher's has no fixed key, so it comes last. */
static const struct {
    const char *name;
    Recogniser *recognise;
    ReadFunction *read;
} formats[] = {
    { "matrixd", history_recognise, history_read },
    { "ginkgo", ginkgo_recognise, ginkgo_read },
    { "nvbench", nvbench_recognise, nvbench_read },
    { "pytest-benchmark", pytest_recognise, pytest_read },
    { "google-benchmark", google_recognise, google_read },
    { "hyperfine", hyperfine_recognise, hyperfine_read },
    { "awkward-matrix", awkward_backends_recognise, awkward_backends_read },
    { "awkward-matrix", awkward_migrations_recognise, awkward_migrations_read },
    { "awkward-matrix", awkward_releases_recognise, awkward_releases_read },
    { "bencher", bencher_recognise, bencher_read },
};

static bool fail_unknown(const char *path, const json_t *root, GError **error)
{
    enum { SHOWN_KEYS = 4 };
    const json_t *object = json_is_array(root) ? json_array_get(root, 0) : root;
    if ((json_is_array(root) && !object) || (json_is_object(root) && !json_object_size(root)))
        return fail(error, ERROR_INPUT, "%s: the file has no results", path);
    g_autofree char *kind = decode_describe(root);
    g_autofree const char **keys = json_keys(object);
    g_autoptr(GString) found = g_string_new(kind);
    for (int i = 0; i < SHOWN_KEYS && keys[i]; i++)
        g_string_append_printf(found, "%s\"%s\"", i ? ", " : " with the keys ", keys[i]);
    return fail(error, ERROR_INPUT,
                "%s:1: unknown format: found %s; expected the JSON of nvbench, Google Benchmark, "
                "pytest-benchmark, hyperfine, Ginkgo, awkward-matrix, Bencher or `matrixctl results`",
                path, found->str);
}

static bool starts_with_row(const char *text, size_t size)
{
    const char *newline = memchr(text, '\n', size);
    if (!newline || text[strspn(text, " \t")] != '{')
        return false;
    g_autofree char *line = g_memdup2(text, (size_t)(newline - text));
    g_autoptr(json_t) first = decode_json("", 1, line, (size_t)(newline - text), NULL);
    return history_recognise(first);
}

static bool read_text(Reader *reader, GString *text, GError **error)
{
    size_t blank = strspn(text->str, " \t\r\n");
    if (blank == text->len)
        return fail(error, ERROR_INPUT, "%s: the file is empty", reader->path);
    if (text->str[blank] != '{' && text->str[blank] != '[')
        return fail(error, ERROR_INPUT,
                    "%s:1: unknown format: the file does not start as JSON does, with { or [: have the tool "
                    "write JSON to a file of its own",
                    reader->path);
    if (starts_with_row(text->str + blank, text->len - blank)) {
        reader->file->format = formats[0].name;
        return history_read_lines(reader, text->str, text->len, error);
    }
    g_autofree char *compact = text->str[blank] == '[' ? decode_compact(text->str, text->len) : NULL;
    g_autoptr(json_t) root = decode_json(reader->path, 1, text->str, text->len, error);
    if (!root)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (!formats[i].recognise(root))
            continue;
        reader->file->format = formats[i].name;
        if (formats[i].read == ginkgo_read)
            reader->file->document = g_steal_pointer(&compact);
        return (formats[i].read != bencher_read ||
                decode_check_keys(reader->path, text->str, text->len, error)) &&
               formats[i].read(reader, root, error);
    }
    return fail_unknown(reader->path, root, error);
}

/* Takes `text`, which is NULL after a failure. */
static ResultFile *read_loaded(const char *path, GString *text, const FormatOptions *options, GError **error)
{
    g_autoptr(GString) owned = text;
    g_auto(Reader) reader = reader_begin(path, options);
    if (!owned || !read_text(&reader, owned, error))
        return NULL;
    GPtrArray *runs = reader.file->runs;
    for (guint i = runs->len; i-- > 0 && !reader.file->document;)
        if (((ResultRun *)runs->pdata[i])->cases->len == 0)
            g_ptr_array_remove_index(runs, i);
    if (runs->len == 0)
        return fail_null(error, ERROR_INPUT, "%s: the file has no results, though it is in %s's format", path,
                         reader.file->format);
    return g_steal_pointer(&reader.file);
}

ResultFile *formats_read(const char *path, const FormatOptions *options, GError **error)
{
    return read_loaded(path, load_file(path, error), options, error);
}

ResultFile *formats_parse(const char *path, const char *bytes, size_t size, const FormatOptions *options,
                          GError **error)
{
    return read_loaded(path, load_bytes(path, bytes, size, error), options, error);
}

void result_file_free(ResultFile *file)
{
    if (!file)
        return;
    g_ptr_array_unref(file->runs);
    g_string_chunk_free(file->strings);
    g_free(file->document);
    g_free(file);
}

const Figure *result_case_figure(const ResultCase *self, const char *metric)
{
    for (guint i = 0; i < self->figures->len; i++)
        if (streq(g_array_index(self->figures, Figure, i).metric, metric))
            return &g_array_index(self->figures, Figure, i);
    return NULL;
}

double result_case_value(const ResultCase *self, const char *metric)
{
    const Figure *figure = result_case_figure(self, metric);
    return figure ? figure->value : NAN;
}

void result_case_describe_units(const ResultCase *self, json_t *units)
{
    for (guint i = 0; i < self->figures->len; i++) {
        const Figure *figure = &g_array_index(self->figures, Figure, i);
        const json_t *known = json_object_get(units, figure->metric);
        const char *better = better_names[figure->better];
        if (!streq(json_get_text(known, "unit"), figure->unit) ||
            g_strcmp0(json_get_text(known, "better"), better) != 0)
            json_object_set_new(units, figure->metric,
                                json_pack("{ss ss?}", "unit", figure->unit, "better", better));
    }
}
