/* The daemon's settings, and the layout of its state folder. */
#pragma once

#include "schema/job_folder.h"
#include "schema/lease.h"
#include "schema/spec/document.h"

typedef struct ExecutorKind ExecutorKind;

/* A place where jobs run. */
typedef struct {
    const char *name; /* NULL for this host */
    const ExecutorKind *kind;
    const char *work_dir; /* on a shared file system, with its jobs' folders; or NULL */
    const char *cache_dir;
    const char *cuda_arch; /* for builds that cannot see its GPUs; or NULL */
    bool builds_there;     /* as a part of the measuring stage */
    void *settings;        /* those that only its kind knows */
    GDestroyNotify free_settings;
} Executor;

typedef struct {
    char *state_dir;
    char *database, *jobs_dir, *sources_dir, *staging_dir, *cache_dir, *leases_dir;
    GPtrArray *environment; /* globs of the variables that jobs inherit */
    int64_t max_builds;
    int64_t max_bytes;                         /* of caches and logs */
    int64_t max_log_bytes;                     /* of one job's */
    int64_t group;                             /* that may use the socket, or -1 */
    const char *notify;                        /* for schedules that have no command of their own; or NULL */
    const char *lease_commands[LEASE_MOMENTS]; /* each may be NULL */
    int64_t lease_timeout_ns;
    StageCpus *cpus;
    ForeignRules *foreign;
    bool quiet; /* log only what goes wrong */
    GStringChunk *strings;
    Document *document; /* NULL without a file */

    /* executors_configure() fills these. */
    const ExecutorKind *const *kinds;
    GPtrArray *executors; /* those that have names */
    Executor host;
    Executor unlisted; /* for jobs whose executor the config no longer has */
} Config;

/* Without a `file`, it reads the user's, if there is one. */
Config *config_load(const char *state_dir, const char *file, GError **error);
void config_free(Config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_free)

char *config_job_dir(const Config *config, int64_t job);
char *config_schedule_dir(const Config *config, const char *name);
/* Packs are kept by commit, and linked into the folders of the jobs that use them. */
char *config_pack_path(const Config *config, const char *commit);
/* Whether jobs get that variable of the daemon's. */
bool config_is_inherited(const Config *config, const char *variable);
/* `name` is NULL for this host. */
const Executor *config_executor(const Config *config, const char *name);
/* Whether builds have CPUs of their own, and so may run while a job is timed. */
bool config_builds_are_apart(const Config *config);

G_GNUC_PRINTF(1, 2) void daemon_log(const char *format, ...);
