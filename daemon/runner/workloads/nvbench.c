/* An nvbench program, or a cuda-bench script.
 *
 * Each -b adds a benchmark to the run, and opens a scope for the flags that follow. No flag takes one away,
 * so the user's scopes are cut from the command, and a case is given its own scope's flags again. nvbench's
 * lists ignore -b and -a, so the cases are listed by running each once. */
#include <math.h>

#include "daemon/runner/job/case_result.h"
#include "daemon/runner/workloads/dialect.h"
#include "daemon/runner/workloads/harness.h"
#include "schema/formats/decode.h"
#include "schema/formats/nvbench.h"
#include "schema/util/text.h"

/* What shortens the batched measurement. --timeout does since August 2026, and --min-time did before. From
 * May 2025 that flag is an error unless the stopping criterion has it. */
enum { SYNTAX_TIMEOUT, SYNTAX_CRITERION, SYNTAX_MIN_TIME };
enum { USUAL_MIN_SAMPLES = 10 };

/* Returns the command up to the first -b of its last program, and sets `*scopes` to the rest. */
static char *cut_scopes(const char *command, char **scopes)
{
    g_autoptr(GRegex) regex = g_regex_new(
        "(?:" SHELL_QUOTED ")(*SKIP)(*FAIL)|[ \\t](?:-b|--benchmark)(?:[ \\t]++" SHELL_WORD ")++$",
        G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    char *head = dialect_trim(command);
    int start = (int)strlen(head);
    if (g_regex_match(regex, head, 0, &match))
        g_match_info_fetch_pos(match, 0, &start, NULL);
    if (scopes)
        *scopes = g_strdup(head + start);
    head[start] = '\0';
    return head;
}

static void add_length(GStrvBuilder *arguments, const SliceRequest *slice, int64_t least_ns)
{
    if (slice->length_ns <= 0 || slice->listing->has_own_length)
        return;
    g_autofree char *timeout = dialect_seconds(MAX(slice->length_ns, least_ns));
    g_autofree char *seconds = dialect_seconds(slice->length_ns);
    strv_add(arguments, "--timeout", timeout);
    if (slice->listing->syntax == SYNTAX_CRITERION)
        strv_add(arguments, "--stopping-criterion", "stdrel");
    if (slice->listing->syntax != SYNTAX_TIMEOUT)
        strv_add(arguments, "--min-time", seconds);
}

static char *script(const SliceRequest *slice)
{
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    strv_add(arguments, "--json", slice->results_path, slice->length_ns == LENGTH_ONCE ? "--profile" : NULL);
    if (slice->listing->is_indivisible) {
        add_length(arguments, slice, 0);
        return dialect_add_arguments(slice->command, arguments);
    }
    EACH(const ListedCase, listed, slice->cases) {
        if (!g_hash_table_add(seen, g_strjoinv("\n", listed->words)))
            continue;
        strv_add_all(arguments, (const char *const *)listed->words);
        add_length(arguments, slice, listed->least_ns);
    }
    g_autofree char *head = cut_scopes(slice->command, NULL);
    return dialect_add_arguments(head, arguments);
}

/* The flags of each -b that the program got, less those that say where results go. */
static GPtrArray *read_scopes(const json_t *argv)
{
    GPtrArray *scopes = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (size_t i = 1; json_text_at(argv, i); i++) {
        const char *word = json_text_at(argv, i);
        if (text_has_pattern("^(-b|--benchmark)$", word))
            g_ptr_array_add(scopes, g_ptr_array_new());
        if (text_has_pattern("^--(json|jsonbin|csv|md|markdown)$", word))
            i++;
        else if (scopes->len && !streq(word, "--profile"))
            g_ptr_array_add(scopes->pdata[scopes->len - 1], (void *)word);
    }
    return scopes;
}

static const json_t *find_axis(const json_t *benchmark, const char *name)
{
    json_t *axis;
    size_t index;
    json_array_foreach(json_object_get(benchmark, "axes"), index, axis)
        if (streq(json_get_text(axis, "name"), name))
            return axis;
    return NULL;
}

static bool repeats_a_value(const json_t *axis)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    json_t *value;
    size_t index;
    json_array_foreach(json_object_get(axis, "values"), index, value) {
        bool is_new = g_hash_table_add(seen, (void *)json_get_text_or(value, "input_string", ""));
        if (!is_new)
            return true;
    }
    return false;
}

/* The argument of an -a that selects the value; NULL if its syntax, which has no quotes, cannot say it. */
static char *select_value(const json_t *benchmark, const json_t *item)
{
    const char *name = json_get_text_or(item, "name", ""), *value = json_get_text_or(item, "value", "");
    const json_t *axis = find_axis(benchmark, name);
    if (text_has_pattern("^$|^\\s|\\s$|[][:=\\n\\r]", name) ||
        text_has_pattern("^$|^\\s|\\s$|[][:,\\n\\r]", value) || repeats_a_value(axis))
        return NULL;
    if (streq(json_get_text(axis, "flags"), "pow2"))
        return g_strdup_printf("%s[pow2]=%d", name, ilogb(g_ascii_strtod(value, NULL)));
    return g_strconcat(name, "=", value, NULL);
}

/* The one launch was the first, so this errs on the long side. */
static int64_t time_for_samples(const json_t *state)
{
    double samples = json_get_number(state, "min_samples"), timeout = json_get_number(state, "timeout");
    double one =
        fmax(nvbench_summary(state, "nv/cold/walltime"), nvbench_summary(state, "nv/cpu_only/walltime"));
    double seconds = fmin(2 * samples * one, timeout);
    return samples > USUAL_MIN_SAMPLES && seconds > 0 && seconds < 1e6 ? (int64_t)(seconds * 1e9) : 0;
}

/* -b takes a name that starts like a number for an index, and finds the first of several namesakes. */
static char *name_benchmark(const json_t *benchmarks, size_t position)
{
    const char *name = json_get_text_or(json_array_get(benchmarks, position), "name", "");
    bool serves = text_has_pattern("^[^-+\\s\\d]", name);
    for (size_t i = 0; i < position; i++)
        serves = serves && !streq(json_get_text(json_array_get(benchmarks, i), "name"), name);
    return serves ? g_strdup(name) : g_strdup_printf("%zu", position);
}

/* `scope` is NULL if the user chose no benchmarks. */
static void add_states(Listing *listing, const json_t *benchmarks, size_t position, const GPtrArray *scope)
{
    const json_t *benchmark = json_array_get(benchmarks, position);
    const char *name = json_get_text_or(benchmark, "name", "");
    g_autofree char *handle = name_benchmark(benchmarks, position);
    json_t *state, *item;
    size_t index, place;
    json_array_foreach(json_object_get(benchmark, "states"), index, state) {
        g_autoptr(GStrvBuilder) words = g_strv_builder_new();
        g_autoptr(GString) key = g_string_new(name);
        for (guint i = 0; scope && i < scope->len; i++)
            g_strv_builder_add(words, scope->pdata[i]);
        if (!scope)
            strv_add(words, "-b", handle);
        json_array_foreach(json_object_get(state, "axis_values"), place, item) {
            g_autofree char *selection = select_value(benchmark, item);
            if (!selection)
                continue;
            strv_add(words, "-a", selection);
            g_string_append_printf(key, "\n%s=%s", json_get_text(item, "name"), json_get_text(item, "value"));
        }
        ListedCase *listed =
            listing_add(listing, nvbench_state_case(name, state), key->str, g_strv_builder_end(words));
        listed->is_by_wall = true;
        listed->least_ns = time_for_samples(state);
    }
}

/* The results of running a script; NULL, with a CASE_ERROR or another, if there are none. */
static json_t *ask(const Inquiry *inquiry, const char *text, bool is_trial, GError **error)
{
    g_autofree char *printed = NULL;
    g_autofree char *bytes = NULL;
    size_t size;
    if (!inquiry->run(inquiry, text, is_trial, &printed, error))
        return NULL;
    g_autoptr(json_t) root = g_file_get_contents(inquiry->results_path, &bytes, &size, NULL)
                                 ? decode_json("", 1, bytes, size, NULL)
                                 : NULL;
    if (!json_object_get(root, "benchmarks"))
        g_set_error(error, CASE_ERROR, CASE_BROKE, "it did not write nvbench's results where a flag said");
    return json_object_get(root, "benchmarks") ? g_steal_pointer(&root) : NULL;
}

/* A -b that is not in the command's text may be one that a wrapper leaves out when it is given others. */
static bool try_selecting(const Inquiry *inquiry, Listing *listing, GError **error)
{
    g_autoptr(GPtrArray) first = g_ptr_array_new();
    g_ptr_array_add(first, listing->cases->pdata[0]);
    g_autofree char *text =
        script(&(SliceRequest){ inquiry->command, inquiry->results_path, listing, first, LENGTH_ONCE });
    g_autoptr(GError) problem = NULL;
    g_autoptr(json_t) root = ask(inquiry, text, true, &problem);
    listing->is_indivisible = json_array_size(json_object_get(root, "benchmarks")) != 1;
    return !problem_ends_job(problem, error);
}

static Listing *read_run(const Inquiry *inquiry, const json_t *root, bool was_cut, GError **error)
{
    const json_t *argv = json_object_get(json_object_get(root, "meta"), "argv");
    const json_t *benchmarks = json_object_get(root, "benchmarks"), *first = json_array_get(benchmarks, 0);
    g_autoptr(GPtrArray) scopes = read_scopes(argv);
    g_autoptr(Listing) listing = listing_new();
    if (!json_object_get(first, "batch_target_time"))
        listing->syntax = json_object_get(first, "min_time") ? SYNTAX_MIN_TIME : SYNTAX_CRITERION;
    for (size_t i = 1; json_text_at(argv, i); i++)
        if (text_has_pattern("^--(min-time|target-samples|batch-target-time)$", json_text_at(argv, i)))
            listing->has_own_length = true;
    for (size_t i = 0; i < json_array_size(benchmarks); i++)
        add_states(listing, benchmarks, i, i < scopes->len ? scopes->pdata[i] : NULL);
    if (scopes->len && !was_cut && listing->cases->len && !try_selecting(inquiry, listing, error))
        return NULL;
    return g_steal_pointer(&listing);
}

/* After a crash, which leaves no results. The user's -a and -b can then be known only from another variant.
 */
static Listing *list_without_running(const Inquiry *inquiry, GError *crash, GError **error)
{
    g_autoptr(GError) owned = crash;
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    strv_add(arguments, "--jsonlist-benches");
    g_autofree char *head = cut_scopes(inquiry->command, NULL);
    g_autofree char *text = dialect_add_arguments(head, arguments);
    g_autofree char *printed = NULL;
    g_autoptr(GError) problem = NULL;
    inquiry->run(inquiry, text, false, &printed, &problem);
    if (problem_ends_job(problem, error))
        return NULL;
    g_autoptr(json_t) benchmarks = nvbench_expand_list(printed);
    if (!benchmarks) {
        dialect_fail_unheeded(g_steal_pointer(&owned), "nvbench", error);
        return NULL;
    }
    Listing *listing = listing_new();
    listing->crash = g_strdup(owned->message);
    listing->has_own_length =
        text_has_pattern("--(min-time|target-samples|batch-target-time)\\s", inquiry->settings);
    bool selects = text_has_pattern("(^|[\\s'\"])(-a|-b|--axis|--benchmark)[\\s'\"]", inquiry->settings);
    for (size_t i = 0; !selects && i < json_array_size(benchmarks); i++)
        add_states(listing, benchmarks, i, NULL);
    return listing;
}

static Listing *list(const Inquiry *inquiry, GError **error)
{
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    strv_add(arguments, "--json", inquiry->results_path, "--profile");
    g_autofree char *scopes = NULL;
    g_autofree char *head = cut_scopes(inquiry->command, &scopes);
    g_autofree char *start = dialect_add_arguments(head, arguments);
    g_autofree char *text = g_strconcat(start, scopes, NULL);
    g_autoptr(GError) problem = NULL;
    g_autoptr(json_t) root = ask(inquiry, text, false, &problem);
    if (problem_ends_job(problem, error))
        return NULL;
    if (root)
        return read_run(inquiry, root, *scopes, error);
    return list_without_running(inquiry, g_steal_pointer(&problem), error);
}

const Dialect nvbench_dialect = { .short_ns = 8 * MILLISECOND_NS,
                                  .long_ns = 100 * MILLISECOND_NS,
                                  .full_ns = SECOND_NS,
                                  .is_profiled_once = true,
                                  .list = list,
                                  .script = script };

const WorkloadKind nvbench_kind = HARNESS_TRAITS;
