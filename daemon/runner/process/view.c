/* Each mount of the process is looked for among ours, by its file system and its path within that: see
 * proc_pid_mountinfo(5). A match counts only if both paths lead to one inode, since either may be covered. */
#include "daemon/runner/process/view.h"

#include <sys/stat.h>

#include "schema/util/fs.h"

typedef struct {
    char *device, *root, *point;
    char *host_path; /* or NULL */
} Mount;

struct View {
    GPtrArray *mounts;
    char *root;
};

static void mount_free(void *data)
{
    Mount *mount = data;
    g_free(mount->device);
    g_free(mount->root);
    g_free(mount->point);
    g_free(mount->host_path);
    g_free(mount);
}

static GPtrArray *read_mounts(pid_t pid)
{
    enum { DEVICE = 2, ROOT, POINT, N_FIELDS };
    GPtrArray *mounts = g_ptr_array_new_with_free_func(mount_free);
    g_autofree char *path = g_strdup_printf("/proc/%d/mountinfo", pid);
    g_autofree char *text = fs_read_trimmed(path);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, " ", N_FIELDS + 1);
        if (g_strv_length(fields) < N_FIELDS)
            continue;
        Mount *mount = g_new(Mount, 1);
        *mount = (Mount){ g_strdup(fields[DEVICE]), g_strcompress(fields[ROOT]), g_strcompress(fields[POINT]),
                          NULL };
        g_ptr_array_add(mounts, mount);
    }
    return mounts;
}

/* What follows `top` in `path`, from the slash on; or NULL. */
static const char *below(const char *path, const char *top)
{
    size_t length = streq(top, "/") ? 0 : strlen(top);
    if (strncmp(path, top, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return streq(path, top) ? "" : path + length;
}

static bool is_same_file(pid_t pid, const char *its_path, const char *our_path)
{
    g_autofree char *through = g_strdup_printf("/proc/%d/root%s", pid, its_path);
    struct stat its, ours;
    return stat(through, &its) == 0 && stat(our_path, &ours) == 0 && its.st_dev == ours.st_dev &&
           its.st_ino == ours.st_ino;
}

static char *find_on_host(pid_t pid, const Mount *mount, const GPtrArray *host_mounts)
{
    if (is_same_file(pid, mount->point, mount->point))
        return g_strdup(mount->point);
    EACH(const Mount, own, host_mounts) {
        const char *rest = streq(own->device, mount->device) ? below(mount->root, own->root) : NULL;
        g_autofree char *path = rest ? g_build_filename(own->point, rest, NULL) : NULL;
        if (path && is_same_file(pid, mount->point, path))
            return g_steal_pointer(&path);
    }
    return NULL;
}

static bool has_our_mounts(pid_t pid)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/ns/mnt", pid);
    g_autofree char *its = g_file_read_link(link, NULL);
    g_autofree char *ours = g_file_read_link("/proc/self/ns/mnt", NULL);
    return streq(its, ours);
}

View *view_of(pid_t pid)
{
    if (has_our_mounts(pid) && is_same_file(pid, "/", "/"))
        return NULL;
    g_autoptr(GPtrArray) host_mounts = read_mounts(getpid());
    View *view = g_new(View, 1);
    *view = (View){ .mounts = read_mounts(pid) };
    EACH(Mount, mount, view->mounts) {
        mount->host_path = find_on_host(pid, mount, host_mounts);
        /* An image's links would lead out of it on the host, so it is private even where it is a folder. */
        if (!streq(mount->point, "/") || !mount->host_path || streq(mount->host_path, "/"))
            continue;
        set_text(&view->root, mount->host_path);
        g_clear_pointer(&mount->host_path, g_free);
    }
    return view;
}

void view_free(View *view)
{
    if (!view)
        return;
    g_ptr_array_unref(view->mounts);
    g_free(view->root);
    g_free(view);
}

char *view_find(const View *view, const char *path)
{
    if (!view)
        return g_strdup(path);
    const Mount *best = NULL;
    EACH(const Mount, mount, view->mounts)
        if (below(path, mount->point) && (!best || strlen(mount->point) >= strlen(best->point)))
            best = mount;
    return best && best->host_path ? g_build_filename(best->host_path, below(path, best->point), NULL) : NULL;
}

bool view_shares(const View *view, const char *path)
{
    g_autofree char *found = view_find(view, path);
    return streq(found, path);
}

bool view_reaches(const View *view, const char *host_path)
{
    if (!view)
        return true;
    EACH(const Mount, mount, view->mounts)
        if (mount->host_path && below(host_path, mount->host_path))
            return true;
    return false;
}

const char *view_root(const View *view)
{
    return view ? view->root : NULL;
}
