#include "daemon/executors/leases.h"

#include "daemon/executors/errand.h"
#include "daemon/gpu/host_lock.h"
#include "daemon/gpu/inventory.h"
#include "daemon/gpu/tenants.h"

enum { LOOK_AGAIN_MS = 500 };

/* A GPU that some claimant wants and that this daemon does not hold. */
typedef struct {
    int turnstile;
    char *obstacle;
    bool wanted; /* in this pass */
} Claim;

struct Leases {
    Errand *errand;
    uv_loop_t *loop;
    const ForeignRules *foreign;
    void (*wake)(void *data);
    void *data;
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

Leases *leases_new(uv_loop_t *loop, const ForeignRules *foreign, void (*wake)(void *data), void *data)
{
    Leases *leases = g_new(Leases, 1);
    *leases = (Leases){ .loop = loop,
                        .foreign = foreign,
                        .wake = wake,
                        .data = data,
                        .held = g_hash_table_new(g_str_hash, g_str_equal),
                        .claims = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, claim_free) };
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
    errand_abandon(leases->errand, destroy, leases);
}

const char *leases_holder(const Leases *leases, const char *device)
{
    const Lease *lease = g_hash_table_lookup(leases->held, device);
    return lease ? lease->holder : NULL;
}

static Lease *grant(Leases *leases, const char *device, const char *holder, int lock_fd)
{
    Lease *lease = g_new(Lease, 1);
    *lease = (Lease){ leases, g_strdup(device), g_strdup(holder), lock_fd };
    g_hash_table_insert(leases->held, lease->device, lease);
    g_hash_table_remove(leases->claims, device);
    return lease;
}

void lease_release(Lease *lease)
{
    if (!lease)
        return;
    g_hash_table_remove(lease->leases->held, lease->device);
    if (lease->lock_fd >= 0)
        close(lease->lock_fd);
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
    g_autofree char *tenant = tenants_find_obstacle(card, tenants_of(card, instance), leases->foreign);
    g_autoptr(GError) problem = NULL;
    g_auto(Fd) fd = host_lock_try(uuid, holder, &claim->turnstile, &problem);
    if (!problem && !tenant)
        return fd_steal(&fd);
    claim->obstacle =
        g_strdup_printf("GPU %d is not free: %s", (int)card->index, problem ? problem->message : tenant);
    return -1;
}

static Lease *try_gpu(Leases *leases, const char *uuid, const char *instance, const char *holder, char **why)
{
    Claim *claim = g_hash_table_lookup(leases->claims, uuid);
    if (!claim) {
        claim = g_new(Claim, 1);
        *claim = (Claim){ .turnstile = -1 };
        g_hash_table_insert(leases->claims, g_strdup(uuid), claim);
        leases->next_look_ms = 0;
    }
    int fd = leases->inventory && !claim->wanted ? acquire(leases, claim, uuid, instance, holder) : -1;
    if (fd >= 0)
        return grant(leases, uuid, holder, fd);
    claim->wanted = true;
    g_free(*why);
    *why = g_strdup(claim->obstacle);
    return NULL;
}

static Lease *try_device(Leases *leases, const GpuChoice *gpus, const char *device, const char *holder,
                         char **why)
{
    const char *other = leases_holder(leases, device);
    if (!other)
        return gpus ? try_gpu(leases, device, gpus->instance, holder, why)
                    : grant(leases, device, holder, -1);
    if (!*why)
        *why = g_strdup_printf("%s has the device", other);
    return NULL;
}

Lease *leases_try(Leases *leases, const GpuChoice *gpus, const char *holder, char **why)
{
    *why = NULL;
    if (!gpus)
        return try_device(leases, NULL, "cpu", holder, why);
    EACH(const char, uuid, gpus->uuids) {
        Lease *lease = try_device(leases, gpus, uuid, holder, why);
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
    leases->next_look_ms = uv_now(leases->loop) + LOOK_AGAIN_MS;
    leases->wake(leases->data);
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
    if (waiting && !leases->errand && uv_now(leases->loop) >= leases->next_look_ms)
        errand_start(&leases->errand, leases->loop, NULL, look, on_looked, leases);
    return waiting;
}
