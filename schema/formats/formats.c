#include "schema/formats/formats.h"

#include <fcntl.h>

#include "schema/formats/decode.h"
#include "schema/formats/reader.h"

extern const ResultFormat awkward_format, bencher_format, ginkgo_format, google_format, history_format,
    hyperfine_format, nvbench_format, pytest_format;

/* The first that recognises a file reads it. */
static const ResultFormat *const formats[] = {
    &history_format,   &ginkgo_format,  &nvbench_format, &pytest_format, &google_format,
    &hyperfine_format, &awkward_format, &bencher_format, /* it has no fixed key, so it comes last */
};

enum { MAX_FILE_BYTES = 1 << 30 };

/* UTF-8 without a byte-order mark. Takes `bytes`. */
static GString *to_text(const char *path, GString *bytes, GError **error)
{
    if (g_str_has_prefix(bytes->str, "\xef\xbb\xbf"))
        return g_string_erase(bytes, 0, 3);
    if (!g_str_has_prefix(bytes->str, "\xff\xfe") && !g_str_has_prefix(bytes->str, "\xfe\xff"))
        return bytes;
    size_t size;
    g_autofree char *text = g_convert(bytes->str, (gssize)bytes->len, "UTF-8", "UTF-16", NULL, &size, NULL);
    g_string_free(bytes, true);
    return text ? g_string_new_len(text, (gssize)size)
                : fail_null(error, ERROR_INPUT, "%s: the file is truncated or invalid UTF-16", path);
}

/* Pipes too. */
static GString *load_file(const char *path, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(GString) bytes = g_string_new(NULL);
    char buffer[65536];
    ssize_t size = -1;
    while (fd >= 0 && (size = read(fd, buffer, sizeof buffer)) > 0) {
        if (bytes->len + (size_t)size >= MAX_FILE_BYTES)
            return fail_null(error, ERROR_INPUT, "%s: the file is past the limit of 1 GiB: split it", path);
        g_string_append_len(bytes, buffer, size);
    }
    if (size < 0)
        return fail_null(error, ERROR_INPUT, "cannot read %s: %s", path, g_strerror(errno));
    return to_text(path, g_steal_pointer(&bytes), error);
}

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
    return history_format.recognise(first);
}

static bool read_text(Reader *reader, GError **error)
{
    GString *text = reader->text;
    size_t blank = strspn(text->str, " \t\r\n");
    if (blank == text->len) {
        g_set_error(error, EMPTY_FILE_ERROR, ERROR_INPUT, "%s: the file is empty", reader->path);
        return false;
    }
    if (text->str[blank] != '{' && text->str[blank] != '[')
        return fail(error, ERROR_INPUT,
                    "%s:1: unknown format: the file does not start as JSON does, with { or [: have the tool "
                    "write JSON to a file of its own",
                    reader->path);
    if (starts_with_row(text->str + blank, text->len - blank)) {
        reader->file->format = history_format.name;
        return history_format.read_lines(reader, error);
    }
    /* Decoding may overwrite the text. */
    g_autofree char *compact = text->str[blank] == '[' ? decode_compact(text->str, text->len) : NULL;
    g_autoptr(json_t) root = decode_json(reader->path, 1, text->str, text->len, error);
    if (!root)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (!formats[i]->recognise(root))
            continue;
        reader->file->format = formats[i]->name;
        if (formats[i]->is_kept_whole)
            reader->file->document = g_steal_pointer(&compact);
        return formats[i]->read(reader, root, error);
    }
    return fail_unknown(reader->path, root, error);
}

/* Takes `text`, which is NULL after a failure. */
static ResultFile *read_loaded(const char *path, GString *text, const FormatOptions *options, GError **error)
{
    g_autoptr(GString) owned = text;
    g_auto(Reader) reader = reader_begin(path, text, options);
    if (!owned || !read_text(&reader, error))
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

ResultFile *formats_read(const char *path, const FormatOptions *options, GError **error)
{
    return read_loaded(path, load_file(path, error), options, error);
}

ResultFile *formats_parse(const char *path, const char *bytes, size_t size, const FormatOptions *options,
                          GError **error)
{
    return read_loaded(path, to_text(path, g_string_new_len(bytes, (gssize)size), error), options, error);
}
