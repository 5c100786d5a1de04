#include "daemon/gpu/tenants.h"

#include "schema/util/text.h"

bool tenant_is_in_the_way(const Tenant *tenant, const ForeignRules *rules)
{
    EACH(const char, glob, rules->allow)
        if (tenant->name && text_matches(glob, tenant->name))
            return false;
    return tenant_may_work(tenant) && rules->policy == FOREIGN_WAIT;
}

bool tenant_is_noted(const Tenant *tenant, const ForeignRules *rules)
{
    bool idle_desktop = tenant->graphics && !tenant_may_work(tenant);
    return rules->policy != FOREIGN_IGNORE && !idle_desktop;
}

char *tenant_describe(const Tenant *tenant)
{
    if (tenant->pid == NO_INT)
        return g_strdup("a process that the driver does not list");
    return g_strdup_printf("%s (pid %d)", tenant->name ? tenant->name : "a process", (int)tenant->pid);
}

char *tenants_find_obstacle(const Card *card, const GPtrArray *tenants, const ForeignRules *rules)
{
    if (!tenants)
        return NULL;
    EACH(const Tenant, tenant, tenants) {
        g_autofree char *who = tenant_describe(tenant);
        if (card->compute_mode == COMPUTE_EXCLUSIVE && !tenant->graphics)
            return g_strconcat(who, " has it in exclusive mode", NULL);
        if (!tenant_is_in_the_way(tenant, rules))
            continue;
        if (tenant->working == MAYBE_YES)
            return g_strconcat(who, " is working on it", NULL);
        return g_strconcat(who, " is on it, and the driver does not say whether it is idle", NULL);
    }
    return NULL;
}

const GPtrArray *tenants_of(const Card *card, const char *instance)
{
    const GpuInstance *part = instance ? list_find(card->instances, instance) : NULL;
    return part ? part->tenants : card->tenants;
}
