#include "client/pages/site_folder.h"

#include <fcntl.h>

#include "client/pages/page.h"
#include "schema/util/fs.h"

typedef enum { PLACE_FREE, PLACE_OURS, PLACE_TAKEN } Place;

static Place place_of(const char *path, char **stamp)
{
    char start[512] = { 0 };
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT || errno == ENOTDIR ? PLACE_FREE : PLACE_TAKEN;
    if (read(fd, start, sizeof start - 1) <= 0 || !page_is_of_site(start))
        return PLACE_TAKEN;
    if (stamp)
        *stamp = page_read_stamp(start);
    return PLACE_OURS;
}

bool site_folder_check(const char *dir, const char *name, char **stamp, GError **error)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    return place_of(path, stamp) != PLACE_TAKEN ||
           fail(error, ERROR_INPUT,
                "%s is not a page that `matrixctl site` wrote\nhint: move it, or choose another folder",
                path);
}

bool site_folder_write(const char *dir, const char *name, const char *page, GError **error)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *old = NULL;
    if (g_file_get_contents(path, &old, NULL, NULL) && streq(old, page))
        return true;
    if (g_mkdir_with_parents(folder, 0777) < 0)
        return fail_errno(error, "create", folder);
    return fs_write(path, page, strlen(page), error);
}

bool site_folder_prune(const char *dir, const char *folder, GHashTable *kept, GError **error)
{
    g_autofree char *listed = g_build_filename(dir, folder, NULL);
    g_autoptr(GDir) entries = g_dir_open(listed, 0, NULL);
    for (const char *entry; entries && (entry = g_dir_read_name(entries));) {
        size_t digits = strspn(entry, G_CSET_DIGITS);
        g_autofree char *name = g_build_filename(folder, entry, NULL);
        g_autofree char *path = g_build_filename(dir, name, NULL);
        if (!digits || !streq(entry + digits, ".html") || g_hash_table_contains(kept, name))
            continue;
        if (place_of(path, NULL) == PLACE_OURS && unlink(path) < 0)
            return fail_errno(error, "remove", path);
    }
    return true;
}
