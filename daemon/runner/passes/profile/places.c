#include "daemon/runner/passes/profile/places.h"

#include <fcntl.h>

#include "schema/util/fs.h"

/* Folders that stand for each other. They are interned, and end with a slash. */
typedef struct {
    const char *path[PAIR];
    bool is_root; /* the job's own, and not learnt */
} Twins;

struct Places {
    const PlacedVariant *placed[PAIR];
    GArray *twins;
    GHashTable *alike; /* whether a package is, by its path */
};

static bool is_named(const char *library, const char *pattern)
{
    const char *slash = strrchr(library, '/');
    return g_regex_match_simple(pattern, slash ? slash + 1 : library, 0, 0);
}

bool places_is_interpreter(const char *library)
{
    return is_named(library, "^(lib)?python[0-9.]*[dt]?(\\.so[0-9.]*)?$");
}

bool places_is_runtime(const char *library)
{
    return places_is_interpreter(library) || strstr(library, "/lib-dynload/") ||
           is_named(library,
                    "^(ld-linux|\\[vdso\\]|lib(c|m|mvec|dl|rt|pthread|gcc_s|stdc\\+\\+|c\\+\\+(abi)?|"
                    "gomp|i?omp5?|ffi|cuda)(-[0-9a-f.]+)?\\.so)");
}

static const char *as_folder(const char *path, size_t length)
{
    g_autofree char *folder = g_strdup_printf("%.*s/", (int)length, path);
    return g_intern_string(folder);
}

static void add_twins(Places *places, Twins twins)
{
    for (guint i = 0; i < places->twins->len; i++) {
        const Twins *known = &g_array_index(places->twins, Twins, i);
        if (known->path[BEFORE] == twins.path[BEFORE] && known->path[AFTER] == twins.path[AFTER])
            return;
    }
    g_array_append_val(places->twins, twins);
}

/* The kernel names a library by its real path, and a compiler or an interpreter by the one that it was given.
 */
static void add_roots(Places *places, const char *before, const char *after)
{
    if (!before || !after)
        return;
    add_twins(places,
              (Twins){ { as_folder(before, strlen(before)), as_folder(after, strlen(after)) }, true });
    g_autofree char *real_before = realpath(before, NULL);
    g_autofree char *real_after = realpath(after, NULL);
    if (real_before && real_after && (!streq(before, real_before) || !streq(after, real_after)))
        add_roots(places, real_before, real_after);
}

/* A job may run in a copy of the cache entry that was built. */
static char *built_checkout(const PlacedVariant *placed)
{
    return placed->variant->in_place ? g_strdup(placed->checkout_dir)
                                     : g_build_filename(placed->cache_entry, "source", NULL);
}

Places *places_new(const PlacedVariant *baseline, const PlacedVariant *placed)
{
    Places *places = g_new(Places, 1);
    *places = (Places){ { baseline, placed },
                        g_array_new(false, false, sizeof(Twins)),
                        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
    g_autofree char *built_before = built_checkout(baseline);
    g_autofree char *built_after = built_checkout(placed);
    g_autofree char *files_before = g_build_filename(baseline->cache_entry, "files", NULL);
    g_autofree char *files_after = g_build_filename(placed->cache_entry, "files", NULL);
    add_roots(places, baseline->checkout_dir, placed->checkout_dir);
    add_roots(places, built_before, built_after);
    add_roots(places, baseline->files_dir, placed->files_dir);
    add_roots(places, files_before, files_after);
    add_roots(places, baseline->work_dir, placed->work_dir);
    add_roots(places, baseline->cache_entry, placed->cache_entry);
    add_roots(places, baseline->attempt->files_dir, placed->attempt->files_dir);
    return places;
}

void places_free(Places *places)
{
    if (!places)
        return;
    g_array_unref(places->twins);
    g_hash_table_unref(places->alike);
    g_free(places);
}

/* What follows the folder of packages, or NULL. */
static const char *within_packages(const char *path)
{
    const char *site = g_strrstr(path, "/site-packages/"),
               *found = site ? site : g_strrstr(path, "/dist-packages/");
    return found ? found + strlen("/site-packages/") : NULL;
}

static const char *within_standard_library(const char *path)
{
    const char *version = g_strrstr(path, "/python3.");
    bool is_library = version && version - path >= 4 &&
                      (!strncmp(version - 4, "/lib", 4) || !strncmp(version - 2, "64", 2));
    const char *slash = is_library ? strchr(version + 1, '/') : NULL;
    return slash ? slash + 1 : NULL;
}

void places_learn(Places *places, const char *before, const char *after)
{
    if (!before || !after || !g_path_is_absolute(before) || !g_path_is_absolute(after))
        return;
    const char *end[PAIR] = { strrchr(before, '/'), strrchr(after, '/') };
    if (within_packages(before) && within_packages(after)) {
        end[BEFORE] = within_packages(before) - 1;
        end[AFTER] = within_packages(after) - 1;
    } else if (!streq(before, after)) {
        /* Back to where they last differ. */
        for (const char *a = end[BEFORE], *b = end[AFTER]; a >= before && b >= after && *a == *b; a--, b--) {
            if (*a == '/') {
                end[BEFORE] = a;
                end[AFTER] = b;
            }
        }
    }
    add_twins(places, (Twins){ { as_folder(before, (size_t)(end[BEFORE] - before)),
                                 as_folder(after, (size_t)(end[AFTER] - after)) },
                               false });
}

/* The innermost that hold the path. */
static const Twins *find_twins(const Places *places, int variant, const char *path, bool roots_only)
{
    const Twins *best = NULL;
    for (guint i = 0; i < places->twins->len; i++) {
        const Twins *twins = &g_array_index(places->twins, Twins, i);
        if ((twins->is_root || !roots_only) && g_str_has_prefix(path, twins->path[variant]) &&
            (!best || strlen(twins->path[variant]) > strlen(best->path[variant])))
            best = twins;
    }
    return best;
}

char *places_twin(const Places *places, int variant, const char *path)
{
    const Twins *twins = find_twins(places, variant, path, false);
    return twins ? g_strconcat(twins->path[!variant], path + strlen(twins->path[variant]), NULL) : NULL;
}

const char *places_shorten(const Places *places, int variant, const char *path)
{
    if (within_packages(path))
        return within_packages(path);
    if (within_standard_library(path))
        return within_standard_library(path);
    const Twins *root = find_twins(places, variant, path, true);
    if (root)
        return path + strlen(root->path[variant]);
    return g_str_has_prefix(path, "./") ? path + 2 : path;
}

char *places_locate(const Places *places, int variant, const char *path)
{
    return g_canonicalize_filename(path, variant_start_dir(places->placed[variant]));
}

/* A large file is taken to be the same if it starts so, which is where a library has its build's id. */
static bool files_are_alike(const char *first, const char *second)
{
    enum { START_BYTES = 1 << 20 };
    static char starts[PAIR][START_BYTES];
    g_auto(Fd) a = open(first, O_RDONLY | O_CLOEXEC);
    g_auto(Fd) b = open(second, O_RDONLY | O_CLOEXEC);
    ssize_t size = read(a, starts[BEFORE], START_BYTES);
    return size >= 0 && fs_size(first) == fs_size(second) && read(b, starts[AFTER], START_BYTES) == size &&
           memcmp(starts[BEFORE], starts[AFTER], (size_t)size) == 0;
}

static bool trees_are_alike(const char *first, const char *second)
{
    if (!g_file_test(first, G_FILE_TEST_IS_DIR))
        return files_are_alike(first, second);
    g_autoptr(GPtrArray) names = fs_list(first, "", NULL);
    if (!names)
        return false;
    EACH(const char, name, names) {
        g_autofree char *a = g_build_filename(first, name, NULL);
        g_autofree char *b = g_build_filename(second, name, NULL);
        if (!files_are_alike(a, b))
            return false;
    }
    return true;
}

static bool package_is_alike(Places *places, int variant, const char *path)
{
    const char *name = within_packages(path);
    g_autofree char *package = g_strndup(path, (size_t)(name - path) + strcspn(name, "/"));
    void *known;
    if (g_hash_table_lookup_extended(places->alike, package, NULL, &known))
        return known != NULL;
    g_autofree char *twin = places_twin(places, variant, package);
    bool alike = !twin || streq(package, twin) || trees_are_alike(package, twin);
    g_hash_table_insert(places->alike, g_steal_pointer(&package), GINT_TO_POINTER(alike));
    return alike;
}

static bool is_standard_source(const char *path)
{
    return strstr(path, "/include/c++/") || strstr(path, "/include/python3.") ||
           g_str_has_prefix(path, "/rustc/") ||
           (strstr(path, "/lib/") && (strstr(path, "/gcc/") || strstr(path, "/clang/")) &&
            strstr(path, "/include/"));
}

static bool is_of_system(const char *path)
{
    static const char *const folders[] = { "/usr/lib",    "/usr/bin/",       "/usr/sbin/", "/usr/include/",
                                           "/usr/share/", "/usr/local/cuda", "/lib/",      "/lib64/",
                                           "/bin/",       "/sbin/" };
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        if (g_str_has_prefix(path, folders[i]))
            return true;
    return false;
}

Rank places_rank(Places *places, int variant, const Site *site)
{
    const char *file = site->library ? site->library : site->path;
    if (site->kind == SITE_LABEL || *file == '<' || (site->library && places_is_runtime(site->library)) ||
        (site->path && is_standard_source(site->path)) || g_str_has_prefix(site->name, "__Pyx_"))
        return RANK_RUNTIME;
    if (within_packages(file))
        return package_is_alike(places, variant, file) ? RANK_INSTALLED : RANK_OWN;
    if (within_standard_library(file))
        return RANK_RUNTIME;
    return is_of_system(file) || (site->path && is_of_system(site->path)) ? RANK_INSTALLED : RANK_OWN;
}
