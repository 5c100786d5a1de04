#include "client/render/causes.h"

#include <inttypes.h>
#include <math.h>

#include "client/render/names.h"

enum { SHOWN_CAUSES = 3, NAME_WIDTH = 60, FILE_WIDTH = 36, ASIDE_WIDTH = 44 };

char *causes_amount(const Cause *cause)
{
    static const char *const units[] = { "ns", "µs", "ms", "s" };
    if (isnan(cause->delta_ns))
        return g_strdup("?");
    double size = fabs(cause->delta_ns);
    double margin = fmax(cause->high_ns - cause->delta_ns, cause->delta_ns - cause->low_ns);
    size_t unit = 0;
    for (; size >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++) {
        size /= 1000;
        margin /= 1000;
    }
    /* Two significant digits, and a third if the margin is that fine. */
    int decimals = size >= 9.95 ? 0 : size >= 0.995 ? 1 : 2;
    if (size < 99.95 && margin < 0.5 * pow(10, -decimals))
        decimals++;
    const char *sign = cause->delta_ns < 0 ? "-" : "+";
    if (isnan(margin))
        return g_strdup_printf("%s%.*f %s", sign, decimals, size, units[unit]);
    double scale = pow(10, decimals);
    return g_strdup_printf("%s%.*f ± %.*f %s", sign, decimals, size, decimals,
                           fmax(0, ceil(margin * scale - 1e-6)) / scale, units[unit]);
}

static void add_calls(GPtrArray *facts, const Cause *cause)
{
    const CountPair *calls = cause->calls;
    if (!calls || calls->baseline == NO_INT || calls->value == NO_INT)
        return;
    const char *one = cause->kind == CULPRIT_KERNEL ? "launch" : "call";
    const char *many = cause->kind == CULPRIT_KERNEL ? "launches" : "calls";
    if (calls->baseline == calls->value)
        texts_printf(facts, "%" PRId64 " %s", calls->value, calls->value == 1 ? one : many);
    else
        texts_printf(facts, "%" PRId64 " → %" PRId64 " %s", calls->baseline, calls->value, many);
}

/* "64×4", or NULL if there is none. */
static char *describe_shape(const GArray *shape)
{
    if (!shape || shape->len == 0)
        return NULL;
    guint count = shape->len;
    while (count > 1 && g_array_index(shape, int64_t, count - 1) == 1)
        count--;
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < count; i++)
        g_string_append_printf(text, "%s%" PRId64, i ? "×" : "", g_array_index(shape, int64_t, i));
    return g_string_free(text, false);
}

static void add_shape(GPtrArray *facts, const char *noun, const ShapePair *shapes)
{
    g_autofree char *before = shapes ? describe_shape(shapes->baseline) : NULL;
    g_autofree char *after = shapes ? describe_shape(shapes->value) : NULL;
    if (before && after && !streq(before, after))
        texts_printf(facts, "%s %s → %s", noun, before, after);
}

static void add_aside(GPtrArray *facts, const char *words, const char *name)
{
    if (!name)
        return;
    g_autofree char *brief = names_shorten(name, ASIDE_WIDTH);
    texts_printf(facts, "%s %s", words, brief);
}

GPtrArray *causes_facts(const Cause *cause)
{
    GPtrArray *facts = texts_new();
    add_calls(facts, cause);
    add_shape(facts, "grid", cause->grid);
    add_shape(facts, "block", cause->block);
    if (cause->touched != MAYBE_UNKNOWN)
        texts_add(facts, cause->touched == MAYBE_YES ? "in the diff" : "not in the diff");
    add_aside(facts, "in place of", cause->replaces);
    add_aside(facts, "mostly in", cause->within);
    return facts;
}

/* "FILE:LINE NAME", with the library where there is no file, unless that is all the name says. */
static char *describe_subject(const Cause *cause)
{
    g_autofree char *name = names_shorten(cause->name, NAME_WIDTH);
    const char *path = cause->file ? cause->file : cause->library;
    if (!path)
        return g_steal_pointer(&name);
    g_autofree char *base = g_path_get_basename(path);
    g_autofree char *place = names_shorten(base, FILE_WIDTH);
    if (cause->file && cause->line > 0)
        return g_strdup_printf("%s:%" PRId64 " %s", place, cause->line, name);
    return strstr(name, base) ? g_steal_pointer(&name) : g_strdup_printf("%s: %s", place, name);
}

void causes_add_to_table(Table *table, const ReportRow *row, const char *label, bool all)
{
    guint count = row->causes->len, shown = all ? count : MIN(count, SHOWN_CAUSES);
    for (guint i = 0; i < shown; i++) {
        const Cause *cause = row->causes->pdata[i];
        g_autofree char *amount = causes_amount(cause);
        g_autofree char *lead = g_strconcat(label, amount, NULL);
        g_autofree char *subject = describe_subject(cause);
        g_autoptr(GPtrArray) facts = causes_facts(cause);
        table_add_finding(table, lead, subject, facts);
    }
    g_autofree char *rest = g_strdup_printf("%sand %u more (--all)", label, count - shown);
    if (shown < count)
        table_add_remark(table, rest);
}

const char *causes_why_none(const ReportRow *row)
{
    return row->profile && row->causes->len == 0 ? row->profile->why : NULL;
}

Groups *causes_group_unexplained(const GPtrArray *rows)
{
    Groups *groups = groups_new();
    EACH(const ReportRow, row, rows)
        if (causes_why_none(row))
            groups_add(groups, causes_why_none(row), row);
    return groups;
}

GPtrArray *causes_hints(const GPtrArray *rows)
{
    GPtrArray *hints = texts_new();
    EACH(const ReportRow, row, rows)
        EACH(const Cause, cause, row->causes)
            if (cause->hint)
                texts_add_once(hints, cause->hint);
    return hints;
}
