/* Who may use which device. `cpu` is one lease for this daemon; a GPU's is backed by a host-wide lock, and is
 * granted only while no foreign process is in the way.
 *
 * The queue works in passes: it calls leases_tend(), leases_try() for each claimant in turn, and then
 * leases_end_pass(). A holder uses its device between lease_prepare() and lease_finish(). */
#pragma once

#include "daemon/executors/lease_commands.h"
#include "schema/gpu.h"

typedef struct Leases Leases;

typedef struct {
    Leases *leases;
    char *device; /* "cpu", or a UUID */
    char *holder;
    int64_t job; /* 0 for a hold */
    int lock_fd; /* -1 for the cpu */
    Card *card;  /* NULL for the cpu */
    char *mark;  /* what the GPU's earlier holders left: see host_lock_mark() */
    bool has_begun;
    LeaseCommands *commands; /* NULL unless the config's commands have been started */
    int64_t counted_ns;      /* until when its time is in the counters */
} Lease;

/* It inherits the leases whose commands an earlier daemon did not see to their end. The queue is woken when
 * there is news of the GPUs. */
Leases *leases_new(const QueueContext *context);
/* Every lease that was granted must have been released. */
void leases_close(Leases *leases);

typedef struct {
    bool is_waiting; /* for another process's lock, so that passes must go on */
    bool is_running; /* a command, which wakes the queue when it ends */
} Inheritance;

/* Brings inherited leases towards their end. */
Inheritance leases_tend(Leases *leases);
/* `gpus` is from inventory_match(), or NULL for the cpu. Without a lease, `*why` says what is in the way, or
 * is NULL if that is not yet known. */
Lease *leases_try(Leases *leases, const GpuChoice *gpus, const char *holder, int64_t job, char **why);
/* Returns whether a claimant waits for something outside this daemon, so that passes must go on. */
bool leases_end_pass(Leases *leases);
/* A device's lease in this daemon, or NULL. */
const Lease *leases_find(const Leases *leases, const char *device);
/* Brings the counters up to date with the leases that are still held. */
void leases_count_time(Leases *leases);

/* Runs the config's command before the lease. Ask again at each pass while it is preparing. `attempt` is the
 * job's. */
Readiness lease_prepare(Lease *lease, int64_t attempt);
/* The same for the command after it, once nothing uses the device. Returns whether that is over. */
bool lease_finish(Lease *lease);
/* Why it is not ready, or else how the second command failed; or NULL. */
const char *lease_trouble(const Lease *lease);
void lease_release(Lease *lease);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lease, lease_release)
