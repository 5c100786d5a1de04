/* A Google Benchmark program. Of several flags of one name it takes the last, so ours follow the user's. */
#include "daemon/runner/job/case_result.h"
#include "daemon/runner/workloads/dialect.h"
#include "daemon/runner/workloads/harness.h"
#include "schema/formats/decode.h"
#include "schema/formats/reader.h"

/* Since 1.8, --benchmark_min_time warns of a number without a unit. Earlier releases refuse one with it. */
enum { SYNTAX_BARE_SECONDS, SYNTAX_UNITS };

static void add_flag(GStrvBuilder *arguments, const char *name, const char *value)
{
    g_autofree char *flag = g_strdup_printf("--benchmark_%s=%s", name, value);
    g_strv_builder_add(arguments, flag);
}

/* `filter` and `min_time` may be NULL. */
static char *listing_script(const Inquiry *inquiry, const char *filter, const char *min_time)
{
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    add_flag(arguments, "list_tests", "true");
    add_flag(arguments, "format", "console");
    add_flag(arguments, "out", inquiry->results_path);
    if (filter)
        add_flag(arguments, "filter", filter);
    if (min_time)
        add_flag(arguments, "min_time", min_time);
    return dialect_add_arguments(inquiry->command, arguments);
}

/* What the program prints when it lists no case, which a main of its own may count as a failure. */
static char *print_nothing(const Inquiry *inquiry, const char *min_time, GError **error)
{
    g_autofree char *script = listing_script(inquiry, "^$", min_time);
    g_autofree char *printed = NULL;
    g_autoptr(GError) problem = NULL;
    inquiry->run(inquiry, script, true, &printed, &problem);
    return problem_ends_job(problem, error) ? NULL : g_steal_pointer(&printed);
}

/* A main that gives the library a JSON reporter for the screen gets its list in JSON, after 1.9.5. */
static GStrv split_names(const char *printed)
{
    g_autofree char *copy = g_strdup(printed);
    g_autoptr(json_t) root = *copy == '{' ? decode_json("", 1, copy, strlen(copy), NULL) : NULL;
    if (!root)
        return g_strsplit(printed, "\n", -1);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    json_t *row;
    size_t index;
    json_array_foreach(json_object_get(root, "benchmarks"), index, row)
        g_strv_builder_add(names, json_get_text_or(row, "name", ""));
    return g_strv_builder_end(names);
}

/* For POSIX's extended expressions, in which a backslash may come only before these. */
static char *escape(const char *name)
{
    GString *pattern = g_string_new(NULL);
    for (; *name; name++) {
        if (strchr("^$\\.*+?()[{|", *name))
            g_string_append_c(pattern, '\\');
        g_string_append_c(pattern, *name);
    }
    return g_string_free(pattern, false);
}

static void add_case(Listing *listing, const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    GStrv words = g_new0(char *, 2);
    words[0] = escape(name);
    ListedCase *listed = listing_add(listing, reader_named_case(valid, "/"), name, words);
    listed->has_own_length = g_regex_match_simple("/(iterations|min_time):[0-9]", valid, 0, 0);
    listed->is_by_wall =
        g_regex_match_simple("/(manual_time|real_time|process_time|threads:(?!1$)[0-9]+)(/|$)", valid, 0, 0);
}

static bool share_a_line(char **lines, char **others)
{
    for (; *lines; lines++)
        if (**lines && g_strv_contains((const char *const *)others, *lines))
            return true;
    return false;
}

static Listing *list(const Inquiry *inquiry, GError **error)
{
    g_autofree char *script = listing_script(inquiry, NULL, NULL);
    g_autofree char *printed = NULL;
    g_autoptr(GError) problem = NULL;
    inquiry->run(inquiry, script, false, &printed, &problem);
    if (problem_ends_job(problem, error))
        return NULL;
    /* The library opens that file before it lists. */
    if (!g_file_test(inquiry->results_path, G_FILE_TEST_EXISTS)) {
        dialect_fail_unheeded(g_steal_pointer(&problem), "Google Benchmark", error);
        return NULL;
    }
    if (problem) {
        g_propagate_prefixed_error(error, g_steal_pointer(&problem), "its cases cannot be listed: ");
        return NULL;
    }
    g_autofree char *rest = print_nothing(inquiry, "1s", error);
    bool is_old = rest && strstr(rest, "is expected to be a double");
    if (is_old) {
        g_free(rest);
        rest = print_nothing(inquiry, NULL, error);
    }
    if (!rest)
        return NULL;
    g_auto(GStrv) lines = split_names(printed);
    g_auto(GStrv) banner = split_names(rest);
    Listing *listing = listing_new();
    listing->syntax = is_old ? SYNTAX_BARE_SECONDS : SYNTAX_UNITS;
    listing->has_own_length =
        strstr(inquiry->settings, "benchmark_min_time") || strstr(inquiry->settings, "BENCHMARK_MIN_TIME");
    /* The library says when a filter matches nothing, unless the command hides that. */
    listing->is_indivisible = !strstr(rest, "against regex: ^$") && share_a_line(lines, banner);
    for (char **line = lines; *line; line++)
        if (**line && (listing->is_indivisible || !g_strv_contains((const char *const *)banner, *line)))
            add_case(listing, *line);
    return listing;
}

static char *script(const SliceRequest *slice)
{
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    g_autoptr(GString) filter = g_string_new("^(");
    EACH(const ListedCase, listed, slice->cases)
        g_string_append_printf(filter, "%s%s", listed_index ? "|" : "", listed->words[0]);
    g_string_append(filter, ")$");
    if (!slice->listing->is_indivisible)
        add_flag(arguments, "filter", filter->str);
    if (slice->length_ns == LENGTH_ONCE || (slice->length_ns > 0 && !slice->listing->has_own_length)) {
        g_autofree char *seconds = dialect_seconds(slice->length_ns);
        g_autofree char *value =
            g_strconcat(seconds, slice->listing->syntax == SYNTAX_UNITS ? "s" : "", NULL);
        add_flag(arguments, "min_time", value);
    }
    add_flag(arguments, "out", slice->results_path);
    add_flag(arguments, "out_format", "json");
    return dialect_add_arguments(slice->command, arguments);
}

/* A skipped case of a benchmark with Complexity() makes the library read an empty list of runs: seen
 * in 1.7.1, and still in the source of 1.9.5. */
const Dialect google_dialect = { .short_ns = 2 * MILLISECOND_NS,
                                 .long_ns = 50 * MILLISECOND_NS,
                                 .full_ns = 500 * MILLISECOND_NS,
                                 .writes_nothing_for_no_match = true,
                                 .crashes_on_lone_skip = true,
                                 .list = list,
                                 .script = script };

const WorkloadKind google_benchmark_kind = HARNESS_TRAITS;
