#include "daemon/executors/leases.h"

#include <inttypes.h>

#include "daemon/executors/errand.h"
#include "daemon/executors/strays.h"
#include "daemon/gpu/host_lock.h"
#include "daemon/gpu/inventory.h"
#include "daemon/gpu/tenants.h"
#include "daemon/store/leases.h"

enum { LOOK_AGAIN_MS = 500 };

/* A GPU that some claimant wants and that this daemon does not hold. */
typedef struct {
    int turnstile;
    char *obstacle;
    bool wanted; /* in this pass */
} Claim;

/* An earlier daemon's lease. It has this daemon's lock on its GPU only while that is needed. */
typedef struct {
    Lease *lease;
    int turnstile;
} Inherited;

struct Leases {
    Errand *errand;
    const QueueContext *context;
    GPtrArray *inherited;
    GHashTable *held, *claims; /* by device */
    Inventory *inventory;      /* good for one pass */
    Inventory *arriving;       /* the errand's, while there is one */
    uint64_t next_look_ms;
};

static void claim_free(void *data)
{
    Claim *claim = data;
    if (claim->turnstile >= 0)
        close(claim->turnstile);
    g_free(claim->obstacle);
    g_free(claim);
}

static Lease *grant(Leases *leases, const char *device, const char *holder, int64_t job)
{
    Lease *lease = g_new(Lease, 1);
    *lease = (Lease){ .leases = leases,
                      .device = g_strdup(device),
                      .holder = g_strdup(holder),
                      .job = job,
                      .lock_fd = -1,
                      .counted_ns = monotonic_ns() };
    g_hash_table_insert(leases->held, lease->device, lease);
    g_hash_table_remove(leases->claims, device);
    return lease;
}

static void inherited_free(void *data)
{
    Inherited *inherited = data;
    lease_release(inherited->lease);
    if (inherited->turnstile >= 0)
        close(inherited->turnstile);
    g_free(inherited);
}

static void inherit(Leases *leases, const char *name)
{
    LeaseCommands *commands = lease_commands_inherit(leases->context, name);
    if (!commands)
        return;
    const LeasePlan *plan = lease_commands_plan(commands);
    g_autofree char *holder = g_strconcat("the command after ", plan->holder, NULL);
    Inherited *inherited = g_new(Inherited, 1);
    *inherited = (Inherited){ .lease = grant(leases, plan->device, holder, plan->job), .turnstile = -1 };
    inherited->lease->commands = commands;
    g_ptr_array_add(leases->inherited, inherited);
}

Leases *leases_new(const QueueContext *context)
{
    Leases *leases = g_new(Leases, 1);
    *leases = (Leases){ .context = context,
                        .inherited = g_ptr_array_new_with_free_func(inherited_free),
                        .held = g_hash_table_new(g_str_hash, g_str_equal),
                        .claims = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, claim_free) };
    g_autoptr(GDir) folders = g_dir_open(context->config->leases_dir, 0, NULL);
    for (const char *name; folders && (name = g_dir_read_name(folders));)
        inherit(leases, name);
    return leases;
}

static void destroy(void *data)
{
    Leases *leases = data;
    g_hash_table_unref(leases->held);
    g_hash_table_unref(leases->claims);
    inventory_free(leases->inventory);
    inventory_free(leases->arriving);
    g_free(leases);
}

void leases_close(Leases *leases)
{
    g_ptr_array_unref(leases->inherited);
    errand_abandon(leases->errand, destroy, leases);
}

/* No foreign process is waited for, since the device is only put back as it was. */
static bool take_over(Inherited *inherited)
{
    Lease *lease = inherited->lease;
    bool needs_device;
    if (!lease_commands_take_over(lease->commands, &needs_device))
        return false;
    if (!needs_device || streq(lease->device, "cpu"))
        return true;
    if (lease->lock_fd < 0)
        lease->lock_fd = host_lock_try(lease->device, lease->holder, &inherited->turnstile, NULL);
    return lease->lock_fd >= 0;
}

Inheritance leases_tend(Leases *leases)
{
    Inheritance left = { 0 };
    for (guint i = leases->inherited->len; i-- > 0;) {
        Inherited *inherited = leases->inherited->pdata[i];
        if (!take_over(inherited))
            left.is_waiting = true;
        else if (!lease_finish(inherited->lease))
            left.is_running = true;
        else
            g_ptr_array_remove_index(leases->inherited, i);
    }
    return left;
}

const Lease *leases_find(const Leases *leases, const char *device)
{
    return g_hash_table_lookup(leases->held, device);
}

/* Time that cannot be stored now, as on a full disk, is stored the next time. */
static void count_time(Lease *lease)
{
    int64_t now_ns = monotonic_ns();
    if (leases_store_time(lease->leases->context->store, lease->device, lease->job != 0,
                          now_ns - lease->counted_ns, NULL))
        lease->counted_ns = now_ns;
}

void leases_count_time(Leases *leases)
{
    g_autoptr(GList) held = g_hash_table_get_values(leases->held);
    for (const GList *item = held; item; item = item->next)
        count_time(item->data);
}

static LeasePlan *make_plan(const Lease *lease, int64_t attempt)
{
    const Config *config = lease->leases->context->config;
    g_autofree char *own = strays_tag(config, 0, 0);
    g_autofree char *job = lease->job ? g_strdup_printf("%" PRId64, lease->job) : g_strdup("");
    g_autofree char *index = lease->card ? g_strdup_printf("%" PRId64, lease->card->index) : g_strdup("");
    LeasePlan *plan = lease_plan_new();
    plan->device = g_strdup(lease->device);
    plan->holder = g_strdup(lease->holder);
    plan->job = lease->job;
    plan->attempt = attempt;
    plan->before = g_strdup(config->lease_commands[LEASE_BEFORE]);
    plan->after = g_strdup(config->lease_commands[LEASE_AFTER]);
    plan->timeout_ns = config->lease_timeout_ns;
    /* It does not start as the jobs' do, whose processes a new daemon ends. */
    plan->tag = g_strconcat("lease-", own, lease->device, "-", NULL);
    plan->job_tag = lease->job ? strays_tag(config, lease->job, attempt) : NULL;
    pairs_add(plan->variables, "MATRIX_DEVICE", lease->device);
    pairs_add(plan->variables, "MATRIX_GPU_INDEX", index);
    pairs_add(plan->variables, "MATRIX_GPU_MODEL",
              lease->card && lease->card->model ? lease->card->model : "");
    pairs_add(plan->variables, "MATRIX_HOLDER", lease->holder);
    pairs_add(plan->variables, "MATRIX_JOB", job);
    return plan;
}

Readiness lease_prepare(Lease *lease, int64_t attempt)
{
    const QueueContext *context = lease->leases->context;
    g_autoptr(GError) error = NULL;
    if (lease->job && !lease->has_begun &&
        !leases_store_condition(context->store, lease->job, attempt, lease->device, lease->mark, &error))
        daemon_log("%s", error->message);
    lease->has_begun = true;
    if (!context->config->lease_commands[LEASE_BEFORE] && !context->config->lease_commands[LEASE_AFTER])
        return LEASE_READY;
    if (!lease->commands)
        lease->commands = lease_commands_start(context, make_plan(lease, attempt), lease->lock_fd);
    return lease_commands_readiness(lease->commands);
}

bool lease_finish(Lease *lease)
{
    return !lease->commands || lease_commands_finish(lease->commands, lease->lock_fd);
}

const char *lease_trouble(const Lease *lease)
{
    return lease->commands ? lease_commands_trouble(lease->commands) : NULL;
}

void lease_release(Lease *lease)
{
    if (!lease)
        return;
    count_time(lease);
    g_hash_table_remove(lease->leases->held, lease->device);
    lease_commands_free(lease->commands);
    if (lease->lock_fd >= 0)
        close(lease->lock_fd);
    card_free(lease->card);
    g_free(lease->mark);
    g_free(lease->device);
    g_free(lease->holder);
    g_free(lease);
}

/* The GPU's locked descriptor, or -1 with the claim's obstacle set. */
static int acquire(const Leases *leases, Claim *claim, const char *uuid, const char *instance,
                   const char *holder)
{
    g_clear_pointer(&claim->obstacle, g_free);
    const Card *card = list_find(leases->inventory->cards, uuid);
    if (!card) {
        claim->obstacle = g_strdup_printf("the driver no longer lists %s", uuid);
        return -1;
    }
    g_autofree char *tenant =
        tenants_find_obstacle(card, tenants_of(card, instance), leases->context->config->foreign);
    g_autoptr(GError) problem = NULL;
    g_auto(Fd) fd = host_lock_try(uuid, holder, &claim->turnstile, &problem);
    if (!problem && !tenant)
        return fd_steal(&fd);
    claim->obstacle =
        g_strdup_printf("GPU %d is not free: %s", (int)card->index, problem ? problem->message : tenant);
    return -1;
}

static Lease *try_gpu(Leases *leases, const char *uuid, const char *instance, const char *holder, int64_t job,
                      char **why)
{
    Claim *claim = g_hash_table_lookup(leases->claims, uuid);
    if (!claim) {
        claim = g_new(Claim, 1);
        *claim = (Claim){ .turnstile = -1 };
        g_hash_table_insert(leases->claims, g_strdup(uuid), claim);
        leases->next_look_ms = 0;
    }
    int fd = leases->inventory && !claim->wanted ? acquire(leases, claim, uuid, instance, holder) : -1;
    if (fd >= 0) {
        Lease *lease = grant(leases, uuid, holder, job);
        lease->lock_fd = fd;
        lease->mark = host_lock_read_mark(uuid);
        lease->card = card_copy(list_find(leases->inventory->cards, uuid));
        return lease;
    }
    claim->wanted = true;
    g_free(*why);
    *why = g_strdup(claim->obstacle);
    return NULL;
}

static Lease *try_device(Leases *leases, const GpuChoice *gpus, const char *device, const char *holder,
                         int64_t job, char **why)
{
    const Lease *other = leases_find(leases, device);
    if (!other)
        return gpus ? try_gpu(leases, device, gpus->instance, holder, job, why)
                    : grant(leases, device, holder, job);
    if (!*why)
        *why = g_strdup_printf("%s has the device", other->holder);
    return NULL;
}

Lease *leases_try(Leases *leases, const GpuChoice *gpus, const char *holder, int64_t job, char **why)
{
    *why = NULL;
    if (!gpus)
        return try_device(leases, NULL, "cpu", holder, job, why);
    EACH(const char, uuid, gpus->uuids) {
        Lease *lease = try_device(leases, gpus, uuid, holder, job, why);
        if (lease) {
            g_clear_pointer(why, g_free);
            return lease;
        }
    }
    return NULL;
}

static void look(void *leases)
{
    ((Leases *)leases)->arriving = inventory_take();
}

static void on_looked(void *data)
{
    Leases *leases = data;
    leases->inventory = g_steal_pointer(&leases->arriving);
    leases->next_look_ms = uv_now(leases->context->loop) + LOOK_AGAIN_MS;
    leases->context->wake(leases->context->queue);
}

static gboolean is_abandoned(void *uuid, void *data, void *unused)
{
    Claim *claim = data;
    bool wanted = claim->wanted;
    claim->wanted = false;
    return !wanted;
}

bool leases_end_pass(Leases *leases)
{
    inventory_free(g_steal_pointer(&leases->inventory));
    g_hash_table_foreach_remove(leases->claims, is_abandoned, NULL);
    bool waiting = g_hash_table_size(leases->claims) > 0;
    if (waiting && !leases->errand && uv_now(leases->context->loop) >= leases->next_look_ms)
        errand_start(&leases->errand, leases->context->loop, NULL, look, on_looked, leases);
    return waiting;
}
