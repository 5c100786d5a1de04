/* Writes results into a folder in Ginkgo's data layout, beside what is there. */
#pragma once

#include "schema/util/json.h"

typedef struct Publisher Publisher;

/* `hardware` and `executor` replace the folders' names, unless they are NULL. */
Publisher *publisher_new(const char *dir, const char *hardware, const char *executor);
void publisher_free(Publisher *publisher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Publisher, publisher_free)

/* One of a `documents` reply. `report` is its job's, with which a harness's first times become its medians;
 * NULL for an import. A file that a later run has written is left alone. */
bool publisher_add_document(Publisher *publisher, const json_t *document, const json_t *report,
                            GError **error);
/* A job whose results are not Ginkgo's. */
bool publisher_add_report(Publisher *publisher, const json_t *report, GError **error);
/* Writes the index and the metadata. Returns how many result files were written, or -1. */
int64_t publisher_finish(Publisher *publisher, GError **error);
