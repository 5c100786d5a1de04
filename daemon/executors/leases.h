/* Who may use which device. `cpu` is one lease for this daemon; a GPU's is backed by a host-wide lock, and is
 * granted only while no foreign process is in the way.
 *
 * The queue works in passes: it calls leases_try() for each claimant in turn, then leases_end_pass(). */
#pragma once

#include <uv.h>

#include "schema/gpu.h"

typedef struct Leases Leases;

typedef struct {
    Leases *leases;
    char *device; /* "cpu", or a UUID */
    char *holder;
    int lock_fd; /* -1 for the cpu */
} Lease;

/* `foreign` is the config's. `wake` asks for another pass, when there is news of the GPUs. */
Leases *leases_new(uv_loop_t *loop, const ForeignRules *foreign, void (*wake)(void *data), void *data);
/* Every lease must have been released. */
void leases_close(Leases *leases);

/* `gpus` is from inventory_match(), or NULL for the cpu. Without a lease, `*why` says what is in the way, or
 * is NULL if that is not yet known. */
Lease *leases_try(Leases *leases, const GpuChoice *gpus, const char *holder, char **why);
/* Returns whether a claimant waits for something outside this daemon, so that passes must go on. */
bool leases_end_pass(Leases *leases);
/* The holder of a device's lease in this daemon, or NULL. */
const char *leases_holder(const Leases *leases, const char *device);

void lease_release(Lease *lease);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lease, lease_release)
