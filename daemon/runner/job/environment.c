/* An environment is made in layers, each of which overrides those before: matrix-run's own, which the job
 * inherits, or else its container's; defaults; the job's variables; the variant's folders; and its `env`.
 * Search paths are then redirected. A build gets only those of the job's variables that it names, since each
 * is part of its key. */
#include "daemon/runner/job/environment.h"

#include "daemon/gpu/vendors.h"
#include "daemon/runner/job/edits.h"
#include "daemon/runner/job/redirect.h"
#include "schema/secrets/secrets.h"
#include "schema/spec/template.h"
#include "schema/util/text.h"

static void set_path(json_t *variables, const char *name, const char *dir, const char *entry)
{
    g_autofree char *path = g_build_filename(dir, entry, NULL);
    json_set_text(variables, name, path);
}

/* An unquoted $MATRIX_CFLAGS cannot carry such a path, so CPATH carries it. */
static bool cache_entry_needs_quotes(const PlacedVariant *placed)
{
    return placed->cache_entry && strpbrk(placed->cache_entry, " \t\n*?[");
}

/* The built-in variables whose values follow from the cache key, or do not affect a build. */
static json_t *folder_variables(const PlacedVariant *placed)
{
    json_t *variables = json_object();
    json_set_text(variables, "MATRIX_REVISION", placed->pin->revision ? placed->pin->revision : "");
    const Attempt *attempt = placed->attempt;
    const char *arch = attempt->gpus ? attempt->gpus->arch : attempt->job->cuda_arch;
    json_set_text(variables, "MATRIX_CUDA_ARCH", arch ? arch : "");
    if (!placed->cache_entry)
        return variables;
    if (placed->source_dir)
        json_set_text(variables, "MATRIX_SOURCE", placed->source_dir);
    json_set_text(variables, "MATRIX_FILES", placed->files_dir);
    set_path(variables, "MATRIX_BUILD", placed->cache_entry, "build");
    set_path(variables, "MATRIX_INCLUDE", placed->cache_entry, "include");
    g_autofree char *flags = cache_entry_needs_quotes(placed)
                                 ? g_strdup("-falign-functions=64")
                                 : g_strdup_printf("-I%s/include -falign-functions=64", placed->cache_entry);
    json_set_text(variables, "MATRIX_CFLAGS", flags);
    json_set_text(variables, "MATRIX_CACHE", placed->cache_dir);
    return variables;
}

/* `own_name` is an inherited variable that the template may use besides HOME and PATH. */
static char *expand(const PlacedVariant *placed, const char *template, const char *own_name)
{
    g_autoptr(json_t) variables = spec_symbolic_variables(placed->attempt->spec);
    const char *inherited[] = { "HOME", "PATH", own_name, NULL };
    g_auto(GStrv) base = launcher_base_environment(placed->launcher);
    for (const char **name = inherited; *name; name++)
        json_set_text(variables, *name, g_environ_getenv(base, *name) ? g_environ_getenv(base, *name) : "");
    if (placed->cache_entry)
        json_set_text(variables, "MATRIX_SOURCE", variant_start_dir(placed));
    json_set_text(variables, "MATRIX_VARIANT", placed->variant->name);
    json_object_update_new(variables, folder_variables(placed));
    json_object_update(variables, placed->attempt->spec->vars);
    char *text = template_expand(template, variables, NULL);
    return text ? text : g_strdup(template);
}

char *variant_expand(const PlacedVariant *placed, const char *template)
{
    return expand(placed, template, NULL);
}

char *variant_expand_path(const PlacedVariant *placed, const char *template)
{
    g_autofree char *path = variant_expand(placed, template);
    return g_canonicalize_filename(path, variant_start_dir(placed));
}

json_t *variant_own_env(const PlacedVariant *placed)
{
    json_t *env = json_object(), *template;
    const char *name;
    json_object_foreach(placed->variant->env, name, template) {
        g_autofree char *value = expand(placed, json_string_value(template), name);
        json_set_text(env, name, value);
    }
    return env;
}

static json_t *job_variables(const PlacedVariant *placed)
{
    json_t *variables = json_copy(placed->attempt->spec->vars);
    json_set_text(variables, "MATRIX_VARIANT", placed->variant->name);
    json_object_set_new(variables, "MATRIX_SEED", json_sprintf("%u", placed->attempt->seed));
    return variables;
}

json_t *variant_build_variables(const PlacedVariant *placed)
{
    g_autoptr(json_t) all = job_variables(placed);
    json_t *named = json_object(), *value;
    const char *name;
    json_object_foreach(all, name, value)
        if (placed->variant->recipe && template_command_names(placed->variant->recipe, name))
            json_object_set(named, name, value);
    return named;
}

/* `apptainer --nv` puts the driver in a folder that only this variable names, and a spec may set it. */
static GStrv keep_driver_folder(const PlacedVariant *placed, GStrv env)
{
    static const char name[] = "LD_LIBRARY_PATH", folder[] = "/.singularity.d/libs";
    const char *given = placed->launcher ? g_environ_getenv(placed->launcher->seen, name) : NULL;
    const char *own = g_environ_getenv(env, name);
    if (!given || !strstr(given, folder) || !own || strstr(own, folder))
        return env;
    g_autofree char *both = g_strconcat(own, *own ? ":" : "", folder, NULL);
    return g_environ_setenv(env, name, both, true);
}

/* Takes `variables`. */
static GStrv environment(const PlacedVariant *placed, json_t *variables)
{
    json_object_update_new(variables, folder_variables(placed));
    json_object_update_new(variables, variant_own_env(placed));
    GStrv env = launcher_base_environment(placed->launcher);
    /* Each build has a folder of its own, which ccache must leave out of its keys. It must also read each
     * header, where it could trust its inode, for the footprint to have it. */
    if (placed->cache_entry) {
        env = g_environ_setenv(env, "CCACHE_BASEDIR", placed->cache_entry, true);
        env = g_environ_setenv(env, "CCACHE_NOHASHDIR", "1", true);
        env = g_environ_setenv(env, "CCACHE_NOINODECACHE", "1", true);
    }
    const char *name;
    json_t *value;
    json_object_foreach(variables, name, value)
        env = g_environ_setenv(env, name, json_string_value(value), true);
    if (cache_entry_needs_quotes(placed)) {
        g_autofree char *include = g_build_filename(placed->cache_entry, "include", NULL);
        g_autofree char *search = g_strjoin(":", include, g_environ_getenv(env, "CPATH"), NULL);
        env = g_environ_setenv(env, "CPATH", search, true);
    }
    json_decref(variables);
    return redirect_environment(placed, keep_driver_folder(placed, env));
}

GStrv variant_build_environment(const PlacedVariant *placed)
{
    return environment(placed, variant_build_variables(placed));
}

/* These find compiled code by a name, or by a key that leaves out headers, so variants that shared a folder
 * could run each other's. So could two jobs, which is why the folders last for only one. */
static const char *const jit_caches[] = { "TORCH_EXTENSIONS_DIR", "TORCHINDUCTOR_CACHE_DIR",
                                          "TRITON_CACHE_DIR",     "CUPY_CACHE_DIR",
                                          "NUMBA_CACHE_DIR",      "JAX_COMPILATION_CACHE_DIR",
                                          "WARP_CACHE_PATH",      NULL };

char *variant_jit_caches(const PlacedVariant *placed)
{
    return g_strdup_printf("%s/jit-%02u", placed->attempt->scratch_dir, placed->position);
}

static GStrv move_cache(GStrv env, const PlacedVariant *placed, const char *name, const char *folder)
{
    if (json_object_get(placed->variant->env, name) || json_object_get(placed->attempt->spec->vars, name))
        return env;
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_environ_setenv(env, name, path, true);
}

/* The driver's cache, which NVRTC uses too, is keyed by content, so other processes may share it. */
GStrv environ_move_jit_caches(GStrv env, const PlacedVariant *placed, const char *folder)
{
    for (const char *const *name = jit_caches; *name; name++)
        env = move_cache(env, placed, *name, folder);
    return move_cache(env, placed, "CUDA_CACHE_PATH", folder);
}

/* What the workload gets unless the spec says otherwise. */
static json_t *default_variables(const PlacedVariant *placed)
{
    json_t *variables = json_object();
    g_autofree char *caches = variant_jit_caches(placed);
    for (const char *const *name = jit_caches; *name; name++)
        set_path(variables, *name, caches, *name);
    /* Otherwise Triton would tune anew in each round, and JAX would take most of the GPU's memory. */
    g_auto(GStrv) base = launcher_base_environment(placed->launcher);
    if (!g_environ_getenv(base, "TRITON_CACHE_AUTOTUNING"))
        json_set_text(variables, "TRITON_CACHE_AUTOTUNING", "1");
    if (!g_environ_getenv(base, "XLA_PYTHON_CLIENT_PREALLOCATE"))
        json_set_text(variables, "XLA_PYTHON_CLIENT_PREALLOCATE", "false");
    if (!placed->variant->on_gpu)
        json_set_text(variables, gpu_vendor_of(placed->attempt->gpus)->visible_variable, "");
    return variables;
}

GStrv variant_environment(const PlacedVariant *placed)
{
    json_t *variables = default_variables(placed);
    json_object_update_new(variables, job_variables(placed));
    json_set_text(variables, "MATRIX_EXCHANGE", placed->attempt->exchange_dir);
    if (placed->attempt->spec->diff) {
        g_autofree char *diff = edits_dir(placed->attempt);
        json_set_text(variables, "MATRIX_DIFF", diff);
    }
    return environment(placed, variables);
}

bool variable_matches(const char *name, const char *const *globs)
{
    for (; *globs; globs++)
        if (text_matches(*globs, name))
            return true;
    return false;
}

static void add_matching(json_t *variables, char **env, const char *const *globs)
{
    for (; *env; env++) {
        g_auto(GStrv) parts = g_strsplit(*env, "=", 2);
        if (parts[0] && parts[1] && variable_matches(parts[0], globs) &&
            !g_strv_contains(jit_caches, parts[0]))
            json_set_text(variables, parts[0], parts[1]);
    }
}

json_t *variant_describe_env(const PlacedVariant *placed)
{
    static const char *const relevant[] = {
        "CC",         "CXX",    "*FLAGS",  "LD_LIBRARY_PATH", "*_NUM_THREADS", "OMP_*",    "CUDA_*",
        "OPENBLAS_*", "CUPY_*", "NUMBA_*", "TORCH*",          "PYTORCH_*",     "TRITON_*", "XLA_*",
        "JAX_*",      "NCCL_*", "CUBLAS*", "CUDNN_*",         "CCCL_*",        NULL
    };
    json_t *variables = json_object(), *value;
    g_auto(GStrv) base = launcher_base_environment(placed->launcher);
    add_matching(variables, base, relevant);
    json_object_update_new(variables, variant_own_env(placed));
    g_auto(GStrv) changes = launcher_changes(placed->launcher);
    if (placed->launcher && !placed->launcher->has_own_environment)
        add_matching(variables, changes, relevant);
    const char *name;
    json_object_foreach(variables, name, value)
        json_set_text(variables, name, secrets_publish(NULL, name, json_string_value(value)));
    return variables;
}
