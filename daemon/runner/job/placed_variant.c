#include "daemon/runner/job/placed_variant.h"

#include "daemon/runner/fence/footprint.h"
#include "daemon/runner/fence/redirect.h"
#include "daemon/runner/job/attempt.h"
#include "schema/spec/template.h"

Side *side_new(const Run *run, guint position, GError **error)
{
    const Variant *variant = run->spec->variants->pdata[position];
    g_autoptr(Pin) pin = pin_load(run->submission, variant, error);
    if (!pin)
        return NULL;
    int footprint_fd = footprint_open(error);
    if (footprint_fd < 0)
        return NULL;
    Side *side = g_new(Side, 1);
    *side = (Side){ .run = run,
                    .variant = variant,
                    .position = position,
                    .pin = g_steal_pointer(&pin),
                    .footprint_fd = footprint_fd,
                    .slot_fd = -1,
                    .own_fd = -1,
                    .mapped_files = json_object(),
                    .originals = json_object(),
                    .unmeasured = json_object(),
                    .tracing = json_object(),
                    .coverable = json_object(),
                    .covered = json_object() };
    return side;
}

void side_free(Side *side)
{
    if (!side)
        return;
    close(side->footprint_fd);
    pin_free(side->pin);
    json_decref(side->coverable);
    json_decref(side->covered);
    json_decref(side->mapped_files);
    json_decref(side->originals);
    json_decref(side->unmeasured);
    json_decref(side->tracing);
    side_unplace(side);
    g_free(side->interpreter);
    g_free(side->device);
    g_free(side);
}

static void clear_folders(Side *side)
{
    g_clear_pointer(&side->work_dir, g_free);
    g_clear_pointer(&side->checkout_dir, g_free);
    g_clear_pointer(&side->source_dir, g_free);
    g_clear_pointer(&side->files_dir, g_free);
    g_clear_pointer(&side->cache_dir, g_free);
}

void side_unplace(Side *side)
{
    if (side->slot_fd >= 0)
        close(fd_steal(&side->slot_fd));
    if (side->own_fd >= 0)
        close(fd_steal(&side->own_fd));
    g_clear_pointer(&side->slot, g_free);
    clear_folders(side);
}

void side_work_in(Side *side, const char *root)
{
    clear_folders(side);
    side->work_dir = g_strdup(root);
    side->files_dir = g_build_filename(root, "files", NULL);
    side->cache_dir = g_build_filename(root, "cache", NULL);
    if (side->variant->in_place) {
        side->source_dir = g_strdup(side->variant->path);
        side->checkout_dir = g_strdup(side->pin->origin ? side->pin->origin : side->source_dir);
    } else if (side->pin->trees->len) {
        side->checkout_dir = g_build_filename(root, "source", NULL);
        side->source_dir = g_build_filename(side->checkout_dir, side->pin->prefix, NULL);
    }
}

void side_place(Side *side, const char *slot)
{
    side->slot = g_strdup(slot);
    side_work_in(side, slot);
}

const char *side_start_dir(const Side *side)
{
    return side->source_dir ? side->source_dir : side->files_dir;
}

bool side_is_gated(const Side *side)
{
    const Spec *spec = side->run->spec;
    guint ungated = spec->reference == spec->baseline ? 1 : 2;
    if (spec->variants->len == ungated)
        return side->position == spec->baseline;
    return side->position != spec->baseline && side->position != spec->reference;
}

bool side_is_command(const Side *side)
{
    return side->variant->workload.kind == WORKLOAD_COMMAND;
}

bool side_has_context(const Side *side)
{
    return side->variant->on_gpu && !workload_is_program(&side->variant->workload);
}

static void set_path(json_t *variables, const char *name, const char *dir, const char *entry)
{
    g_autofree char *path = g_build_filename(dir, entry, NULL);
    json_set_text(variables, name, path);
}

/* An unquoted $MATRIX_CFLAGS cannot carry such a path, so CPATH carries it. */
static bool slot_needs_quotes(const Side *side)
{
    return side->slot && strpbrk(side->slot, " \t\n*?[");
}

/* The built-in variables whose values follow from the cache key, or do not affect a build. */
static json_t *folder_variables(const Side *side)
{
    json_t *variables = json_object();
    json_set_text(variables, "MATRIX_REVISION", side->pin->revision ? side->pin->revision : "");
    json_set_text(
        variables, "MATRIX_CUDA_ARCH",
        json_get_text_or(side->run->gpus, "arch", json_get_text_or(side->run->job, "cuda_arch", "")));
    if (!side->slot)
        return variables;
    if (side->source_dir)
        json_set_text(variables, "MATRIX_SOURCE", side->source_dir);
    json_set_text(variables, "MATRIX_FILES", side->files_dir);
    set_path(variables, "MATRIX_BUILD", side->slot, "build");
    set_path(variables, "MATRIX_INCLUDE", side->slot, "include");
    g_autofree char *flags = slot_needs_quotes(side)
                                 ? g_strdup("-falign-functions=64")
                                 : g_strdup_printf("-I%s/include -falign-functions=64", side->slot);
    json_set_text(variables, "MATRIX_CFLAGS", flags);
    json_set_text(variables, "MATRIX_CACHE", side->cache_dir);
    return variables;
}

/* `own_name` is an inherited variable that the template may use besides HOME and PATH. */
static char *expand(const Side *side, const char *template, const char *own_name)
{
    g_autoptr(json_t) variables = spec_symbolic_variables(side->run->spec);
    const char *inherited[] = { "HOME", "PATH", own_name, NULL };
    for (const char **name = inherited; *name; name++)
        json_set_text(variables, *name, g_getenv(*name) ? g_getenv(*name) : "");
    if (side->slot)
        json_set_text(variables, "MATRIX_SOURCE", side_start_dir(side));
    json_set_text(variables, "MATRIX_VARIANT", side->variant->name);
    json_object_update_new(variables, folder_variables(side));
    json_object_update(variables, side->run->spec->vars);
    char *text = template_expand(template, variables, NULL);
    return text ? text : g_strdup(template);
}

char *side_expand(const Side *side, const char *template)
{
    return expand(side, template, NULL);
}

char *side_expand_path(const Side *side, const char *template)
{
    g_autofree char *path = side_expand(side, template);
    return g_canonicalize_filename(path, side_start_dir(side));
}

json_t *side_own_env(const Side *side)
{
    json_t *env = json_object(), *template;
    const char *name;
    json_object_foreach(side->variant->env, name, template) {
        g_autofree char *value = expand(side, json_string_value(template), name);
        json_set_text(env, name, value);
    }
    return env;
}

static json_t *job_variables(const Side *side)
{
    json_t *variables = json_copy(side->run->spec->vars);
    json_set_text(variables, "MATRIX_VARIANT", side->variant->name);
    json_object_set_new(variables, "MATRIX_SEED", json_sprintf("%u", side->run->seed));
    return variables;
}

json_t *side_build_variables(const Side *side)
{
    g_autoptr(json_t) all = job_variables(side);
    json_t *named = json_object(), *value;
    const char *name;
    json_object_foreach(all, name, value)
        if (side->variant->recipe && template_command_names(side->variant->recipe, name))
            json_object_set(named, name, value);
    return named;
}

/* Each build has a folder of its own, which ccache must leave out of its keys. It must also read each header,
 * where it could trust its inode, for the footprint to have it. */
static GStrv set_up_ccache(const Side *side, GStrv env)
{
    if (!side->slot)
        return env;
    env = g_environ_setenv(env, "CCACHE_BASEDIR", side->slot, true);
    env = g_environ_setenv(env, "CCACHE_NOHASHDIR", "1", true);
    return g_environ_setenv(env, "CCACHE_NOINODECACHE", "1", true);
}

/* Takes `variables`. matrix-run's own environment is the one that the job inherits. */
static GStrv environment(const Side *side, json_t *variables)
{
    json_object_update_new(variables, folder_variables(side));
    json_object_update_new(variables, side_own_env(side));
    GStrv env = set_up_ccache(side, g_get_environ());
    const char *name;
    json_t *value;
    json_object_foreach(variables, name, value)
        env = g_environ_setenv(env, name, json_string_value(value), true);
    if (slot_needs_quotes(side)) {
        g_autofree char *include = g_build_filename(side->slot, "include", NULL);
        g_autofree char *search = g_strjoin(":", include, g_environ_getenv(env, "CPATH"), NULL);
        env = g_environ_setenv(env, "CPATH", search, true);
    }
    json_decref(variables);
    return redirect_environment(side, env);
}

GStrv side_build_environment(const Side *side)
{
    return environment(side, side_build_variables(side));
}

/* These find compiled code by a name, or by a key that leaves out headers, so sides that shared a folder
 * could run each other's. So could two jobs, which is why the folders last for only one. */
static const char *const jit_caches[] = { "TORCH_EXTENSIONS_DIR", "TORCHINDUCTOR_CACHE_DIR",
                                          "TRITON_CACHE_DIR",     "CUPY_CACHE_DIR",
                                          "NUMBA_CACHE_DIR",      "JAX_COMPILATION_CACHE_DIR",
                                          "WARP_CACHE_PATH",      NULL };

bool side_has_own_cache(const char *variable)
{
    return g_strv_contains(jit_caches, variable);
}

/* What the workload gets unless the spec says otherwise. */
static json_t *default_variables(const Side *side)
{
    json_t *variables = json_object();
    g_autofree char *caches = g_strdup_printf("%s/jit-%02u", side->run->scratch_dir, side->position);
    for (const char *const *name = jit_caches; *name; name++)
        set_path(variables, *name, caches, *name);
    /* Otherwise Triton would tune anew in each round, and JAX would take most of the GPU's memory. */
    if (!g_getenv("TRITON_CACHE_AUTOTUNING"))
        json_set_text(variables, "TRITON_CACHE_AUTOTUNING", "1");
    if (!g_getenv("XLA_PYTHON_CLIENT_PREALLOCATE"))
        json_set_text(variables, "XLA_PYTHON_CLIENT_PREALLOCATE", "false");
    if (!side->variant->on_gpu)
        json_set_text(variables, "CUDA_VISIBLE_DEVICES", "");
    return variables;
}

GStrv side_environment(const Side *side)
{
    json_t *variables = default_variables(side);
    json_object_update_new(variables, job_variables(side));
    json_set_text(variables, "MATRIX_EXCHANGE", side->run->exchange_dir);
    return environment(side, variables);
}
