/* Which commit made a step in history, and why. docs/history.md has the rules. */
#pragma once

#include "daemon/store/store.h"
#include "schema/series.h"

/* It remembers what it has read of the store, which must outlive it. */
typedef struct Blamer Blamer;

/* Bisections of `ab` runs count only `with_ab`. */
Blamer *blamer_new(Store *store, bool with_ab);
void blamer_free(Blamer *blamer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Blamer, blamer_free)

/* Gives one of the series' steps its range, and any blame and causes. `is_sharp` is as in a Step. */
bool blamer_explain(Blamer *blamer, const SeriesHistory *series, SeriesStep *step, bool is_sharp,
                    GError **error);
