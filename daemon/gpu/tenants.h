/* Which of the processes on a GPU a job waits for. */
#pragma once

#include "schema/gpu.h"

/* It works, or the driver cannot say. */
static inline bool tenant_may_work(const Tenant *tenant)
{
    return tenant->working != MAYBE_NO;
}

bool tenant_is_in_the_way(const Tenant *tenant, const ForeignRules *rules);
/* Whether a report should mention it. */
bool tenant_is_noted(const Tenant *tenant, const ForeignRules *rules);
/* "python (pid 4242)" */
char *tenant_describe(const Tenant *tenant);

/* Why a job cannot use the card while it has these tenants, or NULL. `tenants` may be NULL. */
char *tenants_find_obstacle(const Card *card, const GPtrArray *tenants, const ForeignRules *rules);
/* Those of the card's MIG `instance`, or with NULL its own. */
const GPtrArray *tenants_of(const Card *card, const char *instance);
