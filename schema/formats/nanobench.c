/* nanobench's templates json() and csv(). Version 4 writes the time of an iteration, and the versions before
 * it that of one unit of its batch. The latter is what nanobench's own table shows, so it is the main time.
 */
#include <math.h>

#include "schema/formats/decode.h"
#include "schema/formats/reader.h"
#include "schema/util/text.h"

#define TIME_KEY "median(elapsed)"
#define ERROR_KEY "medianAbsolutePercentError(elapsed)"
#define OLD_TIME_KEY "median_sec_per_unit"

static const double median_errors_in_deviations = 1.4826;

static bool is_old(const json_t *root)
{
    return json_object_get(json_array_get(json_object_get(root, "benchmarks"), 0), OLD_TIME_KEY);
}

static bool recognise(const json_t *root)
{
    return is_old(root) || json_object_get(json_array_get(json_object_get(root, "results"), 0), TIME_KEY);
}

/* Tables with different titles often have rows of the same names. */
static Case *name_case(const char *title, const char *name)
{
    if (!title || !*title || streq(title, "benchmark"))
        return case_new(name);
    g_autofree char *whole = g_strconcat(title, "/", name, NULL);
    return case_new(whole);
}

/* Without the kernel's performance counters, all are zero. */
static void add_counters(Reader *reader, ResultCase *self, const json_t *result, double batch)
{
    static const char *const counters[] = { "instructions", "cpucycles",  "branchinstructions",
                                            "branchmisses", "pagefaults", "contextswitches" };
    bool were_counted = json_get_number(result, "median(instructions)") > 0;
    for (size_t i = 0; i < G_N_ELEMENTS(counters); i++) {
        g_autofree char *key = g_strdup_printf("median(%s)", counters[i]);
        double count = json_get_number(result, key);
        /* Some processors count instructions and not cycles. */
        if (count > 0 || (count == 0 && were_counted && !streq(counters[i], "cpucycles")))
            reader_add_figure(reader, self, counters[i], "count", count / batch)->better = BETTER_LOWER;
    }
}

static bool read_result(Reader *reader, ResultRun *run, const json_t *result, GError **error)
{
    const char *name = json_get_text(result, "name");
    double elapsed, batch = json_object_get(result, "batch") ? json_get_number(result, "batch") : 1;
    if (!name)
        return reader_expected(reader, result, "name", "text", error);
    if (!reader_number(reader, result, TIME_KEY, &elapsed, error))
        return false;
    if (!(batch > 0))
        return reader_expected(reader, result, "batch", "a positive number", error);
    Case *id = name_case(json_get_text(result, "title"), *name ? name : "noname");
    if (json_get_number(result, "complexityN") > 0)
        reader_add_axis(id, result, "complexityN");
    ResultCase *self = reader_add_case(reader, run, id);
    double time_ns = elapsed * 1e9 / batch;
    reader_add_time(reader, self, time_ns,
                    time_ns * json_get_number(result, ERROR_KEY) * median_errors_in_deviations);
    if (batch != 1)
        reader_check_time(reader_add_figure(reader, self, "iteration_ns", "ns", elapsed * 1e9));
    add_counters(reader, self, result, batch);
    const json_t *epochs = json_object_get(result, "measurements");
    for (size_t i = 0; i < json_array_size(epochs); i++)
        reader_add_sample(self, json_get_number(json_array_get(epochs, i), "elapsed") * 1e9 / batch);
    return true;
}

/* Its counters are left out: where there are none, it writes numbers near 2^64. */
static bool read_old_file(Reader *reader, ResultRun *run, const json_t *root, GError **error)
{
    const json_t *results = json_object_get(root, "benchmarks");
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i), *epochs = json_object_get(result, "results");
        reader_at(reader, "benchmarks[%zu]", i);
        const char *name = reader_text(reader, result, "name", error);
        double seconds;
        if (!name || !reader_number(reader, result, OLD_TIME_KEY, &seconds, error))
            return false;
        ResultCase *self = reader_add_case(reader, run, name_case(json_get_text(root, "title"), name));
        reader_add_time(reader, self, seconds * 1e9,
                        seconds * 1e9 * json_get_number(result, "md_ape") * median_errors_in_deviations);
        for (size_t epoch = 0; epoch < json_array_size(epochs); epoch++)
            reader_add_sample(self, json_get_number(json_array_get(epochs, epoch), "sec_per_unit") * 1e9);
        if (!reader_check_size(reader, 0, error))
            return false;
    }
    return true;
}

static bool read_file(Reader *reader, json_t *root, GError **error)
{
    ResultRun *run = reader_add_run(reader, 0);
    return is_old(root) ? read_old_file(reader, run, root, error)
                        : reader_each(reader, run, root, "results", read_result, error);
}

/* What render() writes is not always one JSON value: a program may render several times, or after its tables,
 * and no template escapes a name. So the values are found by their layout. */
static const char *find_rendering(const char *text)
{
    static const char second_line[] = "\n    \"results\": [";
    for (const char *at = strstr(text, second_line); at; at = strstr(at + 1, second_line)) {
        const char *end = at > text && at[-1] == '\r' ? at - 1 : at;
        if (end > text && end[-1] == '{')
            return end - 1;
    }
    return NULL;
}

static GString *escape_names(const char *rendering)
{
    GString *escaped = g_string_new(NULL);
    g_auto(GStrv) lines = g_strsplit(rendering, "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *key_end = strstr(g_strchomp(*line), "\": \"");
        const char *value = key_end ? key_end + strlen("\": \"") : "";
        if (g_str_has_suffix(value, "\",")) {
            g_string_append_len(escaped, *line, value - *line - 1);
            json_quote(escaped, value, strlen(value) - 2);
            g_string_append(escaped, ",\n");
        } else {
            g_string_append_printf(escaped, "%s\n", *line);
        }
    }
    return escaped;
}

static json_t *decode_rendering(const Reader *reader, int line, const char *start, size_t size,
                                GError **error)
{
    g_autofree char *text = g_utf8_make_valid(start, (gssize)size);
    g_autoptr(GString) escaped = escape_names(text);
    json_t *root = decode_json(reader->path, line, text, strlen(text), NULL);
    return root ? root : decode_json(reader->path, line, escaped->str, escaped->len, error);
}

static bool read_renderings(Reader *reader, ResultRun *run, GError **error)
{
    const char *counted = reader->text->str;
    int line = 1;
    for (const char *start = find_rendering(counted), *end; start; start = find_rendering(end)) {
        for (; counted < start; counted++)
            line += *counted == '\n';
        end = strstr(start, "\n}");
        end = end ? end + 2 : start + strlen(start);
        g_autoptr(json_t) root = decode_rendering(reader, line, start, (size_t)(end - start), error);
        if (!root || !reader_each(reader, run, root, "results", read_result, error))
            return false;
    }
    return true;
}

/* A spreadsheet drops the quotes. */
#define CSV_HEADER "\"?title\"?;\"?name\"?;\"?unit\"?;\"?batch\"?;\"?elapsed\"?;"

/* Gives a row the form that it has in JSON. */
static json_t *parse_row(const char *line, const GRegex *row)
{
    static const char *const numbers[] = { "batch",
                                           TIME_KEY,
                                           ERROR_KEY,
                                           "median(instructions)",
                                           "median(branchinstructions)",
                                           "median(branchmisses)" };
    enum { TITLE = 1, NAME, FIRST_NUMBER };
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(row, line, 0, &match))
        return NULL;
    g_auto(GStrv) cells = g_match_info_fetch_all(match);
    g_autoptr(json_t) result = json_pack("{ss ss}", "title", cells[TITLE], "name", cells[NAME]);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        double number;
        if (!text_to_number(cells[FIRST_NUMBER + i], &number) && !strstr(cells[FIRST_NUMBER + i], "nan"))
            return NULL;
        json_object_set_new(result, numbers[i], json_finite(g_ascii_strtod(cells[FIRST_NUMBER + i], NULL)));
    }
    return g_steal_pointer(&result);
}

static bool read_csv(Reader *reader, ResultRun *run, GError **error)
{
    g_autoptr(GRegex) header = g_regex_new("^" CSV_HEADER, 0, 0, NULL);
    g_autoptr(GRegex) row =
        g_regex_new("^(?|\"(?>(.*?)\";\")(?>(.*?)\";\")(?>.*?\";)|([^\";]*);([^\";]*);[^\";]*;)"
                    "([^;]*);([^;]*);([^;]*);([^;]*);([^;]*);([^;]*);[^;]+$",
                    0, 0, NULL);
    g_autofree char *valid = g_utf8_make_valid(reader->text->str, -1);
    g_auto(GStrv) lines = g_strsplit(valid, "\n", -1);
    for (size_t i = 0; lines[i]; i++) {
        const char *line = g_strstrip(lines[i]);
        if (!line[strspn(line, ";")] || g_regex_match(header, line, 0, NULL))
            continue;
        reader_at(reader, "line %zu", i + 1);
        g_autoptr(json_t) result = parse_row(line, row);
        if (!result)
            return fail(
                error, ERROR_INPUT,
                "%s:%zu: expected a row as nanobench writes it: three names and seven numbers, such as "
                "1.5e-07, with ; between them",
                reader->path, i + 1);
        if (!read_result(reader, run, result, error))
            return false;
    }
    return true;
}

static bool is_csv(const char *text)
{
    g_autofree char *start = strchr("\"t", *text) ? g_strndup(text, 64) : NULL;
    return start && g_regex_match_simple("^" CSV_HEADER, start, G_REGEX_RAW, 0);
}

static bool has_rendering(const char *text)
{
    return strstr(text, "\"" TIME_KEY "\":") && find_rendering(text);
}

/* The table that it prints, the CSV of an earlier version, or one that was rearranged. */
static bool has_other_table(const char *text)
{
    return !strchr("{[", *text) && (strstr(text, " |    err% |") ||
                                    (strcasestr(text, "error %") && strcasestr(text, "branch misses")));
}

static bool recognise_text(const char *text)
{
    return is_csv(text) || has_rendering(text) || has_other_table(text);
}

static bool read_text(Reader *reader, GError **error)
{
    const char *text = reader->text->str + strspn(reader->text->str, " \t\r\n");
    if (is_csv(text))
        return read_csv(reader, reader_add_run(reader, 0), error);
    if (has_rendering(text))
        return read_renderings(reader, reader_add_run(reader, 0), error);
    return fail(error, ERROR_INPUT,
                "%s: this is a table of nanobench's, but the only one that is read is version 4's CSV, with "
                "its header "
                "and columns as they were written: have the program call "
                "render(ankerl::nanobench::templates::json(), file)",
                reader->path);
}

const ResultFormat nanobench_format = { .name = "nanobench",
                                        .recognise = recognise,
                                        .read = read_file,
                                        .recognise_text = recognise_text,
                                        .read_text = read_text };
