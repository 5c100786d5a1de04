#include "client/render/kernels.h"

#include <inttypes.h>
#include <math.h>

#include "client/lib/groups.h"
#include "client/render/names.h"
#include "schema/util/text.h"

enum { NAME_WIDTH = 48, REMARK_WIDTH = 116 };

char *kernels_summary(const DeviceCode *code)
{
    if (code->identical == MAYBE_YES)
        return g_strdup("identical to the baseline's");
    if (code->changed)
        return g_strdup_printf("%" PRId64 " of %" PRId64 " kernel%s changed", code->changed, code->kernels,
                               plural(code->kernels));
    if (code->identical == MAYBE_NO)
        return g_strdup("it differs, but in no kernel's own code");
    return g_strdup(code->kernels ? "no change was found, but not all of it could be compared"
                                  : "no kernel was compared");
}

static int severity(const KernelChange *kernel)
{
    return kernel->gate == GATE_FAIL ? 2 : kernel->gate == GATE_INCOMPLETE;
}

static int worst_first(const void *a, const void *b)
{
    return severity(*(const KernelChange *const *)b) - severity(*(const KernelChange *const *)a);
}

GPtrArray *kernels_changed(const Report *report, const char *variant)
{
    GPtrArray *found = g_ptr_array_new();
    if (!report->kernels)
        return found;
    EACH(KernelChange, kernel, report->kernels)
        if (streq(kernel->variant, variant) &&
            (kernel->changed || kernel->added || kernel->removed || severity(kernel)))
            g_ptr_array_add(found, kernel);
    g_ptr_array_sort(found, worst_first);
    return found;
}

/* Takes both texts, either of which may be NULL. */
static void add_figure(GArray *figures, const KernelChange *kernel, const char *title, char *before,
                       char *after)
{
    KernelFigure figure = { title, NULL, before && after && !streq(before, after) };
    if (streq(before, after) || kernel->added || kernel->removed)
        figure.text = g_strdup(kernel->removed ? before : after);
    else
        figure.text = g_strdup_printf("%s → %s", before ? before : "-", after ? after : "-");
    g_array_append_val(figures, figure);
    g_free(before);
    g_free(after);
}

/* In full, since a limit can be passed by one byte. */
static char *describe_count(int64_t count, const char *unit)
{
    return count == NO_INT ? NULL : g_strdup_printf("%" PRId64 "%s", count, count ? unit : "");
}

static void add_counts(GArray *figures, const KernelChange *kernel, const char *title, const CountPair *pair,
                       const char *unit)
{
    add_figure(figures, kernel, title, describe_count(pair ? pair->baseline : NO_INT, unit),
               describe_count(pair ? pair->value : NO_INT, unit));
}

static char *describe_share(double fraction)
{
    return isnan(fraction) ? NULL : g_strdup_printf("%.0f%%", 100 * fraction);
}

static void clear_figure(void *figure)
{
    g_free(((KernelFigure *)figure)->text);
}

GArray *kernels_figures(const KernelChange *kernel)
{
    GArray *figures = g_array_new(false, false, sizeof(KernelFigure));
    g_array_set_clear_func(figures, clear_figure);
    add_counts(figures, kernel, "registers", kernel->registers, "");
    add_counts(figures, kernel, "stack", kernel->stack_bytes, " B");
    add_counts(figures, kernel, "shared", kernel->shared_bytes, " B");
    add_counts(figures, kernel, "instructions", kernel->instructions, "");
    add_counts(figures, kernel, "FP64", kernel->fp64_ops, "");
    const NumberPair *occupancy = kernel->occupancy;
    add_figure(figures, kernel, "occupancy", describe_share(occupancy ? occupancy->baseline : NAN),
               describe_share(occupancy ? occupancy->value : NAN));
    return figures;
}

char *kernels_result(const KernelChange *kernel)
{
    static const char *const gates[] = { "", ", not judged", ", past a limit" };
    const char *change = kernel->changed ? "changed" : "same";
    if (kernel->added || kernel->removed)
        change = kernel->added ? "added" : "removed";
    return g_strconcat(change, gates[severity(kernel)], NULL);
}

static Table *begin_table(void)
{
    Table *table = table_new();
    table_add_column(table, "kernel", false, true);
    table_add_column(table, "for", false, false);
    g_autoptr(GArray) figures = kernels_figures(&(KernelChange){ 0 });
    for (guint i = 0; i < figures->len; i++)
        table_add_column(table, g_array_index(figures, KernelFigure, i).title, true, false);
    table_add_column(table, "result", false, false);
    return table;
}

/* Whether another of the kernels would look the same, as instances of one template may. */
static bool has_namesake(const KernelChange *kernel, const Groups *by_label, const char *label)
{
    const Group *alike = g_hash_table_lookup(by_label->by_key, label);
    EACH(const KernelChange, other, alike->items)
        if (!streq(other->name, kernel->name))
            return true;
    return false;
}

Table *kernels_table(const GPtrArray *kernels, size_t limit)
{
    static const Tone tones[] = { TONE_PLAIN, TONE_DOUBT, TONE_BAD };
    g_autoptr(GPtrArray) labels = texts_new();
    g_autoptr(Groups) by_label = groups_new();
    EACH(const KernelChange, kernel, kernels) {
        g_ptr_array_add(labels, names_shorten(kernel->name, NAME_WIDTH));
        groups_add(by_label, labels->pdata[kernel_index], kernel);
    }
    Table *table = begin_table();
    for (size_t row = 0; row < MIN(kernels->len, limit); row++) {
        const KernelChange *kernel = kernels->pdata[row];
        table_add_cell(table, g_strdup(labels->pdata[row]), TONE_PLAIN);
        table_add_cell(table, g_strdup(kernel->architecture), TONE_PLAIN);
        g_autoptr(GArray) figures = kernels_figures(kernel);
        for (guint i = 0; i < figures->len; i++) {
            const KernelFigure *figure = &g_array_index(figures, KernelFigure, i);
            table_add_cell(table, g_strdup(figure->text), figure->differs ? TONE_PLAIN : TONE_FAINT);
        }
        table_add_cell(table, kernels_result(kernel), tones[severity(kernel)]);
        if (has_namesake(kernel, by_label, labels->pdata[row])) {
            g_autofree char *longer = names_shorten(kernel->name, REMARK_WIDTH);
            table_add_remark(table, longer);
        }
        EACH(const char, note, kernel->notes)
            table_add_remark(table, note);
    }
    return table;
}
