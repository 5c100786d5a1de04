#include "daemon/runner/passes/profile/contrast.h"

#include "daemon/runner/passes/profile/namesakes.h"

static void stack_free(void *data)
{
    g_ptr_array_unref(((Stack *)data)->functions);
    g_free(data);
}

Contrast *contrast_new(const Sampling *sampling)
{
    Contrast *contrast = g_new(Contrast, 1);
    *contrast = (Contrast){ g_ptr_array_new_with_free_func(g_free),
                            g_ptr_array_new_with_free_func(stack_free), *sampling };
    return contrast;
}

void contrast_free(Contrast *contrast)
{
    if (!contrast)
        return;
    g_ptr_array_unref(contrast->functions);
    g_ptr_array_unref(contrast->stacks);
    g_free(contrast);
}

Function *contrast_add_function(Contrast *contrast)
{
    Function *function = g_new0(Function, 1);
    function->id = contrast->functions->len;
    g_ptr_array_add(contrast->functions, function);
    return function;
}

Stack *contrast_add_stack(Contrast *contrast)
{
    Stack *stack = g_new0(Stack, 1);
    stack->functions = g_ptr_array_new();
    g_ptr_array_add(contrast->stacks, stack);
    return stack;
}

int stack_find(const Stack *stack, const Function *function)
{
    guint position;
    return g_ptr_array_find(stack->functions, function, &position) ? (int)position : -1;
}

Shift stacks_shift(const GPtrArray *stacks, const Function *function)
{
    Shift sum = { 0 };
    EACH(const Stack, stack, stacks)
        if (stack_find(stack, function) >= 0)
            shift_add(&sum, &stack->shift, 1);
    return sum;
}

typedef struct {
    Contrast *contrast;
    Places *places;
    GHashTable *by_key;     /* functions */
    GHashTable *uses[PAIR]; /* by site */
} Matcher;

/* What is the same in two builds. A library's name may end with its version, and a prebuilt one's sources may
 * have been anywhere. */
static char *key_of(const Places *places, int variant, const Site *site)
{
    if (site->kind == SITE_UNNAMED)
        return g_strndup(site->name, strcspn(site->name, "."));
    const char *file = site->path ? places_shorten(places, variant, site->path) : "";
    if (strchr(file, '/') && (site->kind == SITE_NATIVE || g_path_is_absolute(file)))
        file = strrchr(file, '/') + 1;
    return g_strconcat(site->name, "\n", file, NULL);
}

static Function *find_function(Matcher *matcher, int variant, const Site *site)
{
    g_autofree char *key = key_of(matcher->places, variant, site);
    Function *function = g_hash_table_lookup(matcher->by_key, key);
    if (function)
        return function;
    function = contrast_add_function(matcher->contrast);
    g_hash_table_insert(matcher->by_key, g_steal_pointer(&key), function);
    return function;
}

static SiteUse *use_site(Matcher *matcher, int variant, const Site *site)
{
    SiteUse *use = g_hash_table_lookup(matcher->uses[variant], site);
    if (!use) {
        use = g_new(SiteUse, 1);
        *use = (SiteUse){ site, find_function(matcher, variant, site)->id, 0 };
        g_hash_table_insert(matcher->uses[variant], (void *)site, use);
    }
    return use;
}

static bool is_uncounted(const StackSamples *samples, const SampledStack *sampled)
{
    const Site *root = sampled->sites->len ? sampled->sites->pdata[0] : NULL;
    return root && root->kind == SITE_LABEL &&
           (samples->counts_miss_threads || !streq(root->name, OTHER_THREADS));
}

static void add_stacks(Matcher *matcher, int variant, const StackSamples *samples, const Scale *scale)
{
    EACH(const SampledStack, sampled, samples->stacks) {
        Shift shift = { 0 };
        for (guint round = 0; round < scale->rounds; round++) {
            double ns = sampled->ns[round] * scale->factor[round];
            shift.ns[variant] += ns / scale->rounds;
            shift.delta_ns[round] = variant == AFTER ? ns : -ns;
        }
        if (shift.ns[variant] == 0)
            continue;
        Stack *stack = contrast_add_stack(matcher->contrast);
        stack->shift = shift;
        matcher->contrast->sampling.total_ns[variant] += shift.ns[variant];
        g_ptr_array_set_size(stack->functions, (int)sampled->sites->len);
        for (guint i = sampled->sites->len; i-- > 0;) {
            SiteUse *use = use_site(matcher, variant, sampled->sites->pdata[i]);
            Function *function = stack->functions->pdata[i] =
                matcher->contrast->functions->pdata[use->function];
            function->is_elsewhere = function->is_elsewhere || is_uncounted(samples, sampled);
            if (function->latest != stack)
                use->ns += shift.ns[variant];
            function->latest = stack;
        }
    }
}

static void add_calls(const Matcher *matcher, int variant, const GArray *counts)
{
    for (guint i = 0; counts && i < counts->len; i++) {
        const CallCount *count = &g_array_index(counts, CallCount, i);
        g_autofree char *key = key_of(matcher->places, variant, count->site);
        Function *function = g_hash_table_lookup(matcher->by_key, key);
        if (function)
            function->calls[variant] += count->calls;
    }
}

/* An array of uses for each function. */
static GPtrArray *group_uses(const Matcher *matcher, int variant)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < matcher->contrast->functions->len; i++)
        g_ptr_array_add(groups, g_ptr_array_new());
    g_autoptr(GList) uses = g_hash_table_get_values(matcher->uses[variant]);
    for (const GList *link = uses; link; link = link->next)
        g_ptr_array_add(groups->pdata[((const SiteUse *)link->data)->function], link->data);
    return groups;
}

static void choose_sites(const Matcher *matcher)
{
    g_autoptr(GPtrArray) before = group_uses(matcher, BEFORE);
    g_autoptr(GPtrArray) after = group_uses(matcher, AFTER);
    EACH(Function, function, matcher->contrast->functions) {
        GPtrArray *uses[PAIR] = { before->pdata[function->id], after->pdata[function->id] };
        namesakes_choose(uses, matcher->places, function->site);
    }
}

static void rank_functions(const Contrast *contrast, Places *places)
{
    EACH(const Function, function, contrast->functions) {
        if (!function_is_shared(function))
            continue;
        places_learn(places, function->site[BEFORE]->path, function->site[AFTER]->path);
        places_learn(places, function->site[BEFORE]->library, function->site[AFTER]->library);
    }
    EACH(Function, function, contrast->functions) {
        for (int variant = 0; variant < PAIR; variant++) {
            Rank rank = function->site[variant] ? places_rank(places, variant, function->site[variant])
                                                : RANK_RUNTIME;
            function->rank = MAX(function->rank, rank);
        }
    }
}

Contrast *contrast_of_samples(const StackSamples *const samples[PAIR], const Scale *scale, Places *places)
{
    Sampling sampling = { .rounds = scale->rounds, .doubt = scale->doubt };
    for (guint round = 0; round < scale->rounds; round++)
        sampling.grain_ns += scale->period_ns * scale->factor[round] / scale->rounds / scale->rounds;
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) uses_before = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) uses_after = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Matcher matcher = { contrast_new(&sampling), places, by_key, { uses_before, uses_after } };
    for (int variant = 0; variant < PAIR; variant++)
        add_stacks(&matcher, variant, samples[variant], scale);
    for (int variant = 0; variant < PAIR; variant++)
        add_calls(&matcher, variant, samples[variant]->call_counts);
    choose_sites(&matcher);
    rank_functions(matcher.contrast, places);
    return matcher.contrast;
}
