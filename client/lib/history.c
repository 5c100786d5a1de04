#include "client/lib/history.h"

bool history_visit(Link *link, const SeriesFilter *filter, bool with_points,
                   void (*visit)(void *data, const SeriesHistory *series), void *data, GError **error)
{
    int64_t after = 0;
    do {
        json_t *request =
            json_pack("{ss sb sI ss* ss* ss* ss* ss*}", "op", "history", "points", with_points, "after",
                      (json_int_t)after, "name", filter->name, "case", filter->cases, "variant",
                      filter->variant, "device", filter->device, "metric", filter->metric);
        g_autoptr(SeriesPage) page = link_ask_record(link, request, "history", series_page_type(), error);
        if (!page)
            return false;
        EACH(const SeriesHistory, series, page->series)
            visit(data, series);
        after = page->after;
    } while (after);
    return true;
}
