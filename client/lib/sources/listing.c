#include "client/lib/sources/listing.h"

static void listed_free(void *data)
{
    ListedFile *file = data;
    g_free(file->path);
    g_free(file->mode);
    g_free(file->object);
    g_free(file);
}

GPtrArray *listing_new(void)
{
    return g_ptr_array_new_with_free_func(listed_free);
}

void listing_add(GPtrArray *listing, const char *path, const ListedFile *like)
{
    ListedFile *file = g_new(ListedFile, 1);
    *file = (ListedFile){ g_strdup(path), g_strdup(like->mode), g_strdup(like->object), like->git };
    g_ptr_array_add(listing, file);
}

bool listing_read(GPtrArray *listing, const Git *git, const char *commit, const char *folder, GError **error)
{
    g_autoptr(GPtrArray) entries = git_list(git, error, "ls-tree", "-r", "-z", "--full-tree", commit, NULL);
    if (!entries)
        return false;
    EACH(const char, entry, entries) {
        g_auto(GStrv) fields = g_strsplit_set(entry, " \t", 4);
        g_autofree char *path = g_build_filename(folder, fields[3], NULL);
        listing_add(listing, path, &(ListedFile){ .mode = fields[0], .object = fields[2], .git = git });
    }
    return true;
}

const char *listing_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    if (length == 0)
        return path;
    if (strncmp(path, folder, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}

char *listing_join(const char *folder, const char *path)
{
    g_autofree char *start = g_build_filename("/.git", folder, NULL);
    g_autofree char *whole = g_canonicalize_filename(path, start);
    return g_strdup(listing_within(whole, "/.git"));
}

bool listing_has(const GPtrArray *listing, const char *path)
{
    EACH(const ListedFile, file, listing)
        if (listing_within(file->path, path))
            return true;
    return false;
}
