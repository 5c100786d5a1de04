#include "daemon/runner/job/mappings.h"

#include "schema/util/fs.h"

/* The kernel adds this to the path of a file that was removed or replaced while it was loaded. */
static const char deleted[] = " (deleted)";

static Mapping *add(GPtrArray *mappings, const char *path)
{
    Mapping *mapping = list_find(mappings, path);
    if (!mapping) {
        mapping = mapping_new();
        mapping->path = g_strdup(path);
        g_ptr_array_add(mappings, mapping);
    }
    return mapping;
}

static void stamp(GPtrArray *mappings, const char *path, bool replaced)
{
    Mapping *mapping = add(mappings, path);
    struct stat status = { 0 };
    mapping->is_gone = replaced || stat(path, &status) < 0;
    mapping->inode = (int64_t)status.st_ino;
    mapping->size_bytes = status.st_size;
    mapping->written_ns = fs_modified_ns(&status);
}

static bool is_same_file(const Mapping *first, const Mapping *second)
{
    return !first->is_gone && !second->is_gone && first->inode == second->inode &&
           first->size_bytes == second->size_bytes && first->written_ns == second->written_ns;
}

/* An image's files need no stamp, since its digest is confirmed. */
static void stamp_loaded(GPtrArray *mappings, const PlacedVariant *placed, pid_t pid)
{
    g_autofree char *maps_path = g_strdup_printf("/proc/%d/maps", pid);
    g_autofree char *maps = fs_read_trimmed(maps_path);
    g_auto(GStrv) lines = g_strsplit(maps ? maps : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        char *path = strchr(*line, '/');
        if (!path || !strstr(*line, " r-xp ") || g_str_has_prefix(path, "/memfd:") ||
            g_str_has_prefix(path, "/dev/zero"))
            continue;
        bool replaced = g_str_has_suffix(path, deleted);
        if (replaced)
            path[strlen(path) - strlen(deleted)] = '\0';
        g_autofree char *on_host = view_find(launcher_view(placed->launcher), path);
        if (on_host)
            stamp(mappings, on_host, replaced);
        else
            add(mappings, path)->is_private = true;
    }
}

void mappings_note(const PlacedVariant *placed, pid_t pid)
{
    stamp_loaded(placed->mappings, placed, pid);
}

static const PlacedVariant *other_user(const PlacedVariant *placed, const char *path)
{
    EACH(const PlacedVariant, other, placed->attempt->variants)
        if (other != placed && list_find(other->mappings, path))
            return other;
    return NULL;
}

/* The variant's own library of the same name, if it was verified with one. */
static const char *namesake(const PlacedVariant *placed, const char *path)
{
    EACH(const Mapping, own, placed->mappings)
        if (streq(strrchr(own->path, '/'), strrchr(path, '/')) && !other_user(placed, own->path))
            return own->path;
    return NULL;
}

static bool confirm_file(const PlacedVariant *placed, const Mapping *found, GError **error)
{
    const char *name = placed->variant->name, *path = found->path;
    const Mapping *verified = list_find(placed->mappings, path);
    if (found->is_private || (verified && is_same_file(found, verified)))
        return true;
    const PlacedVariant *other = other_user(placed, path);
    if (!verified && other && namesake(placed, path))
        return fail(error, ERROR_FAILED,
                    "variant \"%s\" was verified with %s, but was timed with %s, which belongs to \"%s\"",
                    name, namesake(placed, path), path, other->variant->name);
    if (!verified)
        return true;
    /* A workload may compile a library anew in each process, if it has the path to itself. */
    if (!other && (verified->is_gone || verified->written_ns >= placed->attempt->started_ns))
        return true;
    return fail(error, ERROR_FAILED,
                "variant \"%s\" may not have been timed with the code that was verified, because %s was "
                "written again during the job%s",
                name, path,
                other ? ". The variants share that file: keep it in ${MATRIX_CACHE}, which is each one's own"
                      : "");
}

bool mappings_confirm_original(const PlacedVariant *placed, const char *path, GError **error)
{
    if (!list_find(placed->originals, path))
        stamp(placed->originals, path, false);
    g_autoptr(GPtrArray) found = records_new(mapping_type());
    stamp(found, path, false);
    return is_same_file(found->pdata[0], list_find(placed->originals, path)) ||
           fail(error, ERROR_FAILED,
                "%s was written again during the job, so it is not the code that was verified", path);
}

bool mappings_confirm(const PlacedVariant *placed, pid_t pid, GError **error)
{
    g_autoptr(GPtrArray) loaded = records_new(mapping_type());
    stamp_loaded(loaded, placed, pid);
    EACH(const Mapping, found, loaded)
        if (!confirm_file(placed, found, error))
            return false;
    return true;
}
