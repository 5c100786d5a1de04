/* Left alone, a renamed function would be blamed for all of its time, and so would one that the baseline has
 * inlined without debugging information to say so. */
#include "daemon/runner/passes/profile/renames.h"

#include <math.h>

/* With fewer samples than this, chance may be why the other variant has none. */
static const double least_samples = 12;
/* The most by which the times of two functions differ, if they are taken for one. */
static const double widest_ratio = 10;

/* A function that only one variant has. */
typedef struct {
    Function *function;
    int variant;
    double ns;
    guint depth;
    const Stack *heaviest; /* of its stacks, which is where it has that depth */
    bool is_paired;
} Loner;

static int compare_loners(const void *first, const void *second)
{
    const Loner *a = first, *b = second;
    return a->depth != b->depth ? (a->depth > b->depth) - (a->depth < b->depth)
                                : (a->ns < b->ns) - (a->ns > b->ns);
}

/* Callers come first. */
static GArray *find_loners(const Contrast *contrast)
{
    g_autofree Loner *all = g_new0(Loner, contrast->functions->len + 1);
    EACH(const Stack, stack, contrast->stacks) {
        EACH(Function, function, stack->functions) {
            Loner *loner = &all[function->id];
            int variant = function_variant(function);
            if (function->site[!variant] || function->calls[!variant] ||
                stack_find(stack, function) != (int)function_index)
                continue;
            loner->ns += stack->shift.ns[variant];
            if (!loner->heaviest || stack->shift.ns[variant] > loner->heaviest->shift.ns[variant])
                *loner = (Loner){ function, variant, loner->ns, function_index, stack, false };
        }
    }
    GArray *loners = g_array_new(false, false, sizeof(Loner));
    for (guint i = 0; i < contrast->functions->len; i++)
        if (all[i].ns >= least_samples * contrast->sampling.grain_ns)
            g_array_append_val(loners, all[i]);
    g_array_sort(loners, compare_loners);
    return loners;
}

static const Function *caller_of(const Loner *loner)
{
    return loner->depth ? loner->heaviest->functions->pdata[loner->depth - 1] : NULL;
}

/* How unlike they are; INFINITY if they cannot be one. */
static double distance(const Loner *gone, const Loner *added, bool by_name)
{
    const Site *before = gone->function->site[BEFORE], *after = added->function->site[AFTER];
    double apart = fabs(log(gone->ns / added->ns));
    if (by_name)
        return before->name == after->name ? apart : INFINITY;
    bool may_be = caller_of(gone) == caller_of(added) && gone->function->rank == added->function->rank &&
                  before->kind == after->kind && apart <= log(widest_ratio);
    return may_be ? apart : INFINITY;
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

#define EACH_LONER(loner, loners)                                                                            \
    for (Loner *loner = (Loner *)(void *)(loners)->data,                                                     \
               *loner##_end = (loners)->len ? loner + (loners)->len : loner;                                 \
         loner != loner##_end; loner++)

static Loner *nearest_to(const Loner *loner, const GArray *loners, bool by_name)
{
    Loner *nearest = NULL;
    double least = INFINITY;
    EACH_LONER(other, loners)
    {
        if (other->is_paired || other->variant == loner->variant)
            continue;
        double apart =
            loner->variant == BEFORE ? distance(loner, other, by_name) : distance(other, loner, by_name);
        if (apart < least) {
            least = apart;
            nearest = other;
        }
    }
    return nearest;
}

/* Two are paired when each is the other's nearest. That may give others the same caller, or a new nearest. */
static void pair_up(const Contrast *contrast, GArray *loners, bool by_name)
{
    for (bool goes_on = true; goes_on;) {
        goes_on = false;
        EACH_LONER(added, loners)
        {
            Loner *gone =
                added->variant == AFTER && !added->is_paired ? nearest_to(added, loners, by_name) : NULL;
            if (!gone || nearest_to(gone, loners, by_name) != added)
                continue;
            merge(contrast, gone->function, added->function);
            gone->is_paired = added->is_paired = goes_on = true;
        }
    }
}

/* The nearest caller that both variants have; NULL stands for the whole call. */
static const Function *shared_caller_of(const Loner *loner)
{
    for (guint depth = loner->depth; depth-- > 0;) {
        const Function *caller = loner->heaviest->functions->pdata[depth];
        if (caller->site[BEFORE] && caller->site[AFTER])
            return caller;
    }
    return NULL;
}

/* Whether the rest of its caller's time went the other way, by a good part of the function's. */
static bool is_made_up_for(const Contrast *contrast, const Loner *loner, Bar bar)
{
    const double part = 0.2;
    const Function *caller = shared_caller_of(loner);
    Shift rest = { 0 };
    EACH(const Stack, stack, contrast->stacks)
        if ((!caller || stack_find(stack, caller) >= 0) && stack_find(stack, loner->function) < 0)
            shift_add(&rest, &stack->shift, 1);
    double other_way_ns = loner->variant == AFTER ? -shift_ns(&rest) : shift_ns(&rest);
    return other_way_ns > part * loner->ns && shift_passes(&rest, &contrast->sampling, bar);
}

void renames_resolve(Contrast *contrast)
{
    g_autoptr(GArray) loners = find_loners(contrast);
    pair_up(contrast, loners, true);
    pair_up(contrast, loners, false);
    Bar bar = shift_bar(&contrast->sampling, 0.01);
    EACH_LONER(loner, loners)
    if (!loner->is_paired)
        loner->function->is_inlined = is_made_up_for(contrast, loner, bar);
}
