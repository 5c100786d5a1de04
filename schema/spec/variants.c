/* Reads `variants`, with the top-level keys that are their defaults. */
#include "schema/spec/launcher.h"
#include "schema/spec/parts.h"
#include "schema/spec/template.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

const char *const workload_kind_names[] = { "native", "python",           "command", "harness", "asv",
                                            "pytest", "google_benchmark", "nvbench", NULL };

static const char *const built_in_variables[] = {
    "MATRIX_SOURCE", "MATRIX_BUILD",   "MATRIX_FILES",    "MATRIX_INCLUDE",   "MATRIX_CFLAGS",
    "MATRIX_CACHE",  "MATRIX_VARIANT", "MATRIX_REVISION", "MATRIX_CUDA_ARCH", "HOME",
    "PATH"
};

json_t *spec_symbolic_variables(const Spec *spec)
{
    json_t *variables = json_copy(spec->vars);
    for (size_t i = 0; i < G_N_ELEMENTS(built_in_variables); i++)
        if (!json_object_get(variables, built_in_variables[i]))
            json_object_set_new(variables, built_in_variables[i],
                                json_sprintf("${%s}", built_in_variables[i]));
    return variables;
}

const char *spec_role(const Spec *spec, guint position)
{
    if (position == spec->baseline)
        return "baseline";
    return position == spec->reference ? "reference" : "candidate";
}

bool spec_source_is_url(const char *source)
{
    /* git's own rule: a colon before any slash, as in https://host/repo and host:repo. */
    return source[strcspn(source, ":/")] == ':';
}

void spec_free_variant(void *data)
{
    Variant *variant = data;
    g_clear_pointer(&variant->workload.targets, g_ptr_array_unref);
    g_clear_pointer(&variant->accept, g_ptr_array_unref);
    json_decref(variant->env);
    g_strfreev(variant->launcher);
    g_free(variant);
}

/* The variant's own map if it has the key, and otherwise the top level. */
static const Node *owner(const SpecReader *reader, const Node *variant, const char *key)
{
    return node_get(variant, key) ? variant : reader->root;
}

/* `own_name` is a variable that this template alone may use, or NULL. */
static bool check_template(const SpecReader *reader, const Node *node, const char *own_name, GError **error)
{
    if (node->kind == NODE_SCALAR && !strstr(node->text, "${"))
        return true;
    g_autoptr(json_t) variables = spec_symbolic_variables(reader->spec);
    if (own_name)
        json_set_text(variables, own_name, "");
    return field_expand(&(Fields){ variables, reader->spec->strings }, node, error) != NULL;
}

static bool read_template(const SpecReader *reader, const Node *map, const char *key, const char **value,
                          GError **error)
{
    return field_text(&reader->verbatim, map, key, value, error) &&
           (!node_get(map, key) || check_template(reader, node_get(map, key), NULL, error));
}

static bool read_env(const SpecReader *reader, const Node *map, json_t *env, GError **error)
{
    if (!node_check_map(map, NULL, error))
        return false;
    for (guint i = 0; !node_is_null(map) && i < map->keys->len; i++) {
        const Node *key = map->keys->pdata[i], *value = map->items->pdata[i];
        bool is_setting = streq(key->text, "MATRIX_CUPTI") || streq(key->text, "MATRIX_SELF_CHECK");
        if (!is_setting && !spec_check_variable_name(key, error))
            return false;
        if (!check_template(reader, value, key->text, error))
            return false;
        json_set_text(env, key->text, value->text);
    }
    return true;
}

static const char *keep_absolute(Spec *spec, const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, spec->directory);
    return spec_keep(spec, absolute);
}

static bool read_whole_command(const SpecReader *reader, const Node *node, Workload *workload, GError **error)
{
    static const char *const keys[] = { "run", "whole", NULL };
    return node_check_map(node, keys, error) &&
           field_text(&reader->verbatim, node, "run", &workload->text, error) &&
           field_bool(&reader->fields, node, "whole", &workload->is_whole, error) &&
           (workload->text || node_fail(node, error, "needs \"run\", the command"));
}

static bool read_workload(const SpecReader *reader, const Node *map, Workload *workload, GError **error)
{
    Spec *spec = reader->spec;
    workload->kind = WORKLOAD_NONE;
    if (!map)
        return true;
    if (!node_check_map(map, workload_kind_names, error))
        return false;
    if (node_is_null(map) || map->keys->len != 1)
        return node_fail(map, error,
                         "give exactly one of native, python, command, harness, asv, pytest, "
                         "google_benchmark and nvbench");
    const char *key = ((const Node *)map->keys->pdata[0])->text;
    workload->kind = (WorkloadKindId)text_index(key, workload_kind_names);
    workload->place = spec_keep_place(spec, node_get(map, key));
    if (workload_is_harness(workload) && node_get(map, key)->kind != NODE_SCALAR)
        return spec_read_harness(reader, node_get(map, key), workload, error);
    if (workload->kind == WORKLOAD_COMMAND && node_get(map, key)->kind == NODE_MAP)
        return read_whole_command(reader, node_get(map, key), workload, error);
    if (workload_is_program(workload))
        return field_text(&reader->verbatim, map, key, &workload->text, error);
    if (!read_template(reader, map, key, &workload->text, error))
        return false;
    g_auto(GStrv) words = NULL;
    if (workload->kind == WORKLOAD_PYTEST && !g_shell_parse_argv(workload->text, NULL, &words, NULL))
        return node_fail(node_get(map, key), error, "expected arguments for pytest, with each quote closed");

    /* A Python file travels with the job, unless a built-in variable places it on the daemon's side. */
    g_autofree char *path = template_expand(workload->text, spec->vars, NULL);
    if (workload->kind == WORKLOAD_PYTHON && path) {
        workload->local = keep_absolute(spec, path);
        g_autofree char *rooted = g_canonicalize_filename(path, "/");
        workload->sent = spec_keep(spec, (fs_is_confined(path) ? rooted : strrchr(rooted, '/')) + 1);
    }
    return true;
}

static bool read_origin(const SpecReader *reader, const Node *map, Variant *variant, GError **error)
{
    Spec *spec = reader->spec;
    g_autoptr(json_t) variables = json_copy(spec->vars);
    json_set_text(variables, "MATRIX_VARIANT", variant->name);
    const Fields *fields = &(Fields){ variables, spec->strings };
    const Node *source_owner = owner(reader, map, "source");
    const char *source = NULL;
    if (!field_text(fields, source_owner, "source", &source, error) ||
        !field_text(fields, map, "ref", &variant->ref, error) ||
        !field_text(fields, map, "path", &variant->path, error) ||
        !field_bool(fields, map, "in_place", &variant->in_place, error))
        return false;
    if (variant->in_place && !variant->path)
        return node_fail(node_get(map, "in_place"), error, "needs \"path\", the tree to use");
    if (variant->path && variant->ref)
        return node_fail(node_get(map, "path"), error, "give \"ref\" or \"path\", not both");
    if (variant->ref && !source)
        return node_fail(
            node_get(map, "ref"), error,
            "a ref needs \"source\", a git URL or a path from this file: add a line such as \"source: .\"");
    if (variant->path) {
        variant->path = keep_absolute(spec, variant->path);
        variant->place = spec_keep_place(spec, node_get(map, "path"));
    } else if (source) {
        variant->source = spec_source_is_url(source) ? source : keep_absolute(spec, source);
        variant->place =
            spec_keep_place(spec, variant->ref ? node_get(map, "ref") : node_get(source_owner, "source"));
        variant->ref = variant->ref ? variant->ref : "HEAD";
    }
    return true;
}

static bool read_variant(const SpecReader *reader, const char *name, const char *entry, const Node *map,
                         GError **error)
{
    static const char *const keys[] = { "ref",   "path",     "in_place", "source",   "env",  "python",
                                        "build", "workload", "device",   "launcher", "each", NULL };
    Variant *variant = g_new0(Variant, 1);
    g_ptr_array_add(reader->spec->variants, variant);
    variant->name = spec_keep(reader->spec, name);
    variant->entry = spec_keep(reader->spec, entry);
    variant->env = json_object();
    const char *device = reader->spec->device;
    if (!field_text(&reader->fields, map, "device", &device, error))
        return false;
    variant->on_gpu = !streq(device, "cpu");
    if (variant->on_gpu && !streq(device, reader->spec->device))
        return node_fail(node_get(map, "device"), error,
                         "a variant can only be moved to the cpu: choose the GPU at the top level");
    bool read = node_check_map(map, keys, error) && read_origin(reader, map, variant, error) &&
                read_env(reader, node_get(reader->root, "env"), variant->env, error) &&
                read_env(reader, node_get(map, "env"), variant->env, error) &&
                read_template(reader, owner(reader, map, "python"), "python", &variant->python, error) &&
                field_text(&reader->verbatim, owner(reader, map, "build"), "build", &variant->build, error) &&
                spec_read_launcher(reader, node_get(owner(reader, map, "launcher"), "launcher"),
                                   &variant->launcher, error) &&
                read_workload(reader, node_get(owner(reader, map, "workload"), "workload"),
                              &variant->workload, error);
    variant->recipe = variant->build;
    if (read && variant->workload.build) {
        g_autofree char *both = g_strconcat(variant->build ? variant->build : "", "\n# each target:\n",
                                            variant->workload.build, NULL);
        variant->recipe = spec_keep(reader->spec, both);
    }
    return read;
}

static bool add_variant(const SpecReader *reader, const char *name, const Node *key, const Node *map,
                        GError **error)
{
    const GPtrArray *variants = reader->spec->variants;
    if (list_find(variants, name))
        return node_fail(key, error, "the variant \"%s\" is given twice", name);
    if (variants->len == SPEC_MAX_VARIANTS)
        return node_fail(key, error, "the variants are more than the limit of %d", SPEC_MAX_VARIANTS);
    return read_variant(reader, name, key->text, map, error);
}

/* An entry with `each` stands for a variant of each name there. One variable can hold them all, or none. */
static bool read_entry(const SpecReader *reader, const Node *key, const Node *map, GError **error)
{
    if (!node_get(map, "each"))
        return add_variant(reader, key->text, key, map, error);
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    if (!field_list(&reader->fields, map, "each", texts, error))
        return false;
    EACH(const char, text, texts) {
        g_auto(GStrv) names = g_strsplit_set(text, ", \t\n", -1);
        for (char **name = names; *name; name++)
            if (**name && !add_variant(reader, *name, key, map, error))
                return false;
    }
    return true;
}

static bool check_workloads(const SpecReader *reader, const Node *variants, GError **error)
{
    const Variant *with = NULL, *without = NULL;
    EACH(const Variant, variant, reader->spec->variants) {
        if (variant->workload.kind == WORKLOAD_NONE)
            without = variant;
        else
            with = variant;
    }
    if (with && without)
        return node_fail(node_get(variants, without->entry), error,
                         "has no workload, though \"%s\" has: give it one, or put one at the top level",
                         with->name);
    if (with)
        return spec_check_harnesses(reader, variants, error);
    /* Builds alone can be compared, by their CUDA code. */
    bool compares_builds = without && without->build && reader->spec->variants->len > 1;
    return reader->spec->check || compares_builds ||
           node_fail(reader->root, error,
                     "\"workload\" or \"check\" is required: add a line such as \"workload: {command: "
                     "./my-program}\"");
}

bool spec_read_variants(const SpecReader *reader, GError **error)
{
    const Node *map = node_get(reader->root, "variants");
    if (!node_check_map(map, NULL, error))
        return false;
    if (!map)
        return read_variant(reader, "default", "default", NULL, error) && check_workloads(reader, map, error);
    if (node_is_null(map) || map->keys->len == 0)
        return node_fail(map, error, "is empty: name a variant, or remove the key");
    if (map->keys->len > SPEC_MAX_VARIANTS)
        return node_fail(map, error, "%u variants are more than the limit of %d", map->keys->len,
                         SPEC_MAX_VARIANTS);
    EACH(const Node, key, map->keys) {
        if (!*key->text)
            return node_fail(key, error, "a variant needs a name");
        if (!read_entry(reader, key, map->items->pdata[key_index], error))
            return false;
    }
    if (reader->spec->variants->len == 0)
        return node_fail(map, error, "every \"each\" is empty, so there is no variant: name one");
    return check_workloads(reader, map, error);
}
