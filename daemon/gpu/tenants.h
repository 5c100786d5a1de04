/* The processes on a GPU, as nvml_tenants() gives them, and which of them a job waits for.
 *
 * `rules` is the config's: {"policy": "wait", "note" or "ignore", "allow": [GLOB...]}. NULL means to wait. */
#pragma once

#include "schema/util/json.h"

/* It works, or the driver cannot say. */
bool tenant_may_work(const json_t *tenant);
bool tenant_is_in_the_way(const json_t *tenant, const json_t *rules);
/* Whether a report should mention it. */
bool tenant_is_noted(const json_t *tenant, const json_t *rules);
/* "python (pid 4242)" */
char *tenant_describe(const json_t *tenant);

/* Why a job cannot use `gpu` while it has these tenants, or NULL. */
char *tenants_find_obstacle(const json_t *gpu, const json_t *tenants, const json_t *rules);
/* Those of the GPU's MIG `instance`, or with NULL its own. */
const json_t *tenants_of(const json_t *gpu, const char *instance);
