#include "client/lib/ab/spec.h"

#include "client/lib/install.h"
#include "client/lib/sources/listing.h"
#include "schema/util/text.h"

typedef enum { AS_WRITTEN, AS_LITERAL } Quoting;

/* Appends `before`, a YAML string and `after`. AS_LITERAL keeps `${` from naming a variable. */
static void append(GString *yaml, const char *before, const char *text, Quoting quoting, const char *after)
{
    g_autoptr(GString) escaped = g_string_new(text);
    if (quoting == AS_LITERAL)
        g_string_replace(escaped, "${", "$${", 0);
    g_autoptr(json_t) string = json_text(escaped->str);
    g_autofree char *quoted = json_to_line(string);
    g_string_append_printf(yaml, "%s%s%s", before, quoted, after);
}

/* `list` may be NULL. */
static void append_list(GString *yaml, const char *before, char **list, const char *after)
{
    for (char **item = list; item && *item; item++)
        append(yaml, item == list ? before : ", ", *item, AS_LITERAL, item[1] ? "" : after);
}

/* Modules beside the workload file must come from each variant's own copy of that folder. */
static char *neighbour_path(const Ab *ab)
{
    g_autofree char *file = g_canonicalize_filename(ab->workload, ab->cwd);
    g_autofree char *dir = g_path_get_dirname(file);
    g_autofree char *inside = g_strconcat(ab->top, "/", NULL);
    if (!g_str_has_prefix(dir, inside) || streq(dir, ab->cwd))
        return NULL;
    GString *path = g_string_new("${MATRIX_SOURCE}");
    for (const char *c = ab->cwd + strlen(ab->top); *c; c++)
        g_string_append(path, *c == '/' ? "/.." : "");
    g_string_append(path, dir + strlen(ab->top));
    if (g_getenv("PYTHONPATH") && *g_getenv("PYTHONPATH"))
        g_string_append(path, ":${PYTHONPATH}");
    return g_string_free(path, false);
}

static bool append_env(GString *yaml, const Ab *ab, const Install *install, GError **error)
{
    g_autofree char *neighbours = ab->kind == WORKLOAD_PYTHON ? neighbour_path(ab) : NULL;
    g_autoptr(json_t) env =
        json_pack("{ss* ss*}", "PYTHONPATH", neighbours, "PATH", install ? install->path : NULL);
    for (char **pair = ab->options.env; pair && *pair; pair++) {
        g_auto(GStrv) parts = cli_split_pair("env", *pair, error);
        if (!parts)
            return false;
        json_set_text(env, parts[0], parts[1]);
    }
    g_autofree char *flow = json_dumps(env, 0);
    if (json_object_size(env))
        g_string_append_printf(yaml, "env: %s\n", flow);
    return true;
}

static bool append_axes(GString *yaml, char **pairs, GError **error)
{
    g_autoptr(json_t) axes = json_object();
    for (; pairs && *pairs; pairs++) {
        g_auto(GStrv) parts = cli_split_pair("axis", *pairs, error);
        if (!parts)
            return false;
        g_auto(GStrv) values = g_strsplit(parts[1], ",", -1);
        for (char **value = values; *value; value++) {
            json_t *integer = text_is_integer(*value) ? json_loads(*value, JSON_DECODE_ANY, NULL) : NULL;
            json_array_append_new(json_ensure_array(axes, parts[0]), integer ? integer : json_text(*value));
        }
    }
    g_autofree char *flow = json_dumps(axes, 0);
    if (json_object_size(axes))
        g_string_append_printf(yaml, "axes: %s\n", flow);
    return true;
}

static bool append_tolerance(GString *yaml, const char *key, const char *text, GError **error)
{
    double value = -1;
    if (!text)
        return true;
    if (!text_to_number(text, &value) || value < 0)
        return fail(error, ERROR_INPUT, "--%s: expected a number such as 1e-9, found \"%s\"", key, text);
    g_string_append_printf(yaml, "  %s: %s\n", key, text);
    return true;
}

static bool append_parity(GString *yaml, const AbOptions *options, GError **error)
{
    if (options->rtol || options->atol || options->ignore_output || options->ignore_files)
        g_string_append(yaml, "parity:\n");
    if (options->ignore_output)
        g_string_append(yaml, "  output: false\n");
    if (options->ignore_files)
        g_string_append(yaml, "  files: false\n");
    return append_tolerance(yaml, "rtol", options->rtol, error) &&
           append_tolerance(yaml, "atol", options->atol, error);
}

/* The user's command is meant for the current folder. */
static char *build_command(const Ab *ab)
{
    if (!ab->options.build || streq(ab->start, ab->cwd))
        return g_strdup(ab->options.build);
    g_autofree char *below = g_strconcat("./", listing_within(ab->cwd, ab->start), NULL);
    g_autofree char *folder = g_shell_quote(below);
    return g_strdup_printf("cd %s\n%s", folder, ab->options.build);
}

static void append_python(GString *yaml, const Ab *ab, const Install *install)
{
    const char *chosen = install ? install->python : ab->options.python;
    g_autofree char *active = ab->interpreter ? g_strdup(ab->interpreter) : g_find_program_in_path("python3");
    if (chosen || active)
        append(yaml, "python: ", chosen ? chosen : active, chosen ? AS_WRITTEN : AS_LITERAL, "\n");
}

static void append_workload(GString *yaml, const Ab *ab, const Install *install)
{
    bool is_python = workload_is_python(&(Workload){ .kind = ab->kind });
    bool is_whole = ab->kind == WORKLOAD_COMMAND && ab->options.kind;
    if (is_python)
        append_python(yaml, ab, install);
    g_string_append_printf(yaml, "workload: {%s: ", workload_kind_names[ab->kind]);
    append(yaml, is_whole ? "{run: " : "", ab->workload, is_python ? AS_LITERAL : AS_WRITTEN,
           is_whole ? ", whole: true}}\n" : "}\n");
}

static void append_suite(GString *yaml, const Ab *ab)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (char **name = ab->options.suite; name && *name; name++) {
        g_autofree char *path = g_canonicalize_filename(*name, ab->cwd);
        const char *inside = listing_within(path, ab->start);
        g_strv_builder_add(builder, inside && *inside ? inside : *name);
    }
    g_auto(GStrv) paths = g_strv_builder_end(builder);
    append_list(yaml, "suite: [", paths, "]\n");
}

static void append_cases(GString *yaml, const Ab *ab)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    EACH(const char, glob, ab->modules)
        g_strv_builder_add(builder, glob);
    g_auto(GStrv) modules = g_strv_builder_end(builder);
    GStrv chosen = ab->options.overrides.cases;
    append_list(yaml, "cases: [", chosen ? chosen : modules, "]\n");
}

char *ab_write_spec(const Ab *ab, GError **error)
{
    const AbOptions *options = &ab->options;
    const Overrides *overrides = &options->overrides;
    g_autofree char *build = build_command(ab);
    const char *python = options->python ? options->python : ab->interpreter;
    g_autoptr(Install) install =
        options->install ? install_new(python, build, ab->start, ab->top, error) : NULL;
    if (options->install && !install)
        return NULL;
    g_autoptr(GString) yaml = g_string_new(NULL);
    g_autofree char *project = g_path_get_basename(ab->top);
    g_autofree char *name = g_strconcat("ab-", project, NULL);
    append(yaml, "name: ", overrides->name ? overrides->name : name, AS_LITERAL, "\n");
    append(yaml, "source: ", ab->start, AS_LITERAL, "\nvariants:\n");
    append(yaml, "  baseline: {ref: ", ab->base, AS_LITERAL, "}\n");
    append(yaml, ab->test ? "  candidate: {ref: " : "  candidate: {path: ", ab->test ? ab->test : ab->start,
           AS_LITERAL, "}\n");
    if (options->device)
        append(yaml, "device: ", options->device, AS_LITERAL, "\n");
    if (install || build)
        append(yaml, "build: ", install ? install->build : build, AS_WRITTEN, "\n");
    append_workload(yaml, ab, install);
    append_suite(yaml, ab);
    if (!append_env(yaml, ab, install, error) || !append_axes(yaml, overrides->axes, error))
        return NULL;
    append_cases(yaml, ab);
    if (overrides->rounds)
        append(yaml, "measure: {rounds: {max: ", overrides->rounds, AS_LITERAL, "}}\n");
    append_list(yaml, "gate: {accept: [", options->accept, "]}\n");
    return append_parity(yaml, options, error) ? g_strdup(yaml->str) : NULL;
}
