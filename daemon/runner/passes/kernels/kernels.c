#include "daemon/runner/passes/kernels/kernels.h"

#include <math.h>

#include "daemon/gpu/code/symbols.h"
#include "daemon/runner/job/files.h"
#include "daemon/runner/passes/kernels/entries.h"
#include "daemon/runner/passes/kernels/growth.h"
#include "daemon/runner/passes/kernels/listings.h"
#include "schema/util/text.h"

/* For a job, shared among its variants. */
enum { MAX_CHANGED = 1000, MAX_UNCHANGED = 500, MAX_DIFF_BYTES = 32 << 20 };
static const int64_t listing_ns = 60 * SECOND_NS;

/* Of one variant with the baseline. */
typedef struct {
    Measurement *measurement;
    const PlacedVariant *baseline, *placed;
    const BuildCode *baseline_code, *code;
    guint share; /* how many variants are compared */
    DeviceCode *summary;
    GPtrArray *entries;
    GPtrArray *changed, *unchanged; /* matches of kernels */
    GHashTable *newest; /* from the name of each kernel that has SASS to its newest architecture */
    bool has_unlinked;  /* some kernels are only relocatable */
    bool in_doubt;      /* a limit cannot be vouched for */
} Comparison;

static bool is_ptx(const Match *match)
{
    return match_latest(match)->piece->module->is_ptx;
}

static const char *name_of(const Match *match)
{
    return match_latest(match)->definition->name;
}

static double growth_of(const Match *match)
{
    if (!match_is_paired(match))
        return match->of[AFTER].definition ? -1 : -2;
    if (is_ptx(match))
        return 0;
    return fabs(log((double)(match->of[AFTER].definition->figures[KERNEL_INSTRUCTIONS] + 1) /
                    (double)(match->of[BEFORE].definition->figures[KERNEL_INSTRUCTIONS] + 1)));
}

/* Those whose size changed most come first, and those that were added or removed last. */
static int by_interest(const void *a, const void *b)
{
    const Match *first = *(Match *const *)a, *second = *(Match *const *)b;
    double difference = growth_of(second) - growth_of(first);
    if (difference != 0)
        return difference < 0 ? -1 : 1;
    return strcmp(name_of(first), name_of(second));
}

static bool is_relocatable(const Match *match)
{
    return match_latest(match)->piece->module->relocatable;
}

/* `names` is from those of kernels to whether any of their matches has changed. */
static void add_name(GHashTable *names, const Match *match)
{
    if (!g_hash_table_lookup(names, name_of(match)))
        g_hash_table_insert(names, (void *)name_of(match), GINT_TO_POINTER(match_is_changed(match)));
}

static bool says_no_more(GHashTable *names, const Match *match, bool changed)
{
    return g_hash_table_contains(names, name_of(match)) &&
           (!changed || g_hash_table_lookup(names, name_of(match)));
}

static int newest_sm(const Comparison *comparison, const Match *match)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(comparison->newest, name_of(match)));
}

/* Whether it is PTX that the kernel's SASS stands for. PTX for a later architecture than any of that is what
 * runs there. */
static bool is_superseded(const Comparison *comparison, const Match *match)
{
    return is_ptx(match) && newest_sm(comparison, match) >= match_latest(match)->piece->module->sm;
}

/* A kernel's PTX is left out if its SASS says the same, and so is its relocatable code if it was linked. */
static void sort_matches(Comparison *comparison, const GPtrArray *matches)
{
    g_autoptr(GHashTable) linked = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) compiled = g_hash_table_new(NULL, NULL);
    EACH(const Match, match, matches) {
        if (is_ptx(match))
            continue;
        int sm = MAX(newest_sm(comparison, match), match_latest(match)->piece->module->sm);
        g_hash_table_insert(comparison->newest, (void *)name_of(match), GINT_TO_POINTER(sm));
        add_name(compiled, match);
        if (!is_relocatable(match))
            add_name(linked, match);
    }
    EACH(Match, match, matches) {
        bool changed = match_is_changed(match);
        if ((is_superseded(comparison, match) && says_no_more(compiled, match, changed)) ||
            (is_relocatable(match) && says_no_more(linked, match, changed && match_is_paired(match))))
            continue;
        comparison->has_unlinked = comparison->has_unlinked || is_relocatable(match);
        g_ptr_array_add(changed ? comparison->changed : comparison->unchanged, match);
    }
    g_ptr_array_sort(comparison->changed, by_interest);
    g_ptr_array_sort(comparison->unchanged, by_interest);
}

static void disassemble(Comparison *comparison, const GPtrArray *matches, int64_t deadline_ns)
{
    if (matches->len == 0)
        return;
    attempt_progress(comparison->measurement->attempt, "disassembling the changed kernels of %s",
                     comparison->placed->variant->name);
    g_autofree char *nvdisasm = listings_find_nvdisasm(comparison->placed, comparison->code);
    if (!nvdisasm)
        nvdisasm = listings_find_nvdisasm(comparison->baseline, comparison->baseline_code);
    listings_make(comparison->placed, nvdisasm, matches, deadline_ns, comparison->summary->notes);
}

static GrowthRule rule_of(const Comparison *comparison)
{
    GrowthRule rule = growth_rule(comparison->placed->attempt->spec);
    EACH(const Match, match, comparison->changed)
        if (!match->of[AFTER].definition && !is_superseded(comparison, match))
            growth_rule_add_removed(&rule, match);
    return rule;
}

static Gate judge(const Comparison *comparison, const GrowthRule *rule, const Match *match, GPtrArray *notes,
                  bool *accepted)
{
    Gate gate = is_superseded(comparison, match) ? GATE_PASS : growth_judge(rule, match, notes);
    g_autofree char *title = gate == GATE_PASS ? NULL : symbol_title(name_of(match));
    g_autofree char *bare = title ? title_abbreviate(title, KEEP_NAME) : NULL;
    *accepted = title && gate_accepts(comparison->placed->variant->accept, (CaseNames){ title, bare, NULL });
    if (*accepted)
        texts_add(notes, "the change is accepted");
    return *accepted ? GATE_PASS : gate;
}

/* Counts each kernel once, whatever its architectures, and moves those that do not pass to the front. */
static void judge_all(Comparison *comparison)
{
    GrowthRule rule = rule_of(comparison);
    g_autoptr(GHashTable) failed = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) accepted = g_hash_table_new(NULL, NULL);
    GPtrArray *by_gate[] = { g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new() };
    EACH(Match, match, comparison->changed) {
        g_autoptr(GPtrArray) unused = texts_new();
        bool is_accepted;
        Gate gate = judge(comparison, &rule, match, unused, &is_accepted);
        if (gate == GATE_FAIL || is_accepted)
            g_hash_table_add(is_accepted ? accepted : failed, (void *)name_of(match));
        comparison->in_doubt = comparison->in_doubt || gate == GATE_INCOMPLETE;
        g_ptr_array_add(by_gate[gate], match);
    }
    g_ptr_array_set_size(comparison->changed, 0);
    for (int gate = GATE_FAIL; gate >= GATE_PASS; gate--)
        g_ptr_array_extend_and_steal(comparison->changed, by_gate[gate]);
    GateTally *tally = &comparison->measurement->tally;
    tally->causes[CAUSE_KERNEL] += g_hash_table_size(failed);
    tally->causes[CAUSE_ACCEPTED] += g_hash_table_size(accepted);
    tally->causes[CAUSE_KERNEL_UNREAD] += comparison->in_doubt;
    /* Kernels vouch for a job only if they are all that it asks about. */
    if (comparison->placed->variant->workload.kind == WORKLOAD_NONE)
        tally->evidence++;
}

/* The number keeps apart the kernels of one name, and the variants. */
static char *diff_path(const KernelChange *entry, guint number)
{
    g_autofree char *bare = title_abbreviate(entry->name, KEEP_NAME);
    g_autofree char *name = g_strdup_printf("%u-%.80s.%s.diff", number, bare, entry->architecture);
    return g_strconcat("kernels/", g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.", '_'),
                       NULL);
}

static void add_diff(const Comparison *comparison, const Match *match, KernelChange *entry,
                     size_t *room_bytes)
{
    g_autofree char *diff = listings_diff(comparison->placed, match);
    if (!diff)
        return;
    if (!*diff) {
        if (entry->notes->len == 0)
            texts_add(entry->notes,
                      "its instructions read the same: a constant, a string or an attribute differs");
    } else if (strlen(diff) > *room_bytes) {
        texts_add(entry->notes, "its diff is left out, since those of a job are kept under 32 MiB");
    } else {
        *room_bytes -= strlen(diff);
        entry->diff = diff_path(entry, comparison->entries->len + 1);
        measurement_add_artifact(comparison->measurement, entry->diff, diff);
    }
}

static void list_changed(Comparison *comparison, const GPtrArray *listed)
{
    GrowthRule rule = rule_of(comparison);
    size_t room_bytes = MAX_DIFF_BYTES / comparison->share;
    EACH(const Match, match, listed) {
        KernelChange *entry = entry_new(match, comparison->placed->variant->name);
        add_diff(comparison, match, entry, &room_bytes);
        if (growth_is_limited(comparison->placed->attempt->spec))
            entry->gate = judge(comparison, &rule, match, entry->notes, &(bool){ false });
        g_ptr_array_add(comparison->entries, entry);
    }
    if (listed->len < comparison->changed->len)
        texts_printf(comparison->summary->notes, "Only the first %u of the %u changed kernels are listed.",
                     listed->len, comparison->changed->len);
}

static void list_unchanged(Comparison *comparison)
{
    if (comparison->unchanged->len > MAX_UNCHANGED / comparison->share) {
        texts_printf(comparison->summary->notes, "The %u unchanged kernels are not listed.",
                     comparison->unchanged->len);
        return;
    }
    EACH(const Match, match, comparison->unchanged) {
        KernelChange *entry = entry_new(match, comparison->placed->variant->name);
        if (growth_is_limited(comparison->placed->attempt->spec))
            entry->gate = GATE_PASS;
        g_ptr_array_add(comparison->entries, entry);
    }
}

static void report_kernels(Comparison *comparison)
{
    const Spec *spec = comparison->placed->attempt->spec;
    bool needs_all = !isnan(growth_rule(spec).limits[KERNEL_FP64_OPS]);
    if (needs_all)
        disassemble(comparison, comparison->changed, INT64_MAX);
    if (growth_is_limited(spec))
        judge_all(comparison);
    g_autoptr(GPtrArray) listed = g_ptr_array_copy(comparison->changed, NULL, NULL);
    g_ptr_array_set_size(listed, (int)MIN(listed->len, MAX_CHANGED / comparison->share));
    if (!needs_all)
        disassemble(comparison, listed, monotonic_ns() + listing_ns / comparison->share);
    list_changed(comparison, listed);
    list_unchanged(comparison);
}

static bool has_kernels(const GPtrArray *matches, int which)
{
    EACH(const Match, match, matches)
        if (match->of[which].definition)
            return true;
    return false;
}

/* What a function adds to a kernel of another object is not known until they are linked. */
static bool may_grow_when_linked(const Comparison *comparison, const GPtrArray *functions)
{
    EACH(const Match, match, functions)
        if (comparison->has_unlinked && is_relocatable(match) && match_is_changed(match))
            return true;
    return false;
}

static void note_architectures(const Comparison *comparison, const Selection *selection)
{
    g_autoptr(GPtrArray) before = texts_new();
    g_autoptr(GPtrArray) after = texts_new();
    EACH(const Piece, piece, selection->pieces[BEFORE])
        texts_add_once(before, piece->architecture);
    EACH(const Piece, piece, selection->pieces[AFTER])
        texts_add_once(after, piece->architecture);
    text_sort(before);
    text_sort(after);
    g_autofree char *old = texts_join(before, ", ");
    g_autofree char *new = texts_join(after, ", ");
    if (before->len && after->len && !streq(old, new) && !selection->skipped && !selection->partial)
        texts_printf(comparison->summary->notes, "It is built for %s, and the baseline for %s.", new, old);
}

static bool uses_outside_python(const PlacedVariant *placed)
{
    const char *python = placed->interpreter;
    return python && !path_within(python, placed->cache_entry) &&
           !(placed->checkout_dir && path_within(python, placed->checkout_dir));
}

/* The code that was found may then be only that of others' packages. */
static bool runs_python(const Comparison *comparison)
{
    EACH(const char, file, comparison->code->files)
        if (strstr(file, "-packages/"))
            return true;
    return workload_is_python(&comparison->placed->variant->workload);
}

static void note_doubts(Comparison *comparison, const Selection *selection, const GPtrArray *kernels,
                        const GPtrArray *functions)
{
    const char *doubt = NULL;
    if (!selection->skipped && !selection->partial && !has_kernels(kernels, AFTER))
        doubt = "No kernel was found in the build.";
    else if (may_grow_when_linked(comparison, functions))
        doubt = "Relocatable functions changed, and the build does not link the kernels that may call them.";
    if (doubt)
        texts_add(comparison->summary->notes, doubt);
    comparison->in_doubt = doubt || selection->partial;
    if (!streq(comparison->baseline->interpreter, comparison->placed->interpreter) &&
        uses_outside_python(comparison->placed))
        texts_add(comparison->summary->notes,
                  "Its Python environment is no part of its build, and was not compared.");
    if (runs_python(comparison))
        texts_add(comparison->summary->notes,
                  "Kernels that are compiled at run time, as by CuPy, Numba or Triton, were not compared.");
}

/* Returns whether there is anything to say. */
static bool compare_builds(Comparison *comparison, GStringChunk *names)
{
    DeviceCode *summary = comparison->summary;
    bool limited = growth_is_limited(comparison->placed->attempt->spec);
    g_auto(Selection) selection =
        selection_make(comparison->baseline_code, comparison->code, limited, names, summary->notes);
    g_autoptr(GPtrArray) kernels = matches_find(&selection, DEFINES_KERNEL);
    g_autoptr(GPtrArray) functions = matches_find(&selection, DEFINES_FUNCTION);
    g_autoptr(GPtrArray) variables = matches_find(&selection, DEFINES_DATA);
    bool found = kernels->len || functions->len || variables->len || selection.partial || selection.skipped;
    if (!found && !limited)
        return false;
    sort_matches(comparison, kernels);
    note_architectures(comparison, &selection);
    bool functions_differ = entries_note_others(functions, summary->notes);
    bool variables_differ = entries_note_others(variables, summary->notes);
    note_doubts(comparison, &selection, kernels, functions);
    summary->changed = comparison->changed->len;
    summary->kernels = comparison->changed->len + comparison->unchanged->len;
    if (summary->changed || functions_differ || variables_differ)
        summary->identical = MAYBE_NO;
    else if (found && !selection.partial)
        summary->identical = MAYBE_YES;
    report_kernels(comparison);
    return true;
}

static bool is_compared(const PlacedVariant *placed)
{
    return placed->gated && placed->position != placed->attempt->spec->baseline;
}

/* The settings that `compare` names are one build, and variants without builds have nothing of their own. */
static guint count_comparisons(const Attempt *attempt)
{
    guint count = 0;
    bool wanted = growth_is_limited(attempt->spec);
    EACH(const PlacedVariant, placed, attempt->variants) {
        count += is_compared(placed);
        wanted = wanted || (!attempt->spec->compare && (placed->variant->recipe || placed->checkout_dir));
    }
    return wanted && attempt->shard == 0 ? count : 0;
}

void kernels_compare(Measurement *measurement)
{
    Attempt *attempt = measurement->attempt;
    guint share = count_comparisons(attempt);
    if (share == 0 && attempt->shard == 0 && growth_is_limited(attempt->spec))
        measurement->tally.causes[CAUSE_KERNEL_UNREAD]++;
    if (share == 0)
        return;
    const PlacedVariant *baseline = attempt_variant(attempt, attempt->spec->baseline);
    g_autoptr(GStringChunk) names = g_string_chunk_new(1 << 16);
    g_autoptr(BuildCode) baseline_code = build_code_find(baseline);
    g_autoptr(GPtrArray) summaries = records_new(device_code_type());
    g_autoptr(GPtrArray) entries = records_new(kernel_change_type());
    EACH(const PlacedVariant, placed, attempt->variants) {
        if (!is_compared(placed))
            continue;
        g_autoptr(BuildCode) code = build_code_find(placed);
        g_autoptr(DeviceCode) summary = device_code_new();
        g_autoptr(GPtrArray) changed = g_ptr_array_new();
        g_autoptr(GPtrArray) unchanged = g_ptr_array_new();
        g_autoptr(GHashTable) newest = g_hash_table_new(NULL, NULL);
        summary->variant = g_strdup(placed->variant->name);
        if (code->pieces->len || baseline_code->pieces->len)
            attempt_progress(attempt, "comparing the CUDA code of %s", placed->variant->name);
        Comparison comparison = { .measurement = measurement,
                                  .baseline = baseline,
                                  .placed = placed,
                                  .baseline_code = baseline_code,
                                  .code = code,
                                  .share = share,
                                  .summary = summary,
                                  .entries = entries,
                                  .changed = changed,
                                  .unchanged = unchanged,
                                  .newest = newest };
        if (compare_builds(&comparison, names))
            g_ptr_array_add(summaries, g_steal_pointer(&summary));
    }
    if (summaries->len)
        attempt_record_findings(attempt, &(Findings){ .device_code = summaries, .kernels = entries });
}
