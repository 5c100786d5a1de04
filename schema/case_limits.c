#include "schema/case_limits.h"

#include <math.h>

#include "schema/util/text.h"

/* The name that a glob in quotes stands for; NULL for any other glob. */
static json_t *unquote(const char *glob)
{
    return *glob == '"' ? json_loads(glob, JSON_DECODE_ANY, NULL) : NULL;
}

/* Compiling a pattern is dear, and most names differ from it before its first wildcard. */
static bool matches(const char *glob, const char *name)
{
    return name && strncmp(glob, name, strcspn(glob, "*?")) == 0 && text_matches(glob, name);
}

bool limits_glob_matches(const char *glob, CaseNames names)
{
    g_autoptr(json_t) whole = unquote(glob);
    if (whole)
        return streq(json_string_value(whole), names.name);
    return matches(glob, names.name) || matches(glob, names.benchmark) || matches(glob, names.target);
}

static int count_literals(const char *glob)
{
    int count = 0;
    for (const char *c = glob; *c; c = g_utf8_next_char(c))
        count += *c != '*' && *c != '?';
    return count;
}

static int most_literal_first(const void *a, const void *b)
{
    const CaseLimits *first = *(const CaseLimits *const *)a, *second = *(const CaseLimits *const *)b;
    return count_literals(second->glob) - count_literals(first->glob);
}

/* How a limit that is already there, or else NaN, meets another. */
typedef double Choice(double present, double other);

static double keep_present(double present, double other)
{
    return isnan(present) ? other : present;
}

static void merge_metrics(GPtrArray *limits, const GPtrArray *others, Choice *choose)
{
    EACH(const CounterLimit, other, others) {
        CounterLimit *present = list_find(limits, other->metric);
        if (present)
            present->limit = choose(present->limit, other->limit);
        else
            g_ptr_array_add(limits, counter_limit_copy(other));
    }
}

static void merge(CaseLimits *limits, const CaseLimits *others, Choice *choose)
{
    limits->max_regression = choose(limits->max_regression, others->max_regression);
    merge_metrics(limits->max_ratio, others->max_ratio, choose);
    merge_metrics(limits->max_increase, others->max_increase, choose);
}

CaseLimits *limits_of_case(const GPtrArray *entries, CaseNames names, bool *matched)
{
    g_autoptr(GPtrArray) matching = g_ptr_array_new();
    EACH(CaseLimits, entry, entries) {
        if (!limits_glob_matches(entry->glob, names))
            continue;
        matched[entry_index] = true;
        g_ptr_array_add(matching, entry);
    }
    if (matching->len == 0)
        return NULL;
    g_ptr_array_sort(matching, most_literal_first);
    CaseLimits *limits = case_limits_new();
    for (guint first = 0, next = 0; first < matching->len; first = next) {
        g_autoptr(CaseLimits) tied = case_limits_new();
        while (next < matching->len && !most_literal_first(&matching->pdata[first], &matching->pdata[next]))
            merge(tied, matching->pdata[next++], fmin);
        merge(limits, tied, keep_present);
    }
    return limits;
}

double limits_regression(const CaseLimits *own, double usual)
{
    return own ? keep_present(own->max_regression, usual) : usual;
}

double limits_ratio(const CaseLimits *own, const char *metric, double usual)
{
    const CounterLimit *found = own ? list_find(own->max_ratio, metric) : NULL;
    return found ? found->limit : usual;
}

double limits_increase(const CaseLimits *own, const char *metric, double usual)
{
    const CounterLimit *found = own ? list_find(own->max_increase, metric) : NULL;
    return found ? found->limit : usual;
}
