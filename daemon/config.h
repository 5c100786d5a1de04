/* The daemon's settings, and the layout of its state folder. */
#pragma once

#include "schema/job_folder.h"
#include "schema/util/json.h"

#define CONFIG_POLL_NS (30 * SECOND_NS)

typedef struct {
    char *state_dir;
    char *database, *jobs_dir, *sources_dir, *staging_dir, *cache_dir;
    GPtrArray *environment; /* globs of the variables that jobs inherit */
    int64_t max_builds;
    int64_t max_bytes;     /* of caches and logs */
    int64_t max_log_bytes; /* of one job's */
    int64_t group;         /* that may use the socket, or -1 */
    json_t *executors;     /* by name, Slurm's settings */
    int64_t poll_ns;       /* the longest wait between two questions to Slurm */
    const char *notify;    /* for schedules that have no command of their own; or NULL */
    StageCpus *cpus;
    ForeignRules *foreign;
    bool quiet; /* log only what goes wrong */
    GStringChunk *strings;
} Config;

/* Without a `file`, it reads the user's, if there is one. */
Config *config_load(const char *state_dir, const char *file, GError **error);
void config_free(Config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_free)

char *config_job_dir(const Config *config, int64_t job);
char *config_schedule_dir(const Config *config, const char *name);
/* Packs are kept by commit, and linked into the folders of the jobs that use them. */
char *config_pack_path(const Config *config, const char *commit);
/* The part of the daemon's environment that jobs get. */
GStrv config_job_environment(const Config *config);
/* Every build cache: this host's and the executors'. The strings are borrowed. */
GPtrArray *config_cache_dirs(const Config *config);
bool config_builds_on_node(const Config *config, const char *executor);
/* Whether builds have CPUs of their own, and so may run while a job is timed. */
bool config_builds_are_apart(const Config *config);

G_GNUC_PRINTF(1, 2) void daemon_log(const char *format, ...);
