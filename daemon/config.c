#include "daemon/config.h"

#include <grp.h>
#include <inttypes.h>
#include <sched.h>

#include "schema/spec/field.h"
#include "schema/util/text.h"

/* docs/daemon.md has these by kind. */
static const char inherited[] =
    "PATH HOME USER LOGNAME TMPDIR TZ XDG_CACHE_HOME XDG_CONFIG_HOME LANG LANGUAGE LC_* "
    /* toolchains */
    "CC CXX FC CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH "
    "LD_LIBRARY_PATH PKG_CONFIG_* CMAKE_* CCACHE_* SCCACHE_* CARGO_HOME RUSTUP_HOME *SAN_OPTIONS "
    /* devices and threads */
    "CUDA* NVCC_* NVIDIA_* OMP_* OPENBLAS_* MKL_* "
    /* libraries */
    "CUPY_* NUMBA_* TORCH* PYTORCH_* TRITON_* XLA_* JAX_* NCCL_* CUBLAS* CUDNN_* CCCL_* "
    /* the network and package managers */
    "*_proxy *_PROXY SSL_CERT_* *_CA_BUNDLE GIT_SSL_* PIP_* UV_* PYENV_* CONDA* MAMBA_* "
    "APPTAINER_BIND* APPTAINER_*DIR";

void daemon_log(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *safe = text_printable(text, false);
    fprintf(stderr, "matrixd: %s\n", safe);
}

static bool add_cpu_range(GArray *list, const char *range, const cpu_set_t *allowed)
{
    g_auto(GStrv) ends = g_strsplit(range, "-", 2);
    int64_t first, last;
    if (!ends[0] || !g_ascii_string_to_signed(g_strstrip(ends[0]), 10, 0, CPU_SETSIZE - 1, &first, NULL))
        return false;
    last = first;
    if (ends[1] && !g_ascii_string_to_signed(g_strstrip(ends[1]), 10, first, CPU_SETSIZE - 1, &last, NULL))
        return false;
    for (int64_t cpu = first; cpu <= last; cpu++) {
        if (!CPU_ISSET(cpu, allowed))
            return false;
        g_array_append_val(list, cpu);
    }
    return true;
}

static bool read_cpus(GArray *cpus, const Fields *fields, const Node *map, const char *stage, GError **error)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    cpu_set_t allowed;
    CPU_ZERO(&allowed);
    sched_getaffinity(0, sizeof allowed, &allowed);
    if (!field_list(fields, map, stage, items, error))
        return false;
    EACH(const char, item, items) {
        g_auto(GStrv) ranges = g_strsplit(item, ",", -1);
        for (char **range = ranges; *range; range++)
            if (!add_cpu_range(cpus, *range, &allowed))
                return node_fail(
                    node_get(map, stage), error,
                    "expected CPUs such as 0-3 that the daemon may use (it has %d), found \"%s\"",
                    CPU_COUNT(&allowed), *range);
    }
    return true;
}

static bool read_group(Config *config, const Fields *fields, const Node *root, GError **error)
{
    const char *name = NULL;
    if (!field_text(fields, root, "group", &name, error))
        return false;
    if (!name)
        return true;
    if (geteuid() == 0)
        return node_fail(node_get(root, "group"), error,
                         "its members could run code as root: run the daemon as another user");
    const struct group *group = getgrnam(name);
    if (group)
        config->group = group->gr_gid;
    else if (!g_ascii_string_to_signed(name, 10, 0, G_MAXINT32, &config->group, NULL))
        return node_fail(node_get(root, "group"), error, "there is no group \"%s\"", name);
    return true;
}

static bool read_foreign(Config *config, const Fields *fields, const Node *root, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    int policy = 0;
    if (!field_choice(fields, root, "foreign", foreign_policy_names, &policy, error) ||
        !field_list(fields, root, "foreign_allow", names, error))
        return false;
    config->foreign->policy = (ForeignPolicy)policy;
    EACH(const char, name, names)
        texts_add(config->foreign->allow, name);
    return true;
}

static bool read_lease(Config *config, const Fields *fields, const Node *map, GError **error)
{
    static const char *const keys[] = { "before", "after", "timeout", NULL };
    return node_check_map(map, keys, error) &&
           field_text(fields, map, "before", &config->lease_commands[LEASE_BEFORE], error) &&
           field_text(fields, map, "after", &config->lease_commands[LEASE_AFTER], error) &&
           field_duration(fields, map, "timeout", &config->lease_timeout_ns, error);
}

static bool read_file(Config *config, const char *file, GError **error)
{
    static const char *const keys[] = { "environment", "max_builds",    "cpus",    "notify",
                                        "group",       "max_size",      "max_log", "executors",
                                        "foreign",     "foreign_allow", "lease",   NULL };
    static const char *const stages[] = { "build", "measure", NULL };
    g_autofree char *text = document_read(file, error);
    config->document = text ? document_parse(file, text, error) : NULL;
    if (!config->document)
        return false;
    const Fields fields = { NULL, config->strings };
    const Node *root = document_root(config->document), *cpus = node_get(root, "cpus");
    return node_check_map(root, keys, error) &&
           field_list(&fields, root, "environment", config->environment, error) &&
           field_int(&fields, root, "max_builds", 1, 256, &config->max_builds, error) &&
           field_text(&fields, root, "notify", &config->notify, error) &&
           read_group(config, &fields, root, error) && read_foreign(config, &fields, root, error) &&
           field_size(&fields, root, "max_size", &config->max_bytes, error) &&
           field_size(&fields, root, "max_log", &config->max_log_bytes, error) &&
           read_lease(config, &fields, node_get(root, "lease"), error) &&
           node_check_map(cpus, stages, error) &&
           read_cpus(config->cpus->build, &fields, cpus, "build", error) &&
           read_cpus(config->cpus->measure, &fields, cpus, "measure", error);
}

static char *keep_path(Config *config, const char *dir, const char *name)
{
    g_autofree char *joined = g_build_filename(dir, name, NULL);
    g_autofree char *absolute = g_canonicalize_filename(joined, NULL);
    return g_string_chunk_insert(config->strings, absolute);
}

static void executor_free(void *data)
{
    Executor *executor = data;
    g_clear_pointer(&executor->settings, executor->free_settings);
    g_free(executor);
}

Config *config_load(const char *state_dir, const char *file, GError **error)
{
    g_autoptr(Config) config = g_new0(Config, 1);
    config->strings = g_string_chunk_new(1024);
    config->state_dir = keep_path(config, state_dir, NULL);
    config->database = keep_path(config, state_dir, "matrix.db");
    config->jobs_dir = keep_path(config, state_dir, "jobs");
    config->sources_dir = keep_path(config, state_dir, "sources");
    config->staging_dir = keep_path(config, state_dir, "staging");
    config->cache_dir = keep_path(config, state_dir, "cache");
    config->leases_dir = keep_path(config, state_dir, "leases");
    config->lease_timeout_ns = 60 * SECOND_NS;
    config->max_builds = 1;
    config->max_bytes = INT64_C(50) << 30;
    config->max_log_bytes = 10 << 20;
    config->group = -1;
    config->executors = g_ptr_array_new_with_free_func(executor_free);
    config->cpus = stage_cpus_new();
    config->foreign = foreign_rules_new();
    config->environment = g_ptr_array_new();
    g_auto(GStrv) globs = g_strsplit(inherited, " ", -1);
    for (char **glob = globs; *glob; glob++)
        g_ptr_array_add(config->environment, g_string_chunk_insert(config->strings, *glob));
    if (!g_utf8_validate(config->state_dir, -1, NULL))
        return fail_null(error, ERROR_INPUT,
                         "the path of the state folder is not UTF-8: choose another --state-dir");
    g_autofree char *own = g_build_filename(g_get_user_config_dir(), "matrixd", "config.yaml", NULL);
    if (!file && g_file_test(own, G_FILE_TEST_EXISTS))
        file = own;
    if (file && !read_file(config, file, error))
        return NULL;
    return g_steal_pointer(&config);
}

void config_free(Config *config)
{
    if (!config)
        return;
    g_ptr_array_unref(config->environment);
    stage_cpus_free(config->cpus);
    foreign_rules_free(config->foreign);
    g_ptr_array_unref(config->executors);
    document_free(config->document);
    g_string_chunk_free(config->strings);
    g_free(config);
}

char *config_job_dir(const Config *config, int64_t job)
{
    return g_strdup_printf("%s/%" PRId64, config->jobs_dir, job);
}

char *config_schedule_dir(const Config *config, const char *name)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    return g_strdup_printf("%s/schedules/%.24s", config->state_dir, digest);
}

char *config_pack_path(const Config *config, const char *commit)
{
    return g_strdup_printf("%s/%s.pack", config->sources_dir, commit);
}

bool config_is_inherited(const Config *config, const char *variable)
{
    EACH(const char, glob, config->environment)
        if (text_matches(glob, variable))
            return true;
    return false;
}

const Executor *config_executor(const Config *config, const char *name)
{
    if (!name)
        return &config->host;
    const Executor *executor = list_find(config->executors, name);
    return executor ? executor : &config->unlisted;
}

bool config_builds_are_apart(const Config *config)
{
    const GArray *build = config->cpus->build, *measure = config->cpus->measure;
    for (guint i = 0; i < build->len; i++)
        for (guint j = 0; j < measure->len; j++)
            if (g_array_index(build, int64_t, i) == g_array_index(measure, int64_t, j))
                return false;
    return build->len && measure->len;
}
