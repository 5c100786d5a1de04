/* Which cases a job has: the selected ones of those that any side's workload offers. */
#pragma once

#include "daemon/runner/job/case_result.h"
#include "daemon/runner/workloads/worker.h"

typedef struct Catalog Catalog;

Catalog *catalog_new(const Run *run);
void catalog_free(Catalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catalog, catalog_free)

/* Asks a side's worker for its cases. */
bool catalog_add(Catalog *catalog, const Side *side, Worker *worker, GError **error);
/* Returns the selected cases' trials, in the order that they were first listed. */
GPtrArray *catalog_finish(Catalog *catalog, GError **error);
