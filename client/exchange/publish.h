/* Writes results into a folder in Ginkgo's data layout, beside what is there. */
#pragma once

#include "schema/series.h"

typedef struct Publisher Publisher;

/* `hardware` and `executor` replace the folders' names, unless they are NULL. All three are borrowed. */
Publisher *publisher_new(const char *dir, const char *hardware, const char *executor);
void publisher_free(Publisher *publisher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Publisher, publisher_free)

/* `report` is its job's, with which a harness's first times become its medians;
 * NULL for an import. A file that a later run has written is left alone. */
bool publisher_add_document(Publisher *publisher, const StoredDocument *document, const Report *report,
                            GError **error);
/* A job whose results are not Ginkgo's. */
bool publisher_add_report(Publisher *publisher, const Report *report, GError **error);
/* Writes the index and the metadata, and says how many result files were written. None is an error. */
bool publisher_finish(Publisher *publisher, GError **error);
