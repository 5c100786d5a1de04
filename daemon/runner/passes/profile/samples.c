#include "daemon/runner/passes/profile/samples.h"

#include "schema/util/lists.h"
#include "schema/util/text.h"

static guint hash_sites(const void *data)
{
    guint hash = 0;
    EACH(const Site, site, (const GPtrArray *)data)
        hash = hash * 31 + g_direct_hash(site);
    return hash;
}

static gboolean sites_equal(const void *first, const void *second)
{
    const GPtrArray *a = first, *b = second;
    return a->len == b->len && (a->len == 0 || memcmp(a->pdata, b->pdata, a->len * sizeof *a->pdata) == 0);
}

static void stack_free(void *data)
{
    g_ptr_array_unref(((SampledStack *)data)->sites);
    g_free(data);
}

StackSamples *stack_samples_new(void)
{
    StackSamples *samples = g_new0(StackSamples, 1);
    samples->stacks = g_ptr_array_new_with_free_func(stack_free);
    samples->by_sites = g_hash_table_new(hash_sites, sites_equal);
    return samples;
}

void stack_samples_free(StackSamples *samples)
{
    if (!samples)
        return;
    g_hash_table_unref(samples->by_sites);
    g_ptr_array_unref(samples->stacks);
    g_clear_pointer(&samples->call_counts, g_array_unref);
    g_free(samples);
}

void stack_samples_add(StackSamples *samples, const GPtrArray *sites, guint round, double weight_ns,
                       bool caller_runs)
{
    SampledStack *stack = g_hash_table_lookup(samples->by_sites, sites);
    if (!stack) {
        stack = g_new0(SampledStack, 1);
        stack->sites = g_ptr_array_copy((GPtrArray *)sites, NULL, NULL);
        g_ptr_array_add(samples->stacks, stack);
        g_hash_table_insert(samples->by_sites, stack->sites, stack);
    }
    stack->ns[round] += weight_ns;
    samples->count[round]++;
    samples->total_ns[round] += weight_ns;
    if (caller_runs)
        samples->caller_ns[round] += weight_ns;
}

void stack_samples_scale(StackSamples *samples, guint round, double factor)
{
    EACH(SampledStack, stack, samples->stacks)
        stack->ns[round] *= factor;
    samples->total_ns[round] *= factor;
    samples->caller_ns[round] *= factor;
}

void stack_samples_forget(StackSamples *samples, guint round)
{
    stack_samples_scale(samples, round, 0);
    samples->count[round] = 0;
}

/* A semicolon ends a name, and a newline a stack. */
static void append_name(GString *line, const Site *site)
{
    g_autofree char *file = site->kind == SITE_PYTHON ? g_path_get_basename(site->path) : NULL;
    g_autofree char *name = file ? g_strdup_printf("%s (%s)", site->name, file) : g_strdup(site->name);
    g_autofree char *printable = text_printable(name, false);
    g_string_append_c(line, ';');
    g_string_append(line, g_strdelimit(printable, ";", ':'));
}

char *stack_samples_fold(const StackSamples *samples)
{
    g_autoptr(GPtrArray) lines = texts_new();
    EACH(const SampledStack, stack, samples->stacks) {
        double total_ns = 0;
        for (int round = 0; round < PROFILE_MAX_ROUNDS; round++)
            total_ns += stack->ns[round];
        g_autoptr(GString) line = g_string_new("all");
        EACH(const Site, site, stack->sites)
            append_name(line, site);
        if (total_ns > 0)
            texts_printf(lines, "%s %.0f\n", line->str, total_ns);
    }
    text_sort(lines);
    return texts_join(lines, "");
}
