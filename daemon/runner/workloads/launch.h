/* How the process that serves a variant's workload is started. */
#pragma once

#include "daemon/runner/job/attempt.h"

typedef enum { PASS_VERIFY, PASS_TIME, PASS_TRACE, PASS_ALLOCATE } Pass;

typedef struct {
    GStrv argv;
    GStrv env;
    char *library;      /* a native workload's path */
    char *library_copy; /* the private copy that this process loads, removed by launch_clear(); or NULL */
} Launch;

/* Finds the variant's interpreter. Call it once, before launch_prepare(). */
bool launch_find_interpreter(PlacedVariant *placed, GError **error);
/* The file that a native or Python workload is in. */
char *launch_workload_path(const PlacedVariant *placed);

/* The variant's environment, with what a tracer needs to choose its CUPTI. */
GStrv launch_environment(const PlacedVariant *placed);

/* These take an environment and return it: with an item in front of a list that colons separate, and with a
 * library preloaded. */
GStrv launch_prepend(GStrv env, const char *name, const char *item);
GStrv launch_preload(GStrv env, const char *path);

bool launch_prepare(Launch *launch, const PlacedVariant *placed, Pass pass, uint32_t round, GError **error);
void launch_clear(Launch *launch);
