/* In a container the driver may give the host's ids, which mean nothing here. Until one of its ids is seen to
 * be a descendant's, a process is therefore the job's own if it came while the job's were starting.
 *
 * The driver may also leave out other containers' processes, or all. One of those shows only as a GPU that
 * stays busy while the job does nothing. A card can read busy from a killed process until the next one has
 * run, so that is first looked for after the job's own work. */
#include "daemon/runner/watch/neighbours.h"

#include <math.h>

#include "daemon/gpu/tenants.h"
#include "daemon/runner/process/tree.h"
#include "schema/util/text.h"

/* A process of ours that has just ended may stay in the driver's list for this many polls. */
enum { POLL_US = 100000, LINGERING_POLLS = 5, MOST_RECORDED = 16 };
/* Several listed processes, each of them idle, stay below this together. */
enum { UNLISTED_PERCENT = 20 };

struct Neighbours {
    Attempt *attempt;
    const GpuVendor *vendor;
    const char *device; /* the UUID of the GPU, or of its instance */
    const ForeignRules *rules;
    GHashTable *own, *residents; /* sets of ids, since the last wait */
    bool ids_are_ours;
    bool has_list;                 /* the driver gave one at the last look */
    bool saw_unlisted;             /* at the last look for one, and it was in the way */
    int64_t cleared_us, looked_us; /* by the calendar: the end of the last wait, and the last look */
    char *mistaken;                /* describes one that was taken for the job's own, and was in the way */
    GPtrArray *recorded;
};

static void *id_of(const Tenant *tenant)
{
    return GINT_TO_POINTER((int)tenant->pid);
}

Neighbours *neighbours_new(Attempt *attempt, const GpuVendor *vendor)
{
    Neighbours *neighbours = g_new(Neighbours, 1);
    *neighbours = (Neighbours){ .attempt = attempt,
                                .vendor = vendor,
                                .device = gpu_choice_visible(attempt->gpus, attempt->gpu),
                                .rules = attempt->job->foreign,
                                .own = g_hash_table_new(NULL, NULL),
                                .residents = g_hash_table_new(NULL, NULL),
                                .recorded = records_new(tenant_type()) };
    return neighbours;
}

void neighbours_free(Neighbours *neighbours)
{
    g_hash_table_unref(neighbours->own);
    g_hash_table_unref(neighbours->residents);
    g_ptr_array_unref(neighbours->recorded);
    g_free(neighbours->mistaken);
    g_free(neighbours);
}

/* Empty where the driver does not list them. */
static GPtrArray *list_tenants(Neighbours *neighbours, int64_t since_us)
{
    GPtrArray *tenants = neighbours->vendor->tenants(neighbours->device, since_us);
    neighbours->has_list = tenants != NULL;
    return tenants ? tenants : g_ptr_array_new();
}

static bool was_recorded(const Neighbours *neighbours, const Tenant *tenant)
{
    EACH(const Tenant, earlier, neighbours->recorded) {
        if (id_of(earlier) == id_of(tenant) && tenant_may_work(earlier) >= tenant_may_work(tenant))
            return true;
    }
    return false;
}

static void tolerate(Neighbours *neighbours, const Tenant *tenant)
{
    g_hash_table_add(neighbours->residents, id_of(tenant));
    if (was_recorded(neighbours, tenant) || neighbours->recorded->len == MOST_RECORDED)
        return;
    g_ptr_array_add(neighbours->recorded, tenant_copy(tenant));
    attempt_record_environment(
        neighbours->attempt, NULL,
        json_pack("{so}", "foreign_processes", records_to_json(tenant_type(), neighbours->recorded)));
    if (!tenant_is_noted(tenant, neighbours->rules))
        return;
    g_autofree char *who = tenant_describe(tenant);
    g_autofree char *memory =
        tenant->memory_bytes == NO_INT ? NULL : text_quantity((double)tenant->memory_bytes, "bytes");
    attempt_note(neighbours->attempt, "The GPU was shared with %s, which %s%s%s.", who,
                 tenant_may_work(tenant) ? "may have disturbed the times" : "was idle",
                 memory ? " and held " : "", memory ? memory : "");
}

static bool is_any_own(const Neighbours *neighbours, const GPtrArray *tenants)
{
    EACH(const Tenant, tenant, tenants)
        if (g_hash_table_contains(neighbours->own, id_of(tenant)))
            return true;
    return false;
}

static void judge_survivors(Neighbours *neighbours, const GPtrArray *tenants)
{
    EACH(const Tenant, tenant, tenants) {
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
        g_autoptr(GPtrArray) tenants = list_tenants(neighbours, neighbours->cleared_us);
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

static bool may_any_work(const GPtrArray *tenants)
{
    EACH(const Tenant, tenant, tenants)
        if (tenant_may_work(tenant))
            return true;
    return false;
}

/* The job's own work takes a while to leave the driver's samples. */
static bool stays_busy(const Neighbours *neighbours)
{
    for (int polls = 0; neighbours->vendor->busy_percent(neighbours->device) >= UNLISTED_PERCENT; polls++) {
        if (polls * POLL_US >= GPU_IDLE_US)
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
    g_autoptr(GPtrArray) listed = list_tenants(neighbours, g_get_real_time() - GPU_IDLE_US);
    if (may_any_work(listed))
        return NULL;
    g_autoptr(Tenant) tenant = tenant_new();
    tenant->working = MAYBE_YES;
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
        g_autoptr(GPtrArray) tenants = list_tenants(neighbours, neighbours->looked_us - GPU_IDLE_US);
        g_autofree char *obstacle =
            tenants_find_obstacle(neighbours->attempt->card, tenants, neighbours->rules);
        /* A newcomer may be a process of ours that was never seen. */
        bool lingering = false;
        EACH(const Tenant, tenant, tenants)
            lingering = lingering || (polls < LINGERING_POLLS &&
                                      !g_hash_table_contains(neighbours->residents, id_of(tenant)));
        if (!obstacle && !lingering) {
            g_hash_table_remove_all(neighbours->residents);
            EACH(const Tenant, tenant, tenants)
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

static void recognise_descendants(Neighbours *neighbours, const GPtrArray *tenants)
{
    EACH(const Tenant, tenant, tenants) {
        void *id = id_of(tenant);
        if (!g_hash_table_contains(neighbours->own, id) && tree_contains(GPOINTER_TO_INT(id))) {
            g_hash_table_add(neighbours->own, id);
            neighbours->ids_are_ours = true;
        }
    }
}

void neighbours_adopt(Neighbours *neighbours, bool with_context)
{
    g_autoptr(GPtrArray) tenants = list_tenants(neighbours, neighbours->looked_us);
    recognise_descendants(neighbours, tenants);
    EACH(const Tenant, tenant, tenants)
        if (!neighbours->ids_are_ours && !g_hash_table_contains(neighbours->residents, id_of(tenant)))
            g_hash_table_add(neighbours->own, id_of(tenant));
    bool lists_none = !neighbours->has_list || (with_context && tenants->len == 0);
    if (lists_none && isnan(neighbours->vendor->busy_percent(neighbours->device)))
        attempt_note(neighbours->attempt,
                     "The driver tells neither the GPU's processes nor its load here, so a foreign "
                     "process would not have been noticed.");
}

/* Where the driver cannot say who works, the job's own work hides whether a resident is still idle. */
static bool intrudes(const Neighbours *neighbours, const Tenant *tenant)
{
    bool resident = g_hash_table_contains(neighbours->residents, id_of(tenant));
    return tenant_is_in_the_way(tenant, neighbours->rules) && (!resident || tenant->working == MAYBE_YES);
}

char *neighbours_find_intruder(Neighbours *neighbours, bool with_context)
{
    if (!with_context)
        g_hash_table_remove_all(neighbours->own);
    for (int polls = 0;; polls++) {
        int64_t now_us = g_get_real_time();
        g_autoptr(GPtrArray) tenants = list_tenants(neighbours, neighbours->looked_us);
        recognise_descendants(neighbours, tenants);
        bool lingering = false;
        EACH(const Tenant, tenant, tenants) {
            bool resident = g_hash_table_contains(neighbours->residents, id_of(tenant));
            if (g_hash_table_contains(neighbours->own, id_of(tenant)))
                continue;
            if (!resident && polls < LINGERING_POLLS)
                lingering = true;
            else if (intrudes(neighbours, tenant))
                return tenant_describe(tenant);
            else if (!resident || tenant->working == MAYBE_YES)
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
