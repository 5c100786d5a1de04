#include "daemon/runner/passes/profile/loners.h"

/* With fewer samples than this, chance may be why the other variant has none. */
static const double least_samples = 12;

static void add_stack(Loner *all, const Stack *stack)
{
    EACH(Function, function, stack->functions) {
        Loner *loner = &all[function->id];
        int variant = function_variant(function);
        if (function_is_shared(function) || function->calls[!variant] ||
            stack_find(stack, function) != (int)function_index)
            continue;
        loner->ns += stack->shift.ns[variant];
        if (!loner->heaviest || stack->shift.ns[variant] > loner->heaviest->shift.ns[variant])
            *loner = (Loner){ function, variant, loner->ns, stack, function_index };
    }
}

GPtrArray *loners_find(const Contrast *contrast)
{
    g_autofree Loner *all = g_new0(Loner, contrast->functions->len + 1);
    EACH(const Stack, stack, contrast->stacks)
        add_stack(all, stack);
    GPtrArray *loners = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < contrast->functions->len; i++)
        if (all[i].function && all[i].ns >= least_samples * contrast->sampling.grain_ns)
            g_ptr_array_add(loners, g_memdup2(&all[i], sizeof all[i]));
    return loners;
}

/* The nearest function, from that position on in that direction, that both variants have and that has the
 * rank; NULL if there is none. */
static const Function *find_shared(const Stack *stack, int position, int step, Rank rank)
{
    for (; position >= 0 && position < (int)stack->functions->len; position += step) {
        const Function *function = stack->functions->pdata[position];
        if (function_is_shared(function) && function->rank >= rank)
            return function;
    }
    return NULL;
}

/* NULL stands for the whole call. */
static const Function *caller_of(const Loner *loner)
{
    return find_shared(loner->heaviest, stack_find(loner->heaviest, loner->function) - 1, -1,
                       loner->function->rank);
}

/* Where the stack has the callee under the loner's caller, with no other shared function between; or -1. */
static int find_call(const Stack *stack, const Loner *loner, const Function *callee)
{
    int position = stack_find(stack, callee);
    if (position < 0 || find_shared(stack, position - 1, -1, loner->function->rank) != caller_of(loner))
        return -1;
    return position;
}

/* Whether nearly all of that call goes through the loner, on its variant. */
static bool wraps(const Contrast *contrast, const Loner *loner, const Function *callee)
{
    double through_ns = 0, direct_ns = 0;
    EACH(const Stack, stack, contrast->stacks) {
        if (find_call(stack, loner, callee) < 0)
            continue;
        if (stack_find(stack, loner->function) >= 0)
            through_ns += stack->shift.ns[loner->variant];
        else
            direct_ns += stack->shift.ns[loner->variant];
    }
    return through_ns > 4 * direct_ns;
}

static GPtrArray *list_callees(const Contrast *contrast, const Loner *loner)
{
    GPtrArray *callees = g_ptr_array_new();
    EACH(const Stack, stack, contrast->stacks) {
        int position = stack_find(stack, loner->function);
        const Function *callee =
            position < 0 ? NULL : find_shared(stack, position + 1, 1, loner->function->rank);
        if (callee && !g_ptr_array_find(callees, callee, NULL))
            g_ptr_array_add(callees, (void *)callee);
    }
    return callees;
}

/* Puts it into the other variant's stacks, around the calls that it wraps. */
static void wrap(const Contrast *contrast, const Loner *loner)
{
    g_autoptr(GPtrArray) callees = list_callees(contrast, loner);
    EACH(const Function, callee, callees) {
        if (!wraps(contrast, loner, callee))
            continue;
        EACH(const Stack, stack, contrast->stacks) {
            int position = stack->shift.ns[!loner->variant] > 0 ? find_call(stack, loner, callee) : -1;
            if (position >= 0 && stack_find(stack, loner->function) < 0)
                g_ptr_array_insert(stack->functions, position, loner->function);
        }
    }
}

/* Whether the rest of its caller's time went the other way, by a good part of the function's. */
static bool is_made_up_for(const Contrast *contrast, const Loner *loner, Bar bar)
{
    const double part = 0.2;
    const Function *caller = caller_of(loner);
    Shift own = stacks_shift(contrast->stacks, loner->function), rest = { 0 };
    EACH(const Stack, stack, contrast->stacks)
        if ((!caller || stack_find(stack, caller) >= 0) && stack_find(stack, loner->function) < 0)
            shift_add(&rest, &stack->shift, 1);
    return -shift_ns(&rest) / shift_ns(&own) > part && shift_passes(&rest, &contrast->sampling, bar);
}

static int outermost_first(const void *first, const void *second)
{
    guint a = (*(const Loner *const *)first)->depth, b = (*(const Loner *const *)second)->depth;
    return (a > b) - (a < b);
}

void loners_discount(Contrast *contrast)
{
    g_autoptr(GPtrArray) loners = loners_find(contrast);
    g_ptr_array_sort(loners, outermost_first);
    EACH(const Loner, loner, loners)
        wrap(contrast, loner);
    Bar bar = shift_bar(&contrast->sampling, 0.01);
    EACH(const Loner, loner, loners)
        loner->function->is_inlined = is_made_up_for(contrast, loner, bar);
}
