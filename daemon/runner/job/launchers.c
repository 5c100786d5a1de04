#include "daemon/runner/job/launchers.h"

#include "daemon/gpu/vendors.h"
#include "daemon/runner/job/binds.h"
#include "daemon/runner/job/environment.h"
#include "daemon/runner/job/files.h"
#include "daemon/runner/job/hashed.h"
#include "daemon/runner/job/provenance.h"
#include "daemon/runner/process/launched.h"
#include "schema/secrets/secrets.h"
#include "schema/spec/launcher.h"
#include "schema/spec/template.h"
#include "schema/util/fs.h"

static GStrv expand_words(const PlacedVariant *placed)
{
    GStrv words = g_strdupv(placed->variant->launcher);
    for (char **word = words; *word; word++) {
        g_autoptr(GString) template = g_string_new(*word);
        g_string_replace(template, "${MATRIX_FILES}", placed->attempt->files_dir, 0);
        g_free(*word);
        *word = variant_expand(placed, template->str);
    }
    return words;
}

/* Those of the variant's `env` that can be a launcher's own settings: a search path is the container's. */
static GStrv list_settings(const PlacedVariant *placed)
{
    g_autoptr(json_t) own = variant_own_env(placed);
    GStrv settings = g_new0(char *, 1);
    const char *name;
    json_t *value;
    json_object_foreach(own, name, value) {
        const char *template = json_string_value(json_object_get(placed->variant->env, name));
        bool is_apptainers =
            variable_matches(name, (const char *const[]){ "APPTAINER*", "SINGULARITY*", NULL });
        bool is_search_path =
            variable_matches(name, (const char *const[]){ "PATH", "PYTHONPATH", "LD_*", NULL }) ||
            template_command_names(template, name);
        if ((is_apptainers || !is_search_path) && !strstr(json_string_value(value), "${MATRIX_"))
            settings = g_environ_setenv(settings, name, json_string_value(value), true);
    }
    return settings;
}

/* A script may choose its image or its CPUs by these, so it must find them the same at each start. */
static GStrv list_variables(const PlacedVariant *placed)
{
    GStrv variables = g_environ_setenv(NULL, "MATRIX_VARIANT", placed->variant->name, true);
    const char *name;
    json_t *value;
    json_object_foreach(placed->attempt->spec->vars, name, value)
        if (!json_object_get(placed->variant->env, name))
            variables = g_environ_setenv(variables, name, json_string_value(value), true);
    return variables;
}

/* A script that travels with the job is the job's copy. */
static bool find_program(const PlacedVariant *placed, Launcher *launcher, GError **error)
{
    const char *name = launcher->argv[0];
    g_autofree char *path = NULL;
    if (strchr(name, '/')) {
        g_autofree char *sent = g_canonicalize_filename(name, placed->attempt->files_dir);
        g_autofree char *beside_spec = g_canonicalize_filename(name, launcher->dir);
        path = child_find(access(sent, F_OK) == 0 ? sent : beside_spec, environ);
    } else {
        path = child_find(name, environ);
    }
    if (!path)
        return fail(error, ERROR_FAILED, "there is no program %s%s on %s", name,
                    strchr(name, '/') ? "" : " in the daemon's PATH", g_get_host_name());
    set_text(&launcher->argv[0], path);
    return true;
}

static Launcher *start(const PlacedVariant *placed, GError **error)
{
    const Attempt *attempt = placed->attempt;
    const char *beside_spec = attempt->spec->directory;
    const char *reserved[] = { gpu_vendor_of(attempt->gpus)->visible_variable, "CUDA_DEVICE_ORDER", NULL };
    g_autoptr(Launcher) launcher = g_new(Launcher, 1);
    *launcher = (Launcher){
        .argv = expand_words(placed),
        .dir = g_strdup(beside_spec && access(beside_spec, X_OK) == 0 ? beside_spec : attempt->dir),
        .socket_dir = g_strdup(attempt->dir),
        .settings = binds_add(placed, list_settings(placed)),
        .variables = list_variables(placed),
        .reserved = g_strdupv((char **)reserved),
    };
    return find_program(placed, launcher, error) && launched_probe(launcher, error)
               ? g_steal_pointer(&launcher)
               : NULL;
}

static const char *told(const Launcher *launcher, const char *apptainers, const char *singularitys)
{
    const char *value = g_environ_getenv(launcher->seen, apptainers);
    return value ? value : g_environ_getenv(launcher->seen, singularitys);
}

/* Apptainer says which image it runs. Where it has unpacked one, it gives the copy's path, and only the name
 * of the original. NULL if the image is not known. */
static char *find_image(const Launcher *launcher)
{
    const char *path = told(launcher, "APPTAINER_CONTAINER", "SINGULARITY_CONTAINER");
    const char *name = told(launcher, "APPTAINER_NAME", "SINGULARITY_NAME");
    if (!path)
        return g_strdup(view_root(launcher->view));
    if (access(path, F_OK) == 0)
        return g_strdup(path);
    for (char **word = launcher->argv; *word; word++)
        if (streq(basename(*word), name))
            return g_canonicalize_filename(*word, launcher->dir);
    return NULL;
}

static void add_overlays(GPtrArray *paths, const Launcher *launcher, const char *list)
{
    g_auto(GStrv) overlays = g_strsplit(list ? list : "", ",", -1);
    for (char **overlay = overlays; *overlay; overlay++) {
        g_autofree char *name = g_strndup(*overlay, strcspn(*overlay, ":"));
        g_autofree char *path = g_canonicalize_filename(name, launcher->dir);
        if (*name && access(path, F_OK) == 0)
            texts_add(paths, path);
    }
}

/* The image, and what Apptainer lays over it. */
static GPtrArray *list_layers(const Launcher *launcher, const char *image)
{
    GPtrArray *paths = texts_new();
    texts_add(paths, image);
    g_auto(GStrv) env = launcher_bare_environment(launcher);
    add_overlays(paths, launcher, g_environ_getenv(env, "APPTAINER_OVERLAY"));
    for (char **word = launcher->argv; *word; word++) {
        if (streq(*word, "--overlay") || streq(*word, "-o"))
            add_overlays(paths, launcher, word[1]);
        else if (g_str_has_prefix(*word, "--overlay="))
            add_overlays(paths, launcher, strchr(*word, '=') + 1);
    }
    return paths;
}

static bool hash_image(Attempt *attempt, PlacedVariant *placed, const char *image, GError **error)
{
    g_autoptr(GPtrArray) paths = list_layers(placed->launcher, image);
    g_autoptr(GPtrArray) digests = texts_new();
    placed->layers = g_ptr_array_new_with_free_func((GDestroyNotify)hashed_free);
    EACH(const char, path, paths) {
        Hashed *layer = hashed_take(attempt, path, LINKS_KEPT, error);
        if (!layer)
            return false;
        g_ptr_array_add(placed->layers, layer);
        texts_add(digests, layer->sha256);
    }
    g_autofree char *all = texts_join(digests, " ");
    placed->image_sha256 =
        digests->len == 1 ? g_strdup(all) : g_compute_checksum_for_string(G_CHECKSUM_SHA256, all, -1);
    return true;
}

static void record(const PlacedVariant *placed, const char *image)
{
    const Launcher *launcher = placed->launcher;
    g_autofree char *line = spec_describe_launcher(placed->variant);
    g_autofree char *masked = secrets_mask(NULL, line);
    /* Facts are merged into those that are stored, and null removes one. */
    attempt_record_environment(placed->attempt, placed, json_pack("{sn}", "variables"));
    json_t *facts =
        json_pack("{so so}", "launcher", json_text(masked), "variables", variant_describe_env(placed));
    if (image)
        json_object_update_new(
            facts, json_pack("{so ss}", "image", json_text(image), "image_sha256", placed->image_sha256));
    if (launcher->system)
        json_set_text(facts, "image_os", launcher->system);
    attempt_record_environment(placed->attempt, placed, facts);
}

static bool open_launcher(Attempt *attempt, PlacedVariant *placed, GError **error)
{
    placed->launcher = start(placed, error);
    if (!placed->launcher)
        return false;
    bool is_container = launcher_is_container(placed->launcher);
    g_autofree char *image = is_container ? find_image(placed->launcher) : NULL;
    if (image && !hash_image(attempt, placed, image, error))
        return false;
    if (is_container && !image)
        attempt_note(
            attempt,
            "The launcher of %s runs a container whose image is not known, so no digest is recorded, "
            "and its builds are never reused.",
            placed->variant->name);
    record(placed, image);
    return true;
}

bool launchers_open(Attempt *attempt, PlacedVariant *placed, GError **error)
{
    if (!placed->variant->launcher || placed->launcher)
        return true;
    attempt_progress(attempt, "trying the launcher of %s", placed->variant->name);
    if (open_launcher(attempt, placed, error))
        return true;
    g_prefix_error(error, "the launcher of variant \"%s\" cannot be used: ", placed->variant->name);
    return false;
}

bool launchers_confirm(Attempt *attempt, const PlacedVariant *placed, GError **error)
{
    if (!placed->layers)
        return true;
    EACH(const Hashed, layer, placed->layers) {
        if (!hashed_confirm(attempt, layer, error)) {
            g_prefix_error(error, "the image of variant \"%s\": ", placed->variant->name);
            return false;
        }
    }
    return true;
}

/* Another release of a program is not taken to compile otherwise. An argument may be a log, or an image,
 * which starts as a script does. */
static bool is_script(const char *path, bool is_program)
{
    enum { LARGEST_BYTES = 1 << 20 };
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || file_is_machine_code(path))
        return false;
    if (is_program || g_regex_match_simple("\\.(sh|bash|py)$", path, G_REGEX_RAW, 0))
        return true;
    g_autofree char *text = fs_size(path) <= LARGEST_BYTES ? fs_read_trimmed(path) : NULL;
    return text && g_str_has_prefix(text, "#!");
}

/* Any word may be one, as behind `bash` or `taskset`. */
static json_t *hash_scripts(const Launcher *launcher)
{
    json_t *hashes = json_array();
    for (char **word = launcher->argv; *word; word++) {
        g_autofree char *path = g_canonicalize_filename(*word, launcher->dir);
        g_autofree char *hash = is_script(path, word == launcher->argv) ? fs_hash(path, NULL) : NULL;
        if (hash)
            json_array_append_new(hashes, json_string(hash));
    }
    return hashes;
}

char *launchers_digest(const PlacedVariant *placed)
{
    /* These name this job's folders, or follow from the rest. */
    static const char *const incidental[] = { "APPTAINER_*", "SINGULARITY_*", "MATRIX_*", "USER_PATH", "PWD",
                                              "OLDPWD",      "SHLVL",         "_",        "SLURM*",    NULL };
    const Launcher *launcher = placed->launcher;
    if (!launcher)
        return NULL;
    g_auto(GStrv) changes = launcher_changes(launcher);
    g_autoptr(json_t) variables = json_object();
    for (char **entry = changes; *entry; entry++) {
        g_autofree char *name = g_strndup(*entry, strcspn(*entry, "="));
        if (!variable_matches(name, incidental))
            json_set_text(variables, name, *entry + strlen(name) + 1);
    }
    bool is_unknown = launcher_is_container(launcher) && !placed->image_sha256;
    g_autofree char *line = spec_describe_launcher(placed->variant);
    g_autoptr(json_t) inputs =
        json_pack("[o o o O]", json_text(line), hash_scripts(launcher),
                  json_text(is_unknown ? placed->attempt->journal_path : placed->image_sha256), variables);
    return provenance_digest(inputs);
}
