/* A key is the digest of a JSON value, so that nothing may change in that value lightly: a cache outlives an
 * upgrade, and a new key builds everything again. */
#include "daemon/runner/build/key.h"

#include "daemon/runner/build/installer.h"
#include "daemon/runner/job/launchers.h"
#include "daemon/runner/job/provenance.h"
#include "daemon/runner/job/redirect.h"
#include "daemon/runner/process/launched.h"
#include "daemon/runner/workloads/assets.h"
#include "daemon/runner/workloads/kind.h"
#include "schema/util/fs.h"

/* The line of `program --version` that contains `marker`. `program` may have words after it, as CC may. */
static void add_version(json_t *facts, const char *key, const PlacedVariant *placed, const char *program,
                        const char *marker)
{
    g_auto(GStrv) words = g_strsplit(program, " ", 3);
    if (!words[0] || json_object_get(facts, key))
        return;
    g_auto(GStrv) env = variant_build_environment(placed);
    g_autofree char *output = words[1] ? launched_ask(placed->launcher, env, words[0], words[1], "--version")
                                       : launched_ask(placed->launcher, env, words[0], "--version");
    g_auto(GStrv) lines = g_strsplit(output ? output : "", "\n", -1);
    for (char **line = lines; *line && !json_object_get(facts, key); line++)
        if (strstr(*line, marker))
            json_set_text(facts, key, *line);
}

static const char *tool(char **env, const char *variable, const char *usual)
{
    return g_environ_getenv(env, variable) ? g_environ_getenv(env, variable) : usual;
}

/* Any of them may name a program. */
static GStrv command_words(const char *command)
{
    return g_regex_split_simple("[\\s;&|()<>=\"'`]+", command, 0, 0);
}

json_t *build_toolchain(const PlacedVariant *placed)
{
    const Variant *variant = placed->variant;
    g_auto(GStrv) env = variant_build_environment(placed);
    json_t *facts = json_object();
    if (!variant->recipe)
        return facts;
    g_auto(GStrv) words = command_words(variant->recipe);
    for (char **word = words; *word; word++)
        if (g_regex_match_simple("(^|/)(gcc|g\\+\\+|clang(\\+\\+)?|icp?x|nvc(\\+\\+)?)(-[0-9.]+)?$", *word, 0,
                                 0))
            add_version(facts, "compiler", placed, *word, "");
    add_version(facts, "compiler", placed, tool(env, "CC", "cc"), "");
    add_version(facts, "cxx_compiler", placed, tool(env, "CXX", "c++"), "");
    add_version(facts, "cuda_compiler", placed, tool(env, "CUDACXX", "nvcc"), "release");
    /* Asking costs a start of Python, often behind a slow shim. */
    const WorkloadKind *kind = workload_kind(placed);
    if ((kind && kind->uses_python) || strstr(variant->recipe, "python") || strstr(variant->recipe, "pip"))
        add_version(facts, "build_python", placed, "python3", "");
    return facts;
}

/* A tool's file, size and age notice an upgrade that keeps the version string, without running the tool. */
static void stamp(json_t *stamps, const PlacedVariant *placed, const char *program, char **env)
{
    struct stat status;
    g_autofree char *path = child_find(program, env);
    if (path && *path == '/' && view_shares(launcher_view(placed->launcher), path) &&
        stat(path, &status) == 0 && S_ISREG(status.st_mode))
        json_object_set_new(
            stamps, program,
            json_pack("[o I I]", json_text(path), (json_int_t)status.st_size, (json_int_t)status.st_mtime));
}

static json_t *tool_stamps(const PlacedVariant *placed)
{
    static const char *const tools[] = { "cc", "c++", "gcc",  "g++",   "clang", "clang++", "gfortran",
                                         "ld", "as",  "nvcc", "hipcc", "rustc", "cmake",   "python3" };
    g_auto(GStrv) env = variant_build_environment(placed);
    json_t *stamps = json_object(), *value;
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++)
        stamp(stamps, placed, tools[i], env);
    /* A variable that the command names may name a tool, as in `$compiler` or `$base_python`. */
    g_autoptr(json_t) variables = variant_build_variables(placed);
    const char *name;
    json_object_foreach(variables, name, value)
        stamp(stamps, placed, json_string_value(value), env);
    g_autoptr(json_t) own = variant_own_env(placed);
    json_object_foreach(own, name, value)
        stamp(stamps, placed, json_string_value(value), env);
    g_auto(GStrv) words = command_words(placed->variant->recipe);
    for (char **word = words; *word; word++)
        stamp(stamps, placed, *word, env);
    if (placed->variant->python) {
        g_autofree char *interpreter = variant_expand(placed, placed->variant->python);
        json_set_text(stamps, "interpreter", interpreter);
        stamp(stamps, placed, interpreter, env);
    }
    return stamps;
}

/* All but those that say how to reach the network, where to put scratch files, or which job this is. */
static json_t *inherited_variables(void)
{
    // clang-format off
    static const char *const incidental[] = {
        "*_PROXY", "*_proxy", "SSL_CERT_*", "*_CA_BUNDLE", "GIT_SSL_*",
        "TMPDIR", "XDG_*", "*SAN_OPTIONS", "PWD", "OLDPWD", "SHLVL", "_",
        JOB_TAG_VARIABLE, "SLURM*", "SRUN_*", "SBATCH_*", "HOSTNAME", "ENVIRONMENT",
        "*_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK", NULL
    };
    // clang-format on
    json_t *variables = json_object();
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (!variable_matches(*name, incidental))
            json_set_text(variables, *name, g_getenv(*name));
    return variables;
}

/* Inputs may hold secrets, so they are salted with a random value that stays in the cache. */
static char *private_digest(const Attempt *attempt, json_t *value)
{
    g_autofree char *path = g_build_filename(attempt->cache_dir, "salt", NULL);
    g_autofree char *drawn = g_uuid_string_random();
    /* A link is made whole or not at all, on NFS too. */
    bool is_first = symlink(drawn, path) == 0;
    g_autofree char *kept = is_first ? NULL : g_file_read_link(path, NULL);
    g_autoptr(json_t) salted = json_pack("[s O]", kept ? kept : drawn, value);
    return provenance_digest(salted);
}

static json_t *sources_of(const PlacedVariant *placed, json_t *files)
{
    json_t *trees = json_array();
    EACH(const PinnedTree, tree, placed->pin->trees)
        json_array_append_new(trees, json_pack("[ss]", tree->path, tree->commit));
    json_t *executable = json_array(), *hash;
    const char *name;
    json_object_foreach(files, name, hash) {
        g_autofree char *path = g_build_filename(placed->attempt->files_dir, name, NULL);
        json_array_append_new(executable, json_boolean(access(path, X_OK) == 0));
    }
    return json_pack("{so sO so}", "trees", trees, "files", files, "executable", executable);
}

char *build_key(const PlacedVariant *placed, json_t *files, json_t *toolchain)
{
    const Attempt *attempt = placed->attempt;
    const Variant *variant = placed->variant;
    g_autoptr(json_t) inputs = json_pack("{sb}", "has_checkout", placed->pin->trees->len > 0);
    json_set_text(inputs, "prefix", placed->pin->prefix);
    /* Nothing says whether a tree in place has changed, so each attempt at a job builds it anew. */
    json_set_text(inputs, "in_place", variant->in_place ? attempt->journal_path : NULL);
    json_set_text(inputs, "header", assets_header());
    json_set_text(inputs, "redirect", redirect_python_source());
    json_object_set_new(inputs, "env", variant_own_env(placed));
    json_object_set_new(inputs, "has_targets", json_boolean(variant_has_targets(placed)));
    if (variant->recipe) {
        g_autofree char *cpu = provenance_cpu_model();
        json_set_text(inputs, "build", variant->recipe);
        json_object_set_new(inputs, "installer", installer_sources());
        json_object_set_new(inputs, "variables", variant_build_variables(placed));
        json_object_set_new(inputs, "inherited", inherited_variables());
        json_object_set(inputs, "toolchain", toolchain);
        json_object_set_new(inputs, "tools", tool_stamps(placed));
        json_set_text(inputs, "cpu", cpu);
        json_set_text(inputs, "gpu", attempt->gpus ? attempt->gpus->model : attempt->job->cuda_arch);
    }
    g_autofree char *launcher = variant->recipe ? launchers_digest(placed) : NULL;
    if (launcher)
        json_set_text(inputs, "launcher", launcher);
    g_autofree char *family = private_digest(attempt, inputs);
    json_object_set_new(inputs, "sources", sources_of(placed, files));
    char *key = private_digest(attempt, inputs);
    memcpy(key, family, KEY_FAMILY_LENGTH);
    return key;
}

char *build_key_of_workload(const PlacedVariant *placed)
{
    const Spec *spec = placed->attempt->spec;
    const Workload *workload = &placed->variant->workload;
    g_autofree char *sent =
        workload->sent ? g_build_filename(placed->attempt->files_dir, workload->sent, NULL) : NULL;
    g_autofree char *hash = sent ? fs_hash(sent, NULL) : NULL;
    g_autoptr(json_t) inputs = json_pack("[s s s? s? s? s? O? o s*]", spec->name, placed->variant->name,
                                         spec->check, workload->text, hash, placed->variant->python,
                                         spec->vars, inherited_variables(), placed->attempt->data_sha256);
    g_autofree char *launcher = launchers_digest(placed);
    if (launcher)
        json_array_append_new(inputs, json_string(launcher));
    return private_digest(placed->attempt, inputs);
}
