#include "daemon/runner/job/mappings.h"

#include <sys/stat.h>

#include "schema/util/fs.h"

/* The kernel adds this to the path of a file that was removed or replaced while it was loaded. */
static const char deleted[] = " (deleted)";

static json_t *stamp(const char *path, bool replaced)
{
    struct stat status;
    if (replaced || stat(path, &status) < 0)
        return json_null();
    json_int_t written_ns = fs_modified_ns(&status);
    return json_pack("{sI sI sI}", "inode", (json_int_t)status.st_ino, "bytes", (json_int_t)status.st_size,
                     "written_ns", written_ns);
}

json_t *mappings_read(pid_t pid)
{
    json_t *files = json_object();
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
        json_object_set_new(files, path, stamp(path, replaced));
    }
    return files;
}

void mappings_note(const PlacedVariant *placed, pid_t pid)
{
    json_object_update_new(placed->mapped_files, mappings_read(pid));
}

bool mappings_have(const PlacedVariant *placed, const char *path)
{
    return json_object_get(placed->mapped_files, path) != NULL;
}

const char **mappings_paths(const PlacedVariant *placed)
{
    return json_keys(placed->mapped_files);
}

static const PlacedVariant *other_user(const PlacedVariant *placed, const char *path)
{
    EACH(const PlacedVariant, other, placed->attempt->variants)
        if (other != placed && json_object_get(other->mapped_files, path))
            return other;
    return NULL;
}

/* The variant's own library of the same name, if it was verified with one. */
static const char *namesake(const PlacedVariant *placed, const char *path)
{
    const char *own;
    json_t *unused;
    json_object_foreach(placed->mapped_files, own, unused)
        if (streq(strrchr(own, '/'), strrchr(path, '/')) && !other_user(placed, own))
            return own;
    return NULL;
}

/* A workload may compile a library anew in each process, if it has the path to itself. */
static bool is_own_product(const PlacedVariant *placed, const char *path, const json_t *verified)
{
    return !other_user(placed, path) &&
           (json_is_null(verified) || json_get_int(verified, "written_ns") >= placed->attempt->started_ns);
}

static bool confirm_file(const PlacedVariant *placed, const char *path, const json_t *found, GError **error)
{
    const char *name = placed->variant->name;
    const json_t *verified = json_object_get(placed->mapped_files, path);
    const PlacedVariant *other = other_user(placed, path);
    if (!verified && other && namesake(placed, path))
        return fail(error, ERROR_FAILED,
                    "variant \"%s\" was verified with %s, but was timed with %s, which belongs to \"%s\"",
                    name, namesake(placed, path), path, other->variant->name);
    if (!verified || is_own_product(placed, path, verified))
        return true;
    if (json_is_object(found) && json_equal(found, verified))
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
    g_autoptr(json_t) found = stamp(path, false);
    if (!json_object_get(placed->originals, path))
        json_object_set(placed->originals, path, found);
    return json_equal(found, json_object_get(placed->originals, path)) ||
           fail(error, ERROR_FAILED,
                "%s was written again during the job, so it is not the code that was verified", path);
}

bool mappings_confirm(const PlacedVariant *placed, pid_t pid, GError **error)
{
    g_autoptr(json_t) files = mappings_read(pid);
    const char *path;
    json_t *found;
    json_object_foreach(files, path, found)
        if (!confirm_file(placed, path, found, error))
            return false;
    return true;
}
