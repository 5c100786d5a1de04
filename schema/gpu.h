/* GPUs, as the runner describes them to the daemon, and the daemon to its clients. What the driver cannot
 * tell is empty. */
#pragma once

#include "schema/record.h"

/* A process on a GPU. In a container its id may be the host's: never signal one. */
#define TENANT(X)                                                                                            \
    X(MAYBE_INT, pid) /* none for one that the driver does not list */                                       \
    X(MAYBE_INT, memory_bytes, .sparse = true)                                                               \
    X(TEXT, name)                                                                                            \
    X(MAYBE_BOOL, working)                                                                                   \
    X(BOOL, graphics) /* it does nothing else */
DECLARE_RECORD(Tenant, tenant, TENANT)

/* What a job does about foreign processes: the config's `foreign` and `foreign_allow`. */
typedef enum { FOREIGN_WAIT, FOREIGN_NOTE, FOREIGN_IGNORE } ForeignPolicy;
static const char *const foreign_policy_names[] = { "wait", "note", "ignore", NULL };
#define FOREIGN_RULES(X)                                                                                     \
    X(WORD, policy, ForeignPolicy, foreign_policy_names, FOREIGN_WAIT)                                       \
    X(TEXTS, allow)
DECLARE_RECORD(ForeignRules, foreign_rules, FOREIGN_RULES)

/* A part of a card under MIG. */
#define GPU_INSTANCE(X)                                                                                      \
    X(TEXT, uuid) X(TEXT, model) X(LIST, tenants, tenant, .nullable = true, .keeps_null = true)
DECLARE_RECORD(GpuInstance, gpu_instance, GPU_INSTANCE)

typedef enum { COMPUTE_DEFAULT, COMPUTE_EXCLUSIVE, COMPUTE_PROHIBITED, COMPUTE_UNKNOWN } ComputeMode;
static const char *const compute_mode_names[] = { "default", "exclusive", "prohibited", NULL };

#define CARD(X)                                                                                              \
    X(TEXT, uuid)                                                                                            \
    X(MAYBE_INT, index)                                                                                      \
    X(TEXT, vendor)                                                                                          \
    X(TEXT, model)                                                                                           \
    X(TEXT, arch)                                                                                            \
    X(TEXT, driver)                                                                                          \
    X(TEXT, cuda_driver)                                                                                     \
    X(MAYBE_INT, memory_bytes)                                                                               \
    X(WORD, compute_mode, ComputeMode, compute_mode_names, COMPUTE_UNKNOWN)                                  \
    X(MAYBE_BOOL, ecc)                                                                                       \
    X(MAYBE_BOOL, mig)                                                                                       \
    X(LIST, instances, gpu_instance, .sparse = true)                                                         \
    X(MAYBE_INT, sm_clock_mhz)                                                                               \
    X(MAYBE_INT, memory_clock_mhz)                                                                           \
    X(MAYBE_INT, temperature_c)                                                                              \
    X(MAYBE_INT, power_w)                                                                                    \
    X(MAYBE_INT, max_sm_clock_mhz)                                                                           \
    X(MAYBE_INT, power_limit_w)                                                                              \
    X(TEXT, throttled_by)                                                                                    \
    X(BOOL, slowed, .sparse = true)                          /* by a fault; a power cap is none */           \
    X(INTS, processes, .nullable = true, .keeps_null = true) /* the ids of `tenants` */                      \
    X(LIST, tenants, tenant, .nullable = true, .keeps_null = true)
DECLARE_RECORD(Card, card, CARD)

/* The GPUs that a job may run on. They are all of one model, so that a build suits whichever is free first.
 */
#define GPU_CHOICE(X)                                                                                        \
    X(TEXT, vendor, .sparse = true)                                                                          \
    X(TEXT, model)                                                                                           \
    X(TEXT, arch)                                                                                            \
    X(TEXT, instance, .sparse = true)                                                                        \
    X(TEXTS, uuids)
DECLARE_RECORD(GpuChoice, gpu_choice, GPU_CHOICE)

/* What the job's processes see of the GPU that it holds. */
static inline const char *gpu_choice_visible(const GpuChoice *choice, const char *uuid)
{
    return choice->instance ? choice->instance : uuid;
}
