/* One function is chosen at a time, and its stacks are then set aside, so no time is blamed twice. The search
 * starts at the largest shift that is beyond noise, goes down while a callee has a share of it, and comes
 * back up where that callee proves to be one of many that grew together. */
#include "daemon/runner/passes/profile/blame.h"

#include <math.h>

enum { MOST_BLAMES = 8 };
/* A callee that has most of a shift which is beyond noise need only pass this lower bar. */
static const double callee_alpha = 0.01, most = 0.5;

typedef struct {
    const Contrast *contrast;
    BlameRule rule;
    Bar bar, callee_bar;
    Shift *sums;      /* by function */
    double *whole_ns; /* likewise, its shift before any stacks were set aside */
} Search;

static Rank highest_rank(const Stack *stack)
{
    Rank rank = RANK_RUNTIME;
    EACH(const Function, function, stack->functions)
        rank = MAX(rank, function->rank);
    return rank;
}

/* Sums each function's stacks, where it can be blamed and lies below `caller`, which may be NULL. */
static void sum_below(const Search *search, const GPtrArray *stacks, const Function *caller)
{
    guint count = search->contrast->functions->len;
    g_autofree const Stack **latest = g_new0(const Stack *, count + 1);
    memset(search->sums, 0, count * sizeof *search->sums);
    EACH(const Stack, stack, stacks) {
        Rank rank = highest_rank(stack);
        int start = caller ? stack_find(stack, caller) + 1 : 0;
        EACH(const Function, function, stack->functions) {
            bool is_first = latest[function->id] != stack;
            latest[function->id] = stack;
            if (is_first && (int)function_index >= start && function->rank == rank && !function->is_inlined)
                shift_add(&search->sums[function->id], &stack->shift, 1);
        }
    }
}

static GPtrArray *select_stacks(const GPtrArray *stacks, const Function *function, bool with_it)
{
    GPtrArray *selected = g_ptr_array_new();
    EACH(Stack, stack, stacks)
        if ((stack_find(stack, function) >= 0) == with_it)
            g_ptr_array_add(selected, stack);
    return selected;
}

/* What is left of a function is not a cause if its time only moved to stacks that have been blamed. */
static bool qualifies(const Search *search, const Function *function, const Blame *caller)
{
    const Shift *shift = &search->sums[function->id];
    double share = caller ? shift_ns(shift) / shift_ns(&caller->shift) : 1;
    if (fabs(shift_ns(shift)) < search->rule.least_ns || share <= 0 ||
        search->whole_ns[function->id] / shift_ns(shift) < most)
        return false;
    return shift_passes(shift, &search->contrast->sampling,
                        caller && share > most ? search->callee_bar : search->bar);
}

/* Its function is NULL if none qualifies. */
static Blame find_largest(const Search *search, const GPtrArray *stacks, const Blame *caller)
{
    sum_below(search, stacks, caller ? caller->function : NULL);
    Blame largest = { 0 };
    EACH(const Function, function, search->contrast->functions) {
        const Shift *shift = &search->sums[function->id];
        if (fabs(shift_ns(shift)) > fabs(shift_ns(&largest.shift)) && qualifies(search, function, caller))
            largest = (Blame){ function, *shift, NULL };
    }
    return largest;
}

/* From 0 for no change, to 1 for a function that one variant never calls. */
static double growth(const Shift *shift)
{
    return fabs(shift_ns(shift)) / fmax(shift->ns[BEFORE], shift->ns[AFTER]);
}

/* It is the program's or the benchmark's own entry, which explains nothing that its callees do not. */
static bool is_entry(const GPtrArray *stacks, const Function *function)
{
    EACH(const Stack, stack, stacks) {
        int position = stack_find(stack, function);
        for (int i = 0; i < position; i++)
            if (((const Function *)stack->functions->pdata[i])->rank >= function->rank)
                return false;
    }
    return true;
}

/* Whether the blame is just one part of a caller that is new, or that grew all over. `callee` is the caller's
 * largest, on the way to it. */
static bool is_part_of(const Blame *blame, const Blame *callee, const Blame *caller)
{
    if (!function_is_shared(caller->function))
        return shift_ns(&callee->shift) / shift_ns(&caller->shift) < most;
    double share = shift_ns(&blame->shift) / shift_ns(&caller->shift);
    return share < 0.4 && growth(&caller->shift) >= 0.75 * growth(&blame->shift);
}

static Blame find_deepest(const Search *search, const GPtrArray *stacks)
{
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(Blame));
    g_autoptr(GPtrArray) below = g_ptr_array_ref((GPtrArray *)stacks);
    Blame chosen = { 0 };
    for (Blame next = find_largest(search, below, NULL); next.function;
         next = find_largest(search, below, &chosen)) {
        chosen = next;
        g_array_append_val(path, next);
        GPtrArray *narrower = select_stacks(below, next.function, true);
        g_ptr_array_unref(below);
        below = narrower;
    }
    for (guint i = path->len; i-- > 1;) {
        const Blame *caller = &g_array_index(path, Blame, i - 1);
        if (is_part_of(&chosen, &g_array_index(path, Blame, i), caller) &&
            !is_entry(stacks, caller->function))
            chosen = *caller;
    }
    return chosen;
}

static const Function *find_within(const Search *search, const GPtrArray *stacks, const Blame *blame)
{
    g_autofree double *sums = g_new0(double, search->contrast->functions->len);
    EACH(const Stack, stack, stacks) {
        /* What follows the last frame of its rank. */
        guint position = stack->functions->len;
        while (position > 0 &&
               ((const Function *)stack->functions->pdata[position - 1])->rank < blame->function->rank)
            position--;
        if (position < stack->functions->len && stack_find(stack, blame->function) >= 0)
            sums[((const Function *)stack->functions->pdata[position])->id] += shift_ns(&stack->shift);
    }
    EACH(const Function, function, search->contrast->functions)
        if (sums[function->id] / shift_ns(&blame->shift) > 0.6)
            return function;
    return NULL;
}

/* Only a function that takes so long on one variant can have a shift that counts. */
static guint count_suspects(const Search *search)
{
    guint count = 0;
    for (guint i = 0; i < search->contrast->functions->len; i++)
        count += fmax(search->sums[i].ns[BEFORE], search->sums[i].ns[AFTER]) >= search->rule.least_ns;
    return MAX(count, 1);
}

/* The idle threads of OpenMP's and BLAS's pools spin, and so for longer when other code is slower. Once code
 * of a higher rank explains most of the change, such code is kept only if it brings the sum nearer to it. */
static void drop_bystanders(GArray *blames, double change_ns)
{
    Rank highest = RANK_RUNTIME;
    double explained_ns = 0;
    for (guint i = 0; i < blames->len; i++)
        highest = MAX(highest, g_array_index(blames, Blame, i).function->rank);
    for (guint i = 0; i < blames->len; i++) {
        const Blame *blame = &g_array_index(blames, Blame, i);
        explained_ns += blame->function->rank == highest ? shift_ns(&blame->shift) : 0;
    }
    if (explained_ns / change_ns < most)
        return;
    double left_ns = change_ns - explained_ns;
    for (guint i = blames->len; i-- > 0;) {
        const Blame *blame = &g_array_index(blames, Blame, i);
        if (blame->function->rank < highest && fabs(left_ns - shift_ns(&blame->shift)) > fabs(left_ns))
            g_array_remove_index(blames, i);
    }
}

GArray *blame_find(const Contrast *contrast, BlameRule rule)
{
    g_autofree Shift *sums = g_new(Shift, contrast->functions->len + 1);
    Search search = { contrast, rule, .callee_bar = shift_bar(&contrast->sampling, callee_alpha),
                      .sums = sums };
    g_autofree double *whole_ns = search.whole_ns = g_new0(double, contrast->functions->len + 1);
    sum_below(&search, contrast->stacks, NULL);
    for (guint i = 0; i < contrast->functions->len; i++)
        whole_ns[i] = shift_ns(&sums[i]);
    search.bar = shift_bar(&contrast->sampling, rule.alpha / count_suspects(&search));
    GArray *blames = g_array_new(false, false, sizeof(Blame));
    g_autoptr(GPtrArray) left = g_ptr_array_ref(contrast->stacks);
    while (blames->len < MOST_BLAMES) {
        Blame blame = find_deepest(&search, left);
        if (!blame.function)
            break;
        /* It was found below one caller, and may have others. */
        blame.shift = stacks_shift(left, blame.function);
        blame.within = find_within(&search, left, &blame);
        if (fabs(shift_ns(&blame.shift)) >= rule.least_ns &&
            shift_passes(&blame.shift, &contrast->sampling, search.callee_bar))
            g_array_append_val(blames, blame);
        GPtrArray *rest = select_stacks(left, blame.function, false);
        g_ptr_array_unref(left);
        left = rest;
    }
    drop_bystanders(blames, rule.change_ns);
    return blames;
}
