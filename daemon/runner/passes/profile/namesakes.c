#include "daemon/runner/passes/profile/namesakes.h"

#include <math.h>

/* Whether a site with less of its function's time is seen at all is left to chance. */
static const double least_share = 0.02;

static int in_source_order(const void *first, const void *second)
{
    const Site *a = (*(const SiteUse *const *)first)->site, *b = (*(const SiteUse *const *)second)->site;
    int order = g_strcmp0(a->path, b->path);
    if (order == 0)
        order = (a->line > b->line) - (a->line < b->line);
    return order ? order : g_strcmp0(a->library, b->library);
}

static void tidy(GPtrArray *uses)
{
    double total_ns = 0;
    EACH(const SiteUse, use, uses)
        total_ns += use->ns;
    for (guint i = uses->len; i-- > 0 && uses->len > 1;)
        if (((const SiteUse *)uses->pdata[i])->ns < least_share * total_ns)
            g_ptr_array_remove_index(uses, i);
    g_ptr_array_sort(uses, in_source_order);
}

static const char *file_of(const Places *places, int variant, const SiteUse *use)
{
    return use->site->path ? places_shorten(places, variant, use->site->path) : "";
}

/* The other variant's use that stands for one of this variant's; NULL if it has none at all. Edits move
 * lines, and keep their order. */
static const SiteUse *find_partner(GPtrArray *const uses[PAIR], int variant, guint position,
                                   const Places *places)
{
    if (uses[BEFORE]->len == uses[AFTER]->len)
        return uses[!variant]->pdata[position];
    const SiteUse *use = uses[variant]->pdata[position], *nearest = NULL;
    int64_t least = INT64_MAX;
    EACH(const SiteUse, other, uses[!variant]) {
        bool is_beside = streq(file_of(places, variant, use), file_of(places, !variant, other));
        int64_t lines = is_beside ? llabs((int64_t)use->site->line - other->site->line) : INT64_MAX - 1;
        if (lines < least) {
            least = lines;
            nearest = other;
        }
    }
    return nearest;
}

void namesakes_choose(GPtrArray *const uses[PAIR], const Places *places, const Site *chosen[PAIR])
{
    tidy(uses[BEFORE]);
    tidy(uses[AFTER]);
    int variant = uses[BEFORE]->len > uses[AFTER]->len ? BEFORE : AFTER;
    double largest_ns = -1;
    EACH(const SiteUse, use, uses[variant]) {
        const SiteUse *partner = find_partner(uses, variant, use_index, places);
        double change_ns = fabs(use->ns - (partner ? partner->ns : 0));
        if (change_ns <= largest_ns)
            continue;
        largest_ns = change_ns;
        chosen[variant] = use->site;
        chosen[!variant] = partner ? partner->site : NULL;
    }
}
