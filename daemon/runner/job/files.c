#include "daemon/runner/job/files.h"

#include <fcntl.h>

char *path_resolve(const char *path)
{
    char *real = realpath(path, NULL);
    if (real)
        return real;
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *folder = path_resolve(parent);
    return g_canonicalize_filename(name, folder);
}

static bool has_entry(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return access(path, F_OK) == 0;
}

bool path_is_installed(const char *path, const char *top)
{
    static const char *const homes[] = { "site-packages", "dist-packages", "node_modules", NULL };
    g_autofree char *folder = g_strdup(path);
    for (char *slash = strrchr(folder, '/'); slash && slash >= folder + strlen(top);
         slash = strrchr(folder, '/')) {
        if (g_strv_contains(homes, slash + 1) || has_entry(folder, "pyvenv.cfg") ||
            has_entry(folder, "conda-meta"))
            return true;
        *slash = '\0';
    }
    return false;
}

bool file_is_machine_code(const char *path)
{
    char magic[4];
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    return read(fd, magic, sizeof magic) == sizeof magic && memcmp(magic, "\177ELF", sizeof magic) == 0;
}

bool files_are_equal(const char *first, const char *second)
{
    if (fs_size(first) != fs_size(second))
        return false;
    g_autofree char *one = fs_hash(first, NULL);
    g_autofree char *other = fs_hash(second, NULL);
    return one && streq(one, other);
}

int64_t file_changed_ns(const struct stat *status)
{
    return status->st_ctim.tv_sec * SECOND_NS + status->st_ctim.tv_nsec;
}

static void walk(GPtrArray *paths, const char *dir, const char *spared)
{
    g_autoptr(GDir) entries = g_dir_open(dir, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (streq(name, "__pycache__") || streq(name, ".git"))
            continue;
        char *path = g_build_filename(dir, name, NULL);
        struct stat status;
        g_ptr_array_add(paths, path);
        if (!streq(path, spared) && lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
            walk(paths, path, spared);
    }
}

GPtrArray *files_walk(const char *dir, const char *spared)
{
    GPtrArray *paths = texts_new();
    walk(paths, dir, spared);
    return paths;
}

GPtrArray *file_read_pairs(const char *path)
{
    GPtrArray *pairs = pairs_new();
    g_autofree char *data = NULL;
    size_t size = 0;
    g_file_get_contents(path, &data, &size, NULL);
    for (size_t at = 0; at < size && data[at];) {
        const char *name = data + at, *text = data + MIN(at + strlen(name) + 1, size);
        pairs_add(pairs, name, text);
        at += strlen(name) + strlen(text) + 2;
    }
    return pairs;
}

bool file_write_pairs(const char *path, const GPtrArray *pairs, GError **error)
{
    g_autoptr(GString) data = g_string_new(NULL);
    EACH(const Pair, pair, pairs)
        g_string_append_printf(data, "%s%c%s%c", pair->name, '\0', pair->text, '\0');
    return fs_write(path, data->str, data->len, error);
}
