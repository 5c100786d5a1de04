#include "schema/formats/formats.h"

#include "schema/formats/decode.h"
#include "schema/formats/load.h"
#include "schema/formats/reader.h"

extern const ResultFormat asv_format, awkward_format, bencher_format, catch2_console_format,
    catch2_xml_format, codspeed_format, ginkgo_format, google_format, history_format, hyperfine_format,
    nanobench_format, nvbench_format, pytest_format;

/* The first that recognises a file reads it. */
static const ResultFormat *const formats[] = {
    &history_format, &ginkgo_format,     &nvbench_format,        &codspeed_format,  &pytest_format,
    &google_format,  &catch2_xml_format, &catch2_console_format, &nanobench_format, &hyperfine_format,
    &awkward_format, &asv_format,        &bencher_format, /* it has no fixed key, so it comes last */
};

static bool fail_unknown(const char *path, const char *found, GError **error)
{
    return fail(
        error, ERROR_INPUT,
        "%s:1: unknown format: found %s; expected a file of asv, awkward-matrix, Bencher, Catch2, Ginkgo, "
        "Google Benchmark, hyperfine, nanobench, nvbench, pytest-benchmark or "
        "pytest-codspeed\n" CONVERSION_HINT,
        path, found);
}

static bool fail_unknown_json(const char *path, const json_t *root, GError **error)
{
    enum { SHOWN_KEYS = 4 };
    const json_t *object = json_is_array(root) ? json_array_get(root, 0) : root;
    if ((json_is_array(root) && !object) || (json_is_object(root) && !json_object_size(root)))
        return fail(error, ERROR_INPUT, "%s: the file has no results", path);
    g_autofree char *kind = decode_describe(root);
    g_autofree const char **keys = json_keys(object);
    g_autoptr(GString) found = g_string_new(kind);
    for (int i = 0; i < SHOWN_KEYS && keys[i]; i++)
        g_string_append_printf(found, "%s\"%.40s\"", i ? ", " : " with the keys ", keys[i]);
    g_autofree char *valid = g_utf8_make_valid(found->str, -1);
    return fail_unknown(path, valid, error);
}

static bool read_json(Reader *reader, bool is_list, GError **error)
{
    GString *text = reader->text;
    /* Decoding may overwrite the text. */
    g_autofree char *compact = is_list ? decode_compact(text->str, text->len) : NULL;
    g_autoptr(json_t) root = decode_json(reader->path, 1, text->str, text->len, error);
    if (!root)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (!formats[i]->recognise || !formats[i]->recognise(root))
            continue;
        reader->file->format = formats[i]->name;
        if (formats[i]->is_kept_whole)
            reader->file->document = g_steal_pointer(&compact);
        return formats[i]->read(reader, root, error);
    }
    return fail_unknown_json(reader->path, root, error);
}

static bool read_text(Reader *reader, GError **error)
{
    const GString *text = reader->text;
    const char *start = text->str + strspn(text->str, " \t\r\n");
    if (start == text->str + text->len)
        return fail_empty(error, "%s: the file is empty", reader->path);
    bool is_binary = strlen(text->str) < text->len;
    for (size_t i = 0; !is_binary && i < G_N_ELEMENTS(formats); i++) {
        if (!formats[i]->recognise_text || !formats[i]->recognise_text(start))
            continue;
        reader->file->format = formats[i]->name;
        return formats[i]->read_text(reader, error);
    }
    if (*start == '{' || *start == '[')
        return read_json(reader, *start == '[', error);
    return fail_unknown(
        reader->path,
        is_binary ? "NUL bytes, as in a compressed or damaged file"
                  : "text that does not start as JSON or XML does (have the tool write to a file of its own)",
        error);
}

ResultFile *formats_read(const char *path, const FormatOptions *options, GError **error)
{
    return formats_read_text(path, load_text(path, error), options, error);
}

ResultFile *formats_read_text(const char *path, GString *loaded, const FormatOptions *options, GError **error)
{
    g_autoptr(GString) text = loaded;
    g_auto(Reader) reader = reader_begin(path, text, options);
    if (!text || !read_text(&reader, error))
        return NULL;
    GPtrArray *runs = reader.file->runs;
    for (guint i = runs->len; i > 0 && !reader.file->document; i--)
        if (((ResultRun *)runs->pdata[i - 1])->cases->len == 0)
            g_ptr_array_remove_index(runs, i - 1);
    if (runs->len == 0)
        return fail_null(error, ERROR_INPUT, "%s: the file has no results, though it is in %s's format", path,
                         reader.file->format);
    return g_steal_pointer(&reader.file);
}
