#include "daemon/runner/passes/kernels/entries.h"

#include <math.h>

#include "daemon/gpu/code/occupancy.h"
#include "daemon/gpu/code/symbols.h"

enum { USUAL_BLOCK_THREADS = 256, MAX_NAMED = 5, MAX_TITLE = 72 };

static CountPair *pair_of(const Match *match, KernelQuantity figure)
{
    return count_pair_copy(&(CountPair){ instance_figure(&match->of[BEFORE], figure),
                                         instance_figure(&match->of[AFTER], figure) });
}

static int64_t block_threads(const Instance *instance)
{
    if (!instance->definition || instance->piece->module->is_ptx)
        return NO_INT;
    return instance->definition->max_threads ? instance->definition->max_threads : USUAL_BLOCK_THREADS;
}

static double occupancy(const Instance *instance)
{
    if (!instance->definition)
        return NAN;
    return occupancy_of(instance->piece->module->sm, instance_figure(instance, KERNEL_REGISTERS),
                        instance_figure(instance, KERNEL_SHARED_BYTES), block_threads(instance));
}

/* A template's whole name can fill a screen. */
static char *brief_title(const char *symbol)
{
    g_autofree char *title = symbol_title(symbol);
    g_autofree char *bare = title_abbreviate(title, KEEP_NAME);
    return strlen(title) <= MAX_TITLE || !*bare ? g_steal_pointer(&title) : g_strconcat(bare, "(…)", NULL);
}

/* Of a long title, the part from the first word in which it differs from `other`. */
static char *distinct_part(const char *title, const char *other)
{
    if (strlen(title) <= MAX_TITLE)
        return g_strdup(title);
    size_t start = 0;
    for (size_t i = 0; title[i] && title[i + 1] && title[i] == other[i]; i++)
        if (strchr(" :<(", title[i]))
            start = i + 1;
    bool is_cut = g_utf8_strlen(title + start, -1) > MAX_TITLE;
    g_autofree char *part = is_cut ? g_utf8_substring(title + start, 0, MAX_TITLE) : g_strdup(title + start);
    return g_strconcat(start ? "…" : "", part, is_cut ? "…" : "", NULL);
}

/* "a, b, c and 2 more" */
static char *join_some(GPtrArray *titles)
{
    guint more = titles->len - MIN(titles->len, MAX_NAMED);
    g_ptr_array_set_size(titles, (int)(titles->len - more));
    g_autofree char *named = texts_join(titles, ", ");
    return more ? g_strdup_printf("%s and %u more", named, more) : g_steal_pointer(&named);
}

static void note_changed_uses(const Match *match, GPtrArray *notes)
{
    g_autoptr(GPtrArray) before = definition_reach(match->of[BEFORE].definition);
    g_autoptr(GPtrArray) after = definition_reach(match->of[AFTER].definition);
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) titles = texts_new();
    EACH(Definition, used, before)
        g_hash_table_insert(by_name, (void *)used->name, used);
    EACH(const Definition, used, after) {
        const Definition *earlier = g_hash_table_lookup(by_name, used->name);
        if (used_index > 0 && earlier && earlier->digest != used->digest)
            g_ptr_array_add(titles, brief_title(used->name));
    }
    g_autofree char *named = join_some(titles);
    if (titles->len)
        texts_printf(notes, "what it uses changed: %s", named);
}

static void add_notes(const Match *match, KernelChange *entry)
{
    GPtrArray *notes = entry->notes;
    const Module *module = match_latest(match)->piece->module;
    if (entry->replaces) {
        g_autofree char *earlier = distinct_part(entry->replaces, entry->name);
        bool same = match->of[BEFORE].digest == match->of[AFTER].digest;
        texts_printf(notes, "it was %s%s", earlier, same ? ", with the same code" : "");
    }
    if (match_is_paired(match))
        note_changed_uses(match, notes);
    if (module->is_ptx)
        texts_add(notes, "it is PTX, which has no figures until the driver compiles it");
    else if (module->relocatable)
        texts_add(notes, "it is not linked yet, so its registers and stack may still grow");
    else if (match_latest(match)->definition->figures[KERNEL_STACK_BYTES] == NO_INT)
        texts_add(notes, "the compiler gives no bound for its stack, as with recursion");
}

KernelChange *entry_new(const Match *match, const char *variant)
{
    const Instance *latest = match_latest(match), *before = &match->of[BEFORE], *after = &match->of[AFTER];
    KernelChange *entry = kernel_change_new();
    entry->variant = g_strdup(variant);
    entry->name = symbol_title(latest->definition->name);
    if (match_is_renamed(match))
        entry->replaces = symbol_title(before->definition->name);
    entry->architecture = g_strdup(latest->piece->architecture);
    entry->file = g_strdup(latest->piece->file);
    entry->changed = match_is_changed(match);
    entry->added = !before->definition;
    entry->removed = !after->definition;
    entry->registers = pair_of(match, KERNEL_REGISTERS);
    entry->stack_bytes = pair_of(match, KERNEL_STACK_BYTES);
    entry->shared_bytes = pair_of(match, KERNEL_SHARED_BYTES);
    entry->instructions = pair_of(match, KERNEL_INSTRUCTIONS);
    entry->fp64_ops = pair_of(match, KERNEL_FP64_OPS);
    entry->occupancy = number_pair_copy(&(NumberPair){ occupancy(before), occupancy(after) });
    entry->block_threads = count_pair_copy(&(CountPair){ block_threads(before), block_threads(after) });
    if (entry->changed)
        add_notes(match, entry);
    return entry;
}

bool entries_note_others(const GPtrArray *matches, GPtrArray *notes)
{
    static const char *const fates[] = { [1 << BEFORE] = " (removed)", [1 << AFTER] = " (added)", "" };
    g_autoptr(GHashTable) builds = g_hash_table_new(NULL, NULL); /* by name, a bit for each that has it */
    EACH(const Match, match, matches) {
        void *name = (void *)match_latest(match)->definition->name;
        guint bits = GPOINTER_TO_UINT(g_hash_table_lookup(builds, name));
        for (int which = BEFORE; which <= AFTER; which++)
            bits |= match->of[which].definition ? 1U << which : 0;
        g_hash_table_insert(builds, name, GUINT_TO_POINTER(bits));
    }
    g_autoptr(GPtrArray) titles = texts_new();
    const Definition *definition = NULL;
    EACH(const Match, match, matches) {
        definition = match_latest(match)->definition;
        guint bits = GPOINTER_TO_UINT(g_hash_table_lookup(builds, definition->name));
        if (!bits || !match_is_changed(match))
            continue;
        g_hash_table_remove(builds, definition->name);
        g_autofree char *title = brief_title(definition->name);
        texts_printf(titles, "%s%s", title, fates[bits]);
    }
    if (!definition || titles->len == 0)
        return false;
    g_autofree char *named = join_some(titles);
    texts_printf(notes, "Device %s that differ: %s.",
                 definition->kind == DEFINES_DATA ? "variables" : "functions", named);
    return true;
}
