#include "daemon/gpu/tenants.h"

#include "schema/util/text.h"

static bool has_policy(const json_t *rules, const char *policy)
{
    return streq(json_get_text_or(rules, "policy", "wait"), policy);
}

static bool is_allowed(const json_t *tenant, const json_t *rules)
{
    const json_t *globs = json_object_get(rules, "allow");
    const char *name = json_get_text(tenant, "name");
    for (size_t i = 0; name && i < json_array_size(globs); i++)
        if (text_matches(json_text_at(globs, i), name))
            return true;
    return false;
}

bool tenant_may_work(const json_t *tenant)
{
    return !json_is_false(json_object_get(tenant, "working"));
}

bool tenant_is_in_the_way(const json_t *tenant, const json_t *rules)
{
    return tenant_may_work(tenant) && has_policy(rules, "wait") && !is_allowed(tenant, rules);
}

bool tenant_is_noted(const json_t *tenant, const json_t *rules)
{
    bool idle_desktop = json_get_bool(tenant, "graphics") && !tenant_may_work(tenant);
    return !has_policy(rules, "ignore") && !idle_desktop;
}

char *tenant_describe(const json_t *tenant)
{
    if (json_is_null(json_object_get(tenant, "pid")))
        return g_strdup("a process that the driver does not list");
    return g_strdup_printf("%s (pid %d)", json_get_text_or(tenant, "name", "a process"),
                           (int)json_get_int(tenant, "pid"));
}

char *tenants_find_obstacle(const json_t *gpu, const json_t *tenants, const json_t *rules)
{
    bool exclusive = streq(json_get_text(gpu, "compute_mode"), "exclusive");
    for (size_t i = 0; i < json_array_size(tenants); i++) {
        const json_t *tenant = json_array_get(tenants, i);
        g_autofree char *who = tenant_describe(tenant);
        if (exclusive && !json_get_bool(tenant, "graphics"))
            return g_strconcat(who, " has it in exclusive mode", NULL);
        if (tenant_is_in_the_way(tenant, rules))
            return g_strconcat(who,
                               json_get_bool(tenant, "working")
                                   ? " is working on it"
                                   : " is on it, and the driver does not say whether it is idle",
                               NULL);
    }
    return NULL;
}

const json_t *tenants_of(const json_t *gpu, const char *instance)
{
    const json_t *instances = json_object_get(gpu, "instances");
    for (size_t i = 0; instance && i < json_array_size(instances); i++)
        if (streq(json_get_text(json_array_get(instances, i), "uuid"), instance))
            return json_object_get(json_array_get(instances, i), "tenants");
    return json_object_get(gpu, "tenants");
}
