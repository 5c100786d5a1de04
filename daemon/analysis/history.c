#include "daemon/analysis/history.h"

#include "daemon/analysis/blame.h"
#include "daemon/analysis/environments.h"
#include "daemon/stats/steps.h"
#include "daemon/store/commits.h"
#include "daemon/store/reports.h"
#include "schema/util/text.h"

enum { POINTS_PER_PAGE = 20000 };

static bool selects(const char *glob, const char *name)
{
    return !glob || name_is_selected(glob, name);
}

static bool is_wanted(const HistoryRequest *request, const SeriesHistory *series)
{
    if (!request->name && g_str_has_prefix(series->name, BISECT_PREFIX))
        return false;
    return selects(request->name, series->name) && selects(request->case_name, series->case_name) &&
           selects(request->variant, series->variant) && selects(request->device, series->device) &&
           (!request->metric || text_matches(request->metric, series->metric));
}

/* Whether a value next to a step is so far towards the other level that it may belong there. */
static bool is_between(const SeriesPoint *point, double level, double other_level)
{
    return (point->value - level) / (other_level - level) > 0.25;
}

static bool is_at_edit(const GPtrArray *points, const Step *step)
{
    SeriesPoint *const *at = (SeriesPoint **)points->pdata + step->index;
    return at[0]->edited || (at[-1]->edited && is_between(at[-1], step->before, step->after)) ||
           (step->index + 1 < points->len && at[1]->edited && is_between(at[0], step->after, step->before));
}

static bool add_step(Store *store, Blamer *blamer, SeriesHistory *series, const GPtrArray *points,
                     const Step *found, GError **error)
{
    const SeriesPoint *before = points->pdata[found->index - 1], *after = points->pdata[found->index];
    SeriesStep *step = series_step_new();
    g_ptr_array_add(series->steps, step);
    step->index = (int64_t)found->index;
    step->revision = g_strdup(after->revision);
    step->previous = g_strdup(before->revision);
    step->ratio = found->after / found->before;
    step->before = found->before;
    step->after = found->after;
    step->edited = is_at_edit(points, found);
    step->job = after->job;
    step->time = g_strdup(after->time);
    g_autoptr(GPtrArray) earlier = reports_variants(store, before->job, error);
    g_autoptr(GPtrArray) later = earlier ? reports_variants(store, after->job, error) : NULL;
    if (!later)
        return false;
    environments_add_changes(step->environment, list_find(earlier, series->variant),
                             list_find(later, series->variant));
    return blamer_explain(blamer, series, step, found->is_sharp, error);
}

static bool add_steps(Store *store, Blamer *blamer, SeriesHistory *series, const GPtrArray *points,
                      GError **error)
{
    g_autofree double *values = g_new(double, points->len);
    EACH(const SeriesPoint, point, points)
        values[point_index] = point->value;
    g_autoptr(GArray) steps = steps_find(values, points->len);
    for (guint i = 0; i < steps->len; i++)
        if (!add_step(store, blamer, series, points, &g_array_index(steps, Step, i), error))
            return false;
    return true;
}

SeriesPage *history_page(Store *store, const HistoryRequest *request, GError **error)
{
    g_autoptr(GPtrArray) candidates = series_list(store, request->after, !request->metric, error);
    if (!candidates)
        return NULL;
    g_autoptr(SeriesPage) page = series_page_new();
    if (!request->after) {
        GPtrArray *checkouts = commits_checkouts(store, error);
        if (!checkouts)
            return NULL;
        g_ptr_array_extend_and_steal(page->checkouts, checkouts);
    }
    g_autoptr(Blamer) blamer = blamer_new(store, !request->without_ab);
    for (size_t read = 0; candidates->len && read < POINTS_PER_PAGE;) {
        g_autoptr(SeriesHistory) series = g_ptr_array_steal_index(candidates, 0);
        page->after = series->series;
        if (!is_wanted(request, series))
            continue;
        g_autoptr(GPtrArray) points =
            series_points(store, series, request->variant != NULL, !request->without_ab, error);
        if (!points || !add_steps(store, blamer, series, points, error))
            return NULL;
        if (points->len == 0)
            continue;
        read += points->len;
        if (request->points)
            g_ptr_array_extend_and_steal(series->points, g_steal_pointer(&points));
        g_ptr_array_add(page->series, g_steal_pointer(&series));
    }
    return g_steal_pointer(&page);
}
