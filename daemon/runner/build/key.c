#include "daemon/runner/build/key.h"

#include <sys/stat.h>

#include "daemon/runner/job/provenance.h"
#include "daemon/runner/job/redirect.h"
#include "daemon/runner/process/child.h"
#include "daemon/runner/workloads/assets.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

/* A tool's file, size and age notice an upgrade that keeps the version string, without running the tool. */
static void stamp(json_t *stamps, const char *program, char **env)
{
    struct stat status;
    g_autofree char *path = child_find(program, env);
    if (path && *path == '/' && stat(path, &status) == 0 && S_ISREG(status.st_mode))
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
        stamp(stamps, tools[i], env);
    /* A variable that the command names may name a tool, as in `$compiler` or `$base_python`. */
    g_autoptr(json_t) variables = variant_build_variables(placed);
    const char *name;
    json_object_foreach(variables, name, value)
        stamp(stamps, json_string_value(value), env);
    g_autoptr(json_t) own = variant_own_env(placed);
    json_object_foreach(own, name, value)
        stamp(stamps, json_string_value(value), env);
    g_auto(GStrv) words = provenance_command_words(placed->variant->recipe);
    for (char **word = words; *word; word++)
        stamp(stamps, *word, env);
    if (placed->variant->python) {
        g_autofree char *interpreter = variant_expand(placed, placed->variant->python);
        json_set_text(stamps, "interpreter", interpreter);
        stamp(stamps, interpreter, env);
    }
    return stamps;
}

/* All inherited variables but those that say how to reach the network, where to put scratch files, or which
 * job this is. */
static json_t *inherited_variables(void)
{
    static const char *const incidental[] = { "*_PROXY",
                                              "*_proxy",
                                              "SSL_CERT_*",
                                              "*_CA_BUNDLE",
                                              "GIT_SSL_*",
                                              "TMPDIR",
                                              "XDG_*",
                                              "*SAN_OPTIONS",
                                              "CUDA_VISIBLE_DEVICES",
                                              "CUDA_DEVICE_ORDER",
                                              JOB_TAG_VARIABLE,
                                              "SLURM*",
                                              "SRUN_*",
                                              "SBATCH_*",
                                              "HOSTNAME",
                                              "ENVIRONMENT",
                                              "PWD",
                                              "OLDPWD",
                                              "SHLVL",
                                              "_",
                                              "*_VISIBLE_DEVICES",
                                              "GPU_DEVICE_ORDINAL",
                                              "ZE_AFFINITY_MASK" };
    json_t *variables = json_object();
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++) {
        bool matters = true;
        for (size_t i = 0; i < G_N_ELEMENTS(incidental); i++)
            matters = matters && !text_matches(incidental[i], *name);
        if (matters)
            json_set_text(variables, *name, g_getenv(*name));
    }
    return variables;
}

char *build_key(const PlacedVariant *placed, json_t *files, json_t *toolchain)
{
    const Variant *variant = placed->variant;
    json_t *trees = json_array();
    for (guint i = 0; i < placed->pin->trees->len; i++) {
        const PinnedTree *tree = placed->pin->trees->pdata[i];
        json_array_append_new(trees, json_pack("[ss]", tree->path, tree->commit));
    }
    json_t *executable = json_array(), *hash;
    const char *name;
    json_object_foreach(files, name, hash) {
        g_autofree char *path = g_build_filename(placed->attempt->files_dir, name, NULL);
        json_array_append_new(executable, json_boolean(access(path, X_OK) == 0));
    }
    /* Nothing says whether a tree in place has changed, so each attempt at a job builds it anew. */
    g_autoptr(json_t) inputs = json_pack(
        "{so ss ss? sO so ss ss so}", "trees", trees, "prefix", placed->pin->prefix, "in_place",
        variant->in_place ? placed->attempt->journal_path : NULL, "files", files, "executable", executable,
        "header", assets_header(), "redirect", redirect_python_source(), "env", variant_own_env(placed));
    json_object_set_new(inputs, "has_targets", json_boolean(variant->workload.list));
    if (variant->recipe) {
        g_autofree char *cpu = provenance_cpu_model();
        json_object_update_new(inputs, json_pack("{ss so so sO so so ss?}", "build", variant->recipe,
                                                 "variables", variant_build_variables(placed), "inherited",
                                                 inherited_variables(), "toolchain", toolchain, "tools",
                                                 tool_stamps(placed), "cpu", json_text(cpu), "gpu",
                                                 placed->attempt->gpus ? placed->attempt->gpus->model
                                                                       : placed->attempt->job->cuda_arch));
    }
    return provenance_private_digest(placed->attempt, inputs);
}

char *build_key_of_workload(const PlacedVariant *placed)
{
    const Spec *spec = placed->attempt->spec;
    const Workload *workload = &placed->variant->workload;
    g_autofree char *sent =
        workload->sent ? g_build_filename(placed->attempt->files_dir, workload->sent, NULL) : NULL;
    g_autofree char *hash = sent ? fs_hash(sent, NULL) : NULL;
    g_autoptr(json_t) inputs =
        json_pack("[s s s? s? s? s? O? o]", spec->name, placed->variant->name, spec->check, workload->text,
                  hash, placed->variant->python, spec->vars, inherited_variables());
    return provenance_private_digest(placed->attempt, inputs);
}
