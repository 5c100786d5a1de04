/* Which cases a job has: the selected ones of those that any variant's workload offers. */
#pragma once

#include "daemon/runner/workloads/worker.h"

typedef struct Catalog Catalog;

Catalog *catalog_new(void);
void catalog_free(Catalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catalog, catalog_free)

/* Asks a variant's worker for its cases. */
bool catalog_add(Catalog *catalog, const PlacedVariant *placed, Worker *worker, GError **error);
/* Gives the measurement the selected cases, in the order that they were first listed. */
bool catalog_finish(Catalog *catalog, Measurement *measurement, GError **error);
