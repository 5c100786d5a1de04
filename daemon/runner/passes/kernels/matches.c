#include "daemon/runner/passes/kernels/matches.h"

#include "daemon/gpu/code/symbols.h"

/* Names are kept once, so a name's address stands for it. */
static char *key_name_alone(const void *item)
{
    const Instance *instance = item;
    return g_strdup_printf("%s %p", instance->piece->architecture, (void *)instance->definition->name);
}

static char *key_name(const void *item)
{
    g_autofree char *name = key_name_alone(item);
    return g_strdup_printf("%s %d", name, ((const Instance *)item)->piece->module->relocatable);
}

static char *key_name_and_code(const void *item)
{
    g_autofree char *name = key_name(item);
    return g_strdup_printf("%s %" G_GUINT64_FORMAT, name, ((const Instance *)item)->digest);
}

static char *key_name_and_file(const void *item)
{
    g_autofree char *name = key_name(item);
    return g_strdup_printf("%s %s", name, ((const Instance *)item)->piece->file);
}

static char *key_everything(const void *item)
{
    g_autofree char *rest = key_name_and_code(item);
    return g_strdup_printf("%s %s", rest, ((const Instance *)item)->piece->file);
}

static char *key_code(const void *item)
{
    const Instance *instance = item;
    return g_strdup_printf("%s %" G_GUINT64_FORMAT, instance->piece->architecture, instance->digest);
}

static char *title_of(const void *item)
{
    return symbol_title(((const Instance *)item)->definition->name);
}

static char *key_abbreviation(const Instance *instance, Abbreviation abbreviation)
{
    g_autofree char *title = title_of(instance);
    g_autofree char *kept = title_abbreviate(title, abbreviation);
    return g_strdup_printf("%s %d %s", instance->piece->architecture, instance->piece->module->relocatable,
                           kept);
}

static char *key_template(const void *item)
{
    return key_abbreviation(item, KEEP_TEMPLATE);
}

static char *key_bare_name(const void *item)
{
    return key_abbreviation(item, KEEP_NAME);
}

static uint64_t digest_with_uses(const Definition *definition)
{
    g_autoptr(GPtrArray) reach = definition_reach(definition);
    uint64_t sum = definition->digest;
    for (guint i = 1; i < reach->len; i++) {
        const Definition *used = reach->pdata[i];
        GChecksum *digest = digest_new();
        digest_add_text(digest, used->name);
        digest_add_number(digest, used->digest);
        sum += digest_finish(digest);
    }
    return sum;
}

/* A program or a library is a better place to name than the objects that it was linked from. */
static int linked_first(const void *a, const void *b)
{
    const Piece *first = *(Piece *const *)a, *second = *(Piece *const *)b;
    if (first->module->relocatable != second->module->relocatable)
        return first->module->relocatable - second->module->relocatable;
    return g_str_has_suffix(first->file, ".o") - g_str_has_suffix(second->file, ".o");
}

static GHashTable *set_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static GPtrArray *list_instances(GPtrArray *pieces, DefinitionKind kind)
{
    GPtrArray *instances = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_sort(pieces, linked_first);
    EACH(Piece, piece, pieces) {
        EACH(Definition, definition, piece->module->definitions) {
            if (definition->kind != kind)
                continue;
            Instance instance = { piece, definition,
                                  kind == DEFINES_KERNEL ? digest_with_uses(definition)
                                                         : definition->digest };

            g_ptr_array_add(instances, g_memdup2(&instance, sizeof instance));
        }
    }
    return instances;
}

/* A further copy of code that has been accounted for is nothing new. */
static void drop_copies(GPtrArray *single, const GArray *couples, int which)
{
    g_autoptr(GHashTable) known = set_new();
    for (guint i = 0; single->len && i < couples->len; i++)
        g_hash_table_add(known, key_name_and_code(g_array_index(couples, Couple, i).of[which]));
    guint kept = 0;
    EACH(Instance, instance, single)
        if (g_hash_table_add(known, key_name_and_code(instance)))
            single->pdata[kept++] = instance;
    g_ptr_array_set_size(single, (int)kept);
}

static void add_match(GPtrArray *matches, GHashTable *seen, const Instance *before, const Instance *after)
{
    g_autofree char *first = before ? key_name_and_code(before) : g_strdup("");
    g_autofree char *second = after ? key_name_and_code(after) : g_strdup("");
    if (!g_hash_table_add(seen, g_strconcat(first, "/", second, NULL)))
        return;
    Match *match = g_new0(Match, 1);
    if (before)
        match->of[BEFORE] = *before;
    if (after)
        match->of[AFTER] = *after;
    g_ptr_array_add(matches, match);
}

GPtrArray *matches_find(const Selection *selection, DefinitionKind kind)
{
    /* Static kernels of several files can have one name. */
    static const CoupleRule by_name[] = { { key_everything, NULL },
                                          { key_name_and_file, NULL },
                                          { key_name_and_code, NULL },
                                          { key_name, NULL },
                                          { key_name_alone, NULL } };
    static const CoupleRule renamed[] = { { key_template, title_of },
                                          { key_code, NULL },
                                          { key_bare_name, title_of } };
    g_autoptr(GPtrArray) before = list_instances(selection->pieces[BEFORE], kind);
    g_autoptr(GPtrArray) after = list_instances(selection->pieces[AFTER], kind);
    g_autoptr(GPtrArray) removed = g_ptr_array_new();
    g_autoptr(GPtrArray) added = g_ptr_array_new();
    g_autoptr(GArray) couples = g_array_new(false, false, sizeof(Couple));
    g_ptr_array_extend(removed, before, NULL, NULL);
    g_ptr_array_extend(added, after, NULL, NULL);
    GPtrArray *single[] = { removed, added };
    for (size_t i = 0; i < G_N_ELEMENTS(by_name); i++)
        couples_form(couples, single, by_name[i]);
    drop_copies(removed, couples, BEFORE);
    drop_copies(added, couples, AFTER);
    for (size_t i = 0; kind == DEFINES_KERNEL && i < G_N_ELEMENTS(renamed); i++)
        couples_form(couples, single, renamed[i]);

    GPtrArray *matches = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = set_new();
    for (guint i = 0; i < couples->len; i++) {
        const Couple *couple = &g_array_index(couples, Couple, i);
        add_match(matches, seen, couple->of[BEFORE], couple->of[AFTER]);
    }
    EACH(const Instance, instance, added)
        add_match(matches, seen, NULL, instance);
    EACH(const Instance, instance, removed)
        add_match(matches, seen, instance, NULL);
    return matches;
}

bool match_is_renamed(const Match *match)
{
    return match_is_paired(match) && match->of[BEFORE].definition->name != match->of[AFTER].definition->name;
}

bool match_is_changed(const Match *match)
{
    return !match_is_paired(match) || match_is_renamed(match) ||
           match->of[BEFORE].digest != match->of[AFTER].digest;
}

int64_t instance_figure(const Instance *instance, KernelQuantity figure)
{
    if (!instance->definition)
        return NO_INT;
    if (figure != KERNEL_INSTRUCTIONS && figure != KERNEL_FP64_OPS)
        return instance->definition->figures[figure];
    g_autoptr(GPtrArray) reach = definition_reach(instance->definition);
    int64_t sum = 0;
    EACH(const Definition, used, reach) {
        if (!definition_is_code(used))
            continue;
        if (used->figures[figure] == NO_INT)
            return NO_INT;
        sum += used->figures[figure];
    }
    return sum;
}
