/* Catch2's XML reporter, of versions 2 and 3. A case is named TEST/SECTION/.../BENCHMARK.
 *
 * When an assertion fails inside a benchmark, version 2 leaves an element open, and all that follows is
 * nested one level too deep. So a test or section ends at its OverallResult(s), and not at its closing tag.
 */
#include <math.h>

#include "schema/formats/reader.h"
#include "schema/util/text.h"

enum { MAX_DETAIL_BYTES = 1000 };

/* A test or a section. */
typedef struct {
    size_t outer_length; /* of the path before its own name */
    GPtrArray *cases;    /* the benchmarks that are directly in it */
    const char *failure; /* the first that is directly in it */
} Scope;

typedef struct {
    Reader *reader;
    ResultRun *run;
    bool has_root;
    GString *path;       /* the open scopes' names, each with a / after it */
    GArray *scopes;      /* Scope */
    GHashTable *doubted; /* the test's cases in whose scope something failed, and what did */
    ResultCase *open;    /* the benchmark that has no result yet */
    double mean_ns;      /* of `open` */
    GString *failure;    /* the one that is being read, or NULL */
} Walk;

static const char *attribute(const char **names, const char **values, const char *name)
{
    int index = text_index(name, names);
    return index < 0 ? "" : values[index];
}

static bool is_one_of(const char *element, const char *first, const char *second)
{
    return streq(element, first) || streq(element, second);
}

static bool is_failure(const char *element)
{
    return is_one_of(element, "Exception", "Failure") || streq(element, "FatalErrorCondition");
}

static Scope *innermost(const Walk *walk)
{
    return walk->scopes->len ? &g_array_index(walk->scopes, Scope, walk->scopes->len - 1) : NULL;
}

static void clear_scope(void *scope)
{
    g_ptr_array_unref(((Scope *)scope)->cases);
}

static void open_scope(Walk *walk, const char *name)
{
    Scope scope = { walk->path->len, g_ptr_array_new(), NULL };
    g_array_append_val(walk->scopes, scope);
    g_string_append_c(g_string_append(walk->path, name), '/');
}

static void end_benchmark(Walk *walk, Parity parity, const char *detail)
{
    if (walk->open)
        reader_set_outcome(walk->reader, walk->open, parity, detail);
    walk->open = NULL;
}

static void close_scope(Walk *walk)
{
    const Scope *scope = innermost(walk);
    if (!scope)
        return;
    end_benchmark(walk, PARITY_ERROR, scope->failure ? scope->failure : "it did not finish");
    EACH(ResultCase, result, scope->cases)
        if (scope->failure && result->parity == PARITY_UNCHECKED)
            g_hash_table_insert(walk->doubted, result, (void *)scope->failure);
    g_string_truncate(walk->path, scope->outer_length);
    g_array_set_size(walk->scopes, walk->scopes->len - 1);
}

/* A test that may fail has failures, and still succeeds. */
static void close_test(Walk *walk, bool failed)
{
    while (walk->scopes->len)
        close_scope(walk);
    GHashTableIter doubts;
    void *doubted, *failure;
    g_hash_table_iter_init(&doubts, walk->doubted);
    while (failed && g_hash_table_iter_next(&doubts, &doubted, &failure)) {
        ResultCase *result = doubted;
        result->parity = PARITY_ERROR;
        result->detail = failure;
        g_array_set_size(result->figures, 0);
    }
    g_hash_table_remove_all(walk->doubted);
}

static bool begin_benchmark(Walk *walk, const char *name, GError **error)
{
    end_benchmark(walk, PARITY_ERROR, "it did not finish");
    if (!innermost(walk))
        return fail(error, ERROR_INPUT, "a benchmark is outside any TestCase");
    g_autofree char *whole = g_strconcat(walk->path->str, name, NULL);
    walk->open = reader_add_case(walk->reader, walk->run, reader_named_case(whole, "/"));
    walk->mean_ns = NAN;
    g_ptr_array_add(innermost(walk)->cases, walk->open);
    return reader_check_size(walk->reader, 0, error);
}

static bool read_time(const char *text, double *time_ns, GError **error)
{
    char *end;
    *time_ns = g_ascii_strtod(text, &end);
    return (*text && !*end) || fail(error, ERROR_INPUT, "\"value\" should be a number, found \"%s\"", text);
}

/* The mean comes first, and the deviation completes the benchmark. */
static void read_estimate(Walk *walk, const char *element, const char *value, GError **error)
{
    double time_ns;
    if (!walk->open || !read_time(value, &time_ns, error))
        return;
    if (streq(element, "mean")) {
        walk->mean_ns = time_ns;
        return;
    }
    reader_add_time(walk->reader, walk->open, walk->mean_ns, time_ns);
    walk->open = NULL;
}

static void read_root(Walk *walk, const char *element, const char **names, const char **values,
                      GError **error)
{
    if (!is_one_of(element, "Catch", "Catch2TestRun")) {
        g_set_error(error, EMPTY_FILE_ERROR, ERROR_INPUT, "%s", element);
        return;
    }
    walk->has_root = true;
    walk->run->name = reader_program_name(walk->reader, attribute(names, values, "name"));
    if (*attribute(names, values, "catch2-version"))
        json_set_text(walk->run->environment, "catch2", attribute(names, values, "catch2-version"));
}

static void start_element(GMarkupParseContext *context, const char *element, const char **names,
                          const char **values, void *data, GError **error)
{
    Walk *walk = data;
    bool failed = streq(attribute(names, values, "success"), "false");
    if (!walk->has_root) {
        read_root(walk, element, names, values, error);
    } else if (is_one_of(element, "TestCase", "Section")) {
        if (streq(element, "TestCase"))
            close_test(walk, true);
        open_scope(walk, attribute(names, values, "name"));
    } else if (streq(element, "OverallResults")) {
        close_scope(walk);
    } else if (streq(element, "OverallResult")) {
        close_test(walk, failed);
    } else if (streq(element, "BenchmarkResults")) {
        begin_benchmark(walk, attribute(names, values, "name"), error);
    } else if (is_one_of(element, "mean", "standardDeviation")) {
        read_estimate(walk, element, attribute(names, values, "value"), error);
    } else if (streq(element, "failed")) {
        end_benchmark(walk, PARITY_ERROR, attribute(names, values, "message"));
    } else if (!walk->failure &&
               (is_failure(element) || streq(element, "Skip") || (streq(element, "Expression") && failed))) {
        walk->failure = g_string_new(attribute(names, values, "type"));
    }
}

static void add_text(GMarkupParseContext *context, const char *text, size_t size, void *data, GError **error)
{
    Walk *walk = data;
    if (!walk->failure || walk->failure->len >= MAX_DETAIL_BYTES)
        return;
    g_autofree char *words = g_strstrip(g_utf8_make_valid(text, (gssize)MIN(size, MAX_DETAIL_BYTES)));
    if (*words)
        g_string_append_printf(walk->failure, "%s%s", walk->failure->len ? ": " : "", words);
}

static void end_element(GMarkupParseContext *context, const char *element, void *data, GError **error)
{
    Walk *walk = data;
    bool is_skip = streq(element, "Skip");
    if (!walk->failure || !(is_skip || is_failure(element) || streq(element, "Expression")))
        return;
    g_autoptr(GString) message = g_steal_pointer(&walk->failure);
    Scope *scope = innermost(walk);
    if (is_skip)
        end_benchmark(walk, PARITY_SKIPPED, message->str);
    else if (walk->open)
        end_benchmark(walk, PARITY_ERROR, message->str);
    else if (scope && !scope->failure)
        scope->failure = reader_keep(walk->reader, message->len ? message->str : "the test failed");
}

static void walk_clear(Walk *walk)
{
    g_string_free(walk->path, true);
    g_array_unref(walk->scopes);
    g_hash_table_unref(walk->doubted);
    if (walk->failure)
        g_string_free(walk->failure, true);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Walk, walk_clear)

static bool fail_other_xml(const Reader *reader, const char *root, GError **error)
{
    if (g_str_has_prefix(root, "testsuite"))
        return fail_empty(
            error, "%s: this is a JUnit report, which has no benchmarks: run Catch2 with --reporter xml",
            reader->path);
    return fail_empty(error,
                      "%s:1: unknown format: found XML that starts with <%s>; the only XML that is read is "
                      "Catch2's, from --reporter xml\n" CONVERSION_HINT,
                      reader->path, root);
}

static bool read_text(Reader *reader, GError **error)
{
    static const GMarkupParser parser = { start_element, end_element, add_text, NULL, NULL };
    g_auto(Walk) walk = { .reader = reader,
                          .run = reader_add_run(reader, 0),
                          .path = g_string_new(NULL),
                          .scopes = g_array_new(false, false, sizeof(Scope)),
                          .doubted = g_hash_table_new(NULL, NULL) };
    g_array_set_clear_func(walk.scopes, clear_scope);
    g_autoptr(GMarkupParseContext) context = g_markup_parse_context_new(&parser, 0, &walk, NULL);
    g_autoptr(GError) problem = NULL;
    bool parsed =
        g_markup_parse_context_parse(context, reader->text->str, (gssize)reader->text->len, &problem);
    if (parsed && g_markup_parse_context_end_parse(context, &problem)) {
        close_test(&walk, true);
        return walk.run->cases->len ||
               fail_empty(error, "%s: no benchmark ran in this report of Catch2's", reader->path);
    }
    if (problem->domain == EMPTY_FILE_ERROR)
        return fail_other_xml(reader, problem->message, error);
    if (!reader_check_size(reader, 0, error))
        return false;
    int line;
    g_markup_parse_context_get_position(context, &line, NULL);
    /* GLib's own message starts with the place. */
    const char *colon = problem->domain == G_MARKUP_ERROR ? strstr(problem->message, ": ") : NULL;
    g_autofree char *cause = g_utf8_make_valid(colon ? colon + 2 : problem->message, -1);
    return fail(error, ERROR_INPUT, "%s:%d: %s XML: %s", reader->path, line, parsed ? "truncated" : "invalid",
                cause);
}

static bool recognise_text(const char *text)
{
    return *text == '<';
}

static bool recognise_json(const json_t *root)
{
    return json_object_get(json_object_get(root, "metadata"), "catch2-version");
}

static bool refuse_json(Reader *reader, json_t *root, GError **error)
{
    return fail_empty(error, "%s: Catch2's JSON reporter leaves benchmarks out: run it with --reporter xml",
                      reader->path);
}

const ResultFormat catch2_xml_format = { .name = "catch2",
                                         .recognise = recognise_json,
                                         .read = refuse_json,
                                         .recognise_text = recognise_text,
                                         .read_text = read_text };
