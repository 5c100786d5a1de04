/* Keeps where code happens to lie in physical memory from favouring one variant.
 *
 * A file keeps its pages for as long as it is cached, and caches are indexed by physical address. So of two
 * installs of one package, one can be a percent or two faster in every process, and no number of rounds would
 * average that out. */
#pragma once

#include "daemon/runner/job/attempt.h"

/* Drops from the page cache the libraries that one variant loads and another does not, so that the next round
 * reads them into new pages. No worker may be running. */
void placement_refresh(const Attempt *attempt);
/* Notes the code that those processes of the variant's have loaded. */
void placement_note_descendants(const PlacedVariant *placed, const GArray *pids);
