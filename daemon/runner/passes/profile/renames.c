#include "daemon/runner/passes/profile/renames.h"

#include <math.h>

#include "daemon/runner/passes/profile/loners.h"

static const Function *caller_of(const Loner *loner)
{
    return loner->depth ? loner->heaviest->functions->pdata[loner->depth - 1] : NULL;
}

static const Site *site_of(const Loner *loner)
{
    return loner->function->site[loner->variant];
}

/* Without its class, its namespaces and its parameters. */
static char *bare_name(const Loner *loner)
{
    const char *name = site_of(loner)->name, *end = name + strcspn(name, "(<"), *start = end;
    while (start > name && !strchr(".: ", start[-1]))
        start--;
    return g_strndup(start, (size_t)(end - start));
}

/* The longest text that both names hold, as a share of the longer. */
static double likeness(const Loner *first, const Loner *second)
{
    g_autofree char *a = bare_name(first);
    g_autofree char *b = bare_name(second);
    size_t longest = 0;
    for (const char *i = a; *i; i++)
        for (const char *j = b; *j; j++)
            while (strlen(i) > longest && strncmp(i, j, longest + 1) == 0)
                longest++;
    return (double)longest / (double)MAX(MAX(strlen(a), strlen(b)), 1);
}

/* They have one caller, and could be one function. */
static bool are_opposite(const Loner *a, const Loner *b)
{
    return a->variant != b->variant && caller_of(a) == caller_of(b) &&
           a->function->rank == b->function->rank && site_of(a)->kind == site_of(b)->kind;
}

static bool has_one_opposite(const Loner *loner, const GPtrArray *loners)
{
    guint count = 0;
    EACH(const Loner, other, loners)
        count += are_opposite(loner, other);
    return count == 1;
}

/* A function that only passed the call on to one that both variants have was not renamed, unless the other
 * calls that too. */
static bool keeps_callee(const Contrast *contrast, const Loner *loner, const Loner *other)
{
    const GPtrArray *functions = loner->heaviest->functions;
    const Function *callee = loner->depth + 1 < functions->len ? functions->pdata[loner->depth + 1] : NULL;
    if (!callee || !function_is_shared(callee) || callee->rank < loner->function->rank)
        return true;
    EACH(const Stack, stack, contrast->stacks) {
        int position = stack_find(stack, other->function);
        if (position >= 0 && stack_find(stack, callee) > position)
            return true;
    }
    return false;
}

/* How unlike they are; INFINITY if they cannot be one. */
static double distance(const Contrast *contrast, const Loner *a, const Loner *b, const GPtrArray *loners)
{
    const double widest_ratio = 10, closest_ratio = 1.25, alike = 0.5;
    double apart = fabs(log(a->ns / b->ns));
    if (a->variant != b->variant && site_of(a)->name == site_of(b)->name)
        return -1 / (1 + apart);
    if (!are_opposite(a, b) || apart > log(widest_ratio))
        return INFINITY;
    double names = likeness(a, b);
    bool may_be = names >= alike || apart <= log(closest_ratio) ||
                  (has_one_opposite(a, loners) && has_one_opposite(b, loners));
    if (!may_be || !keeps_callee(contrast, a, b) || !keeps_callee(contrast, b, a))
        return INFINITY;
    return apart + 4 * (1 - names);
}

static Loner *nearest_to(const Contrast *contrast, const Loner *loner, const GPtrArray *loners)
{
    Loner *nearest = NULL;
    double least = INFINITY;
    EACH(Loner, other, loners) {
        double apart = distance(contrast, loner, other, loners);
        if (apart < least) {
            least = apart;
            nearest = other;
        }
    }
    return nearest;
}

static void merge(const Contrast *contrast, const Function *gone, Function *added)
{
    added->site[BEFORE] = gone->site[BEFORE];
    added->calls[BEFORE] = gone->calls[BEFORE];
    added->is_elsewhere = added->is_elsewhere || gone->is_elsewhere;
    added->rank = MAX(added->rank, gone->rank);
    EACH(const Stack, stack, contrast->stacks)
        for (int position; (position = stack_find(stack, gone)) >= 0;)
            stack->functions->pdata[position] = added;
}

/* Pairs those that are each other's nearest, and returns whether there were any. Their callees then have one
 * caller. */
static bool pair_up(const Contrast *contrast, GPtrArray *loners)
{
    guint count = loners->len;
    for (guint i = 0; i < loners->len; i++) {
        Loner *added = loners->pdata[i];
        Loner *gone = added->variant == AFTER ? nearest_to(contrast, added, loners) : NULL;
        if (!gone || nearest_to(contrast, gone, loners) != added)
            continue;
        merge(contrast, gone->function, added->function);
        g_ptr_array_remove(loners, gone);
        g_ptr_array_remove(loners, added);
    }
    return loners->len < count;
}

void renames_resolve(Contrast *contrast)
{
    g_autoptr(GPtrArray) loners = loners_find(contrast);
    while (pair_up(contrast, loners))
        continue;
}
