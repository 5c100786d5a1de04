#include "client/agent/fingerprint.h"

#include <sys/stat.h>
#include <sys/utsname.h>

#include "client/lib/cli.h"
#include "schema/device.h"
#include "schema/secrets/withhold.h"
#include "schema/spec/template.h"
#include "schema/util/stamps.h"

static void add_tool(json_t *tools, const char *program)
{
    struct stat status;
    g_autofree char *path = g_find_program_in_path(program);
    if (path && stat(path, &status) == 0)
        json_object_set_new(
            tools, program,
            json_pack("[o I I]", json_text(path), (json_int_t)status.st_size, (json_int_t)status.st_mtime));
}

/* An interpreter that the build makes has no path yet, and follows from the commit. */
static void add_interpreter(json_t *interpreters, const Spec *spec, const Variant *variant,
                            const char *directory, char **env)
{
    static const char script[] =
        "import importlib.metadata as m, sys; "
        "print(sys.version, sorted(f'{d.metadata[\"Name\"]} {d.version}' for d in m.distributions()))";
    g_autofree char *python =
        template_expand(variant->python ? variant->python : "python3", spec->vars, NULL);
    if (!python || json_object_get(interpreters, python) ||
        (!variant->python && !workload_is_python(&variant->workload)))
        return;
    g_autofree char *packages = NULL;
    g_spawn_sync(strchr(python, '/') && directory ? directory : "/",
                 (char *[]){ python, "-c", (char *)script, NULL }, env,
                 G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL | G_SPAWN_CLOEXEC_PIPES, NULL, NULL,
                 &packages, NULL, NULL, NULL);
    json_set_text(interpreters, python, packages);
}

/* The members of a sweep mostly share these, and they can be large. */
static void add_input(json_t *facts, const char *path, Links links)
{
    json_t *inputs = json_ensure_object(facts, "inputs");
    if (json_object_get(inputs, path))
        return;
    g_autofree char *digest = stamps_digest(path, links);
    json_set_text(inputs, path, digest ? digest : "");
}

/* Any word of a launcher may name its image or a script. A folder that is no image may be large. */
static void add_launcher(json_t *facts, const Variant *variant, const char *directory)
{
    g_autoptr(json_t) variables = json_pack("{ss}", "HOME", g_get_home_dir());
    for (char **word = variant->launcher; word && *word; word++) {
        g_autofree char *name = template_expand(*word, variables, NULL);
        g_autofree char *path = g_canonicalize_filename(name ? name : *word, directory ? directory : "/");
        g_autofree char *shell = g_build_filename(path, "bin", "sh", NULL);
        struct stat status;
        bool is_image = !streq(path, "/") && lstat(shell, &status) == 0;
        if (is_image || g_file_test(path, G_FILE_TEST_IS_REGULAR))
            add_input(facts, path, LINKS_KEPT);
    }
}

static void add_job(json_t *facts, const Spec *spec, const GPtrArray *pins, const char *directory, char **env)
{
    EACH(const Variant, variant, spec->variants) {
        g_autofree char *unique = variant->in_place ? g_uuid_string_random() : NULL;
        const Pin *pin = list_find(pins, variant->name);
        if (!streq(variant->ref, SPEC_LAST))
            json_array_append_new(
                json_ensure_array(facts, "sources"),
                json_pack("[o? s?]",
                          pin && pin->trees->len ? records_to_json(pinned_tree_type(), pin->trees) : NULL,
                          unique));
        add_interpreter(json_ensure_object(facts, "interpreters"), spec, variant, directory, env);
        add_launcher(facts, variant, directory);
    }
    EACH(const char, path, spec->data)
        add_input(facts, path, LINKS_FOLLOWED);
}

char *fingerprint_take(Link *link, const Upload *upload, const Submission *submission, char **env,
                       GError **error)
{
    static const char *const tools[] = { "cc", "c++", "clang", "gfortran", "ld", "nvcc", "cmake", "python3" };
    g_autoptr(json_t) reply = link_ask(link, json_pack("{ss}", "op", "devices"), error);
    g_autoptr(DeviceList) list = device_list_from_json(reply, error);
    if (!list)
        return NULL;
    struct utsname system;
    uname(&system);
    /* It is stored, so it covers no secret. One changes only with a commit, or when the schedule is added
     * again. */
    g_autoptr(Submission) published = withhold_submission(cli_secrets(), submission);
    g_ptr_array_set_size(published->pins, 0);
    g_ptr_array_set_size(published->members, 0);
    published->run = 0;
    g_autoptr(json_t) facts = submission_to_json(published);
    json_object_update_new(facts, json_pack("{ss ss}", "kernel", system.release, "matrixd", MATRIX_VERSION));
    EACH(const ListedDevice, device, list->devices)
        json_array_append_new(json_ensure_array(facts, "devices"),
                              json_pack("[s? s? s?]", device->device, device->model, device->driver));
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++)
        add_tool(json_ensure_object(facts, "tools"), tools[i]);
    EACH(const Spec, spec, upload->specs) {
        const SweepMember *member = submission->members->len ? submission->members->pdata[spec_index] : NULL;
        add_job(facts, spec, member ? member->pins : submission->pins, submission->directory, env);
    }
    g_autofree char *text = json_dumps(facts, JSON_COMPACT | JSON_SORT_KEYS);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}
