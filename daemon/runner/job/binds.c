/* Each folder is where it is on the host, so that a path means the same inside and out. */
#include "daemon/runner/job/binds.h"

#include "daemon/runner/job/files.h"
#include "schema/util/paths.h"

/* It is there under the name that it was given, and under the one without links. */
static void add(GTree *binds, const char *path, bool is_writable)
{
    if (!path || access(path, F_OK) < 0)
        return;
    char *names[] = { g_canonicalize_filename(path, "/"), path_resolve(path) };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        bool was_writable = g_tree_lookup(binds, names[i]) != NULL;
        g_tree_replace(binds, names[i], GINT_TO_POINTER(is_writable || was_writable));
    }
}

/* One of these would cover the image's own. */
static bool is_the_systems(const char *folder)
{
    return g_regex_match_simple("^/((usr|s?bin|lib\\w*|etc|proc|sys|dev)(/.*)?|opt|var)?$", folder,
                                G_REGEX_RAW, 0);
}

static void add_programs(GTree *binds)
{
    g_autofree char *library = paths_library("libmatrix-footprint.so");
    g_autofree char *libraries = g_path_get_dirname(library);
    g_autofree char *worker = paths_program("matrix-worker");
    add(binds, libraries, false);
    /* Its folder may be /usr/bin. */
    if (!path_within(worker, libraries))
        add(binds, worker, false);
}

static int by_path(const void *first, const void *second, void *unused)
{
    return strcmp(first, second);
}

static GTree *list_binds(const PlacedVariant *placed)
{
    const Attempt *attempt = placed->attempt;
    GTree *binds = g_tree_new_full(by_path, NULL, g_free, NULL);
    add_programs(binds);
    add(binds, attempt->dir, true);
    add(binds, attempt->cache_dir, true);
    if (!path_within(attempt->files_dir, attempt->dir))
        add(binds, attempt->files_dir, true);
    if (placed->variant->in_place) {
        add(binds, placed->pin->origin, true);
        add(binds, placed->variant->path, true);
    }
    EACH(const char, path, attempt->spec->data)
        add(binds, path, false);
    if (!streq(g_get_tmp_dir(), "/tmp"))
        add(binds, g_get_tmp_dir(), true);
    g_autofree char *users_dir = attempt->job->debug ? g_get_current_dir() : NULL;
    if (users_dir && !is_the_systems(users_dir))
        add(binds, users_dir, true);
    return binds;
}

enum { LEAST_FIELDS = 3 };

typedef struct {
    GString *text;
    guint width; /* Apptainer 1.4 wants as many fields in each line as in the first */
} Mounts;

/* A line of CSV, as for `--mount`. `--bind` has no way to spell a colon or a comma. */
static gboolean describe(void *path, void *is_writable, void *data)
{
    const Mounts *mounts = data;
    g_autoptr(GString) quoted = g_string_new(path);
    g_string_replace(quoted, "\"", "\"\"", 0);
    g_string_append_printf(mounts->text, "\n\"source=%s\",\"destination=%s\",%s", quoted->str, quoted->str,
                           is_writable ? "type=bind" : "ro");
    for (guint i = LEAST_FIELDS; i < mounts->width; i++)
        g_string_append(mounts->text, ",type=bind");
    return false;
}

static guint count_fields(const char *lines)
{
    guint count = 1;
    for (bool is_quoted = false; *lines && *lines != '\n'; lines++) {
        is_quoted ^= *lines == '"';
        count += *lines == ',' && !is_quoted;
    }
    return count;
}

GStrv binds_add(const PlacedVariant *placed, GStrv settings)
{
    static const char *const names[] = { "APPTAINER_MOUNT", "SINGULARITY_MOUNT" };
    const char *own = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(names) && !own; i++)
        own =
            g_environ_getenv(settings, names[i]) ? g_environ_getenv(settings, names[i]) : g_getenv(names[i]);
    g_autoptr(GString) text = g_string_new(own);
    /* In the order of their paths, so that a folder does not cover one within it. */
    g_autoptr(GTree) binds = list_binds(placed);
    g_tree_foreach(binds, describe, &(Mounts){ text, count_fields(text->str) });
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        settings = g_environ_setenv(settings, names[i], text->str, true);
    return settings;
}
