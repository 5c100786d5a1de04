/* In a container NVML may give the host's ids, which mean nothing here. Until one of its ids is seen to be a
 * descendant's, a process is therefore the job's own if it came while the job's were starting.
 *
 * NVML may also leave out other containers' processes, or all. One of those shows only as a GPU that stays
 * busy while the job does nothing. A card can read busy from a killed process until the next one has run, so
 * that is first looked for after the job's own work. */
#include "daemon/runner/watch/neighbours.h"

#include <math.h>

#include "daemon/gpu/tenants.h"
#include "daemon/runner/process/tree.h"
#include "schema/util/text.h"

/* A process of ours that has just ended may stay in NVML's list for this many polls. */
enum { POLL_US = 100000, LINGERING_POLLS = 5, MOST_RECORDED = 16 };
/* Several listed processes, each of them idle, stay below this together. */
enum { UNLISTED_PERCENT = 20 };

struct Neighbours {
    Attempt *attempt;
    Nvml *nvml;
    const char *device; /* the UUID of the GPU, or of its instance */
    const json_t *rules;
    GHashTable *own, *residents; /* sets of ids, since the last wait */
    bool ids_are_ours;
    bool saw_unlisted;             /* at the last look for one, and it was in the way */
    int64_t cleared_us, looked_us; /* by the calendar: the end of the last wait, and the last look */
    char *mistaken;                /* describes one that was taken for the job's own, and was in the way */
    json_t *recorded;
};

static void *id_of(const json_t *tenant)
{
    return GINT_TO_POINTER((int)json_get_int(tenant, "pid"));
}

Neighbours *neighbours_new(Attempt *attempt, Nvml *nvml)
{
    Neighbours *neighbours = g_new(Neighbours, 1);
    *neighbours = (Neighbours){ .attempt = attempt,
                                .nvml = nvml,
                                .device = json_get_text_or(attempt->gpus, "instance", attempt->gpu),
                                .rules = json_object_get(attempt->job, "foreign"),
                                .own = g_hash_table_new(NULL, NULL),
                                .residents = g_hash_table_new(NULL, NULL),
                                .recorded = json_array() };
    return neighbours;
}

void neighbours_free(Neighbours *neighbours)
{
    g_hash_table_unref(neighbours->own);
    g_hash_table_unref(neighbours->residents);
    json_decref(neighbours->recorded);
    g_free(neighbours->mistaken);
    g_free(neighbours);
}

static bool was_recorded(const Neighbours *neighbours, const json_t *tenant)
{
    for (size_t i = 0; i < json_array_size(neighbours->recorded); i++) {
        const json_t *earlier = json_array_get(neighbours->recorded, i);
        if (id_of(earlier) == id_of(tenant) && tenant_may_work(earlier) >= tenant_may_work(tenant))
            return true;
    }
    return false;
}

static void tolerate(Neighbours *neighbours, json_t *tenant)
{
    g_hash_table_add(neighbours->residents, id_of(tenant));
    if (was_recorded(neighbours, tenant) || json_array_size(neighbours->recorded) == MOST_RECORDED)
        return;
    json_array_append(neighbours->recorded, tenant);
    attempt_record_environment(neighbours->attempt, NULL,
                               json_pack("{sO}", "foreign_processes", neighbours->recorded));
    if (!tenant_is_noted(tenant, neighbours->rules))
        return;
    g_autofree char *who = tenant_describe(tenant);
    g_autofree char *memory = text_quantity(json_get_number(tenant, "memory_bytes"), "bytes");
    attempt_note(neighbours->attempt, "The GPU was shared with %s, which %s%s%s.", who,
                 tenant_may_work(tenant) ? "may have disturbed the times" : "was idle",
                 memory ? " and held " : "", memory ? memory : "");
}

static bool is_any_own(const Neighbours *neighbours, const json_t *tenants)
{
    for (size_t i = 0; i < json_array_size(tenants); i++)
        if (g_hash_table_contains(neighbours->own, id_of(json_array_get(tenants, i))))
            return true;
    return false;
}

static void judge_survivors(Neighbours *neighbours, const json_t *tenants)
{
    size_t index;
    json_t *tenant;
    json_array_foreach(tenants, index, tenant) {
        if (!g_hash_table_contains(neighbours->own, id_of(tenant)))
            continue;
        if (!tenant_is_in_the_way(tenant, neighbours->rules))
            tolerate(neighbours, tenant);
        else if (!neighbours->mistaken)
            neighbours->mistaken = tenant_describe(tenant);
    }
}

/* The job's processes have ended, so one that stays was never among them. */
static void disown(Neighbours *neighbours)
{
    for (int polls = 0; !neighbours->ids_are_ours && g_hash_table_size(neighbours->own); polls++) {
        g_autoptr(json_t) tenants =
            nvml_tenants(neighbours->nvml, neighbours->device, neighbours->cleared_us);
        if (!is_any_own(neighbours, tenants))
            break;
        if (polls == LINGERING_POLLS) {
            judge_survivors(neighbours, tenants);
            break;
        }
        g_usleep(POLL_US);
    }
    g_hash_table_remove_all(neighbours->own);
}

static bool may_any_work(const json_t *tenants)
{
    for (size_t i = 0; i < json_array_size(tenants); i++)
        if (tenant_may_work(json_array_get(tenants, i)))
            return true;
    return false;
}

/* The job's own work takes a while to leave the driver's samples. */
static bool stays_busy(const Neighbours *neighbours)
{
    for (int polls = 0; nvml_busy_percent(neighbours->nvml, neighbours->device) >= UNLISTED_PERCENT;
         polls++) {
        if (polls * POLL_US >= NVML_IDLE_US)
            return true;
        g_usleep(POLL_US);
    }
    return false;
}

/* Describes an unlisted process that is in the way, or returns NULL. None of the job's may be running. */
static char *find_unlisted(Neighbours *neighbours)
{
    neighbours->saw_unlisted = false;
    if (may_any_work(neighbours->recorded) || !stays_busy(neighbours))
        return NULL;
    g_autoptr(json_t) listed =
        nvml_tenants(neighbours->nvml, neighbours->device, g_get_real_time() - NVML_IDLE_US);
    if (may_any_work(listed))
        return NULL;
    g_autoptr(json_t) tenant = json_pack("{sn sn sb}", "pid", "name", "working", true);
    if (!tenant_is_in_the_way(tenant, neighbours->rules)) {
        tolerate(neighbours, tenant);
        return NULL;
    }
    neighbours->saw_unlisted = true;
    return tenant_describe(tenant);
}

static void wait_for_unlisted(Neighbours *neighbours)
{
    for (int looks = 0; neighbours->saw_unlisted; looks++) {
        g_autofree char *who = find_unlisted(neighbours);
        if (who && looks == 0)
            attempt_progress(neighbours->attempt, "waiting for the GPU: %s is working on it", who);
    }
}

char *neighbours_release(Neighbours *neighbours)
{
    disown(neighbours);
    return neighbours->mistaken ? g_steal_pointer(&neighbours->mistaken) : find_unlisted(neighbours);
}

void neighbours_wait(Neighbours *neighbours)
{
    disown(neighbours);
    wait_for_unlisted(neighbours);
    g_autofree char *announced = NULL;
    for (int polls = 0;; polls++) {
        neighbours->cleared_us = neighbours->looked_us = g_get_real_time();
        g_autoptr(json_t) tenants =
            nvml_tenants(neighbours->nvml, neighbours->device, neighbours->looked_us - NVML_IDLE_US);
        g_autofree char *obstacle =
            tenants_find_obstacle(neighbours->attempt->card, tenants, neighbours->rules);
        /* A newcomer may be a process of ours that was never seen. */
        bool lingering = false;
        size_t index;
        json_t *tenant;
        json_array_foreach(tenants, index, tenant)
            lingering = lingering || (polls < LINGERING_POLLS &&
                                      !g_hash_table_contains(neighbours->residents, id_of(tenant)));
        if (!obstacle && !lingering) {
            g_hash_table_remove_all(neighbours->residents);
            json_array_foreach(tenants, index, tenant)
                tolerate(neighbours, tenant);
            return;
        }
        if (polls >= LINGERING_POLLS && !streq(obstacle, announced)) {
            attempt_progress(neighbours->attempt, "waiting for the GPU: %s", obstacle);
            g_free(announced);
            announced = g_steal_pointer(&obstacle);
        }
        g_usleep(POLL_US);
    }
}

static void recognise_descendants(Neighbours *neighbours, const json_t *tenants)
{
    for (size_t i = 0; i < json_array_size(tenants); i++) {
        void *id = id_of(json_array_get(tenants, i));
        if (!g_hash_table_contains(neighbours->own, id) && tree_contains(GPOINTER_TO_INT(id))) {
            g_hash_table_add(neighbours->own, id);
            neighbours->ids_are_ours = true;
        }
    }
}

void neighbours_adopt(Neighbours *neighbours, bool with_context)
{
    g_autoptr(json_t) tenants = nvml_tenants(neighbours->nvml, neighbours->device, neighbours->looked_us);
    recognise_descendants(neighbours, tenants);
    for (size_t i = 0; !neighbours->ids_are_ours && i < json_array_size(tenants); i++)
        if (!g_hash_table_contains(neighbours->residents, id_of(json_array_get(tenants, i))))
            g_hash_table_add(neighbours->own, id_of(json_array_get(tenants, i)));
    bool lists_none = !json_is_array(tenants) || (with_context && json_array_size(tenants) == 0);
    if (lists_none && isnan(nvml_busy_percent(neighbours->nvml, neighbours->device)))
        attempt_note(neighbours->attempt,
                     "The driver tells neither the GPU's processes nor its load here, so a foreign "
                     "process would not have been noticed.");
}

/* Where the driver cannot say who works, the job's own work hides whether a resident is still idle. */
static bool intrudes(const Neighbours *neighbours, const json_t *tenant)
{
    bool resident = g_hash_table_contains(neighbours->residents, id_of(tenant));
    return tenant_is_in_the_way(tenant, neighbours->rules) && (!resident || json_get_bool(tenant, "working"));
}

char *neighbours_find_intruder(Neighbours *neighbours, bool with_context)
{
    if (!with_context)
        g_hash_table_remove_all(neighbours->own);
    for (int polls = 0;; polls++) {
        int64_t now_us = g_get_real_time();
        g_autoptr(json_t) tenants = nvml_tenants(neighbours->nvml, neighbours->device, neighbours->looked_us);
        recognise_descendants(neighbours, tenants);
        bool lingering = false;
        size_t index;
        json_t *tenant;
        json_array_foreach(tenants, index, tenant) {
            bool resident = g_hash_table_contains(neighbours->residents, id_of(tenant));
            if (g_hash_table_contains(neighbours->own, id_of(tenant)))
                continue;
            if (!resident && polls < LINGERING_POLLS)
                lingering = true;
            else if (intrudes(neighbours, tenant))
                return tenant_describe(tenant);
            else if (!resident || json_get_bool(tenant, "working"))
                tolerate(neighbours, tenant);
            else if (tenant_may_work(tenant) && tenant_is_noted(tenant, neighbours->rules))
                attempt_note(neighbours->attempt,
                             "While a job works, the driver cannot say whether other processes stay idle.");
        }
        if (!lingering) {
            neighbours->looked_us = now_us;
            return with_context ? NULL : find_unlisted(neighbours);
        }
        g_usleep(POLL_US);
    }
}

char *neighbours_glance(Neighbours *neighbours)
{
    neighbours_adopt(neighbours, false);
    return neighbours->ids_are_ours ? neighbours_find_intruder(neighbours, true) : NULL;
}
