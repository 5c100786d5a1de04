#include "daemon/runner/job/footprint.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "daemon/runner/job/files.h"
#include "daemon/runner/process/child.h"
#include "schema/util/paths.h"

/* The log is not in the job's folder, which may be on a network. */
int footprint_open(GError **error)
{
    g_auto(Fd) fd = memfd_create("footprint", MFD_CLOEXEC);
    if (fd >= 0 && ftruncate(fd, sizeof(FootprintLog)) == 0)
        return fd_steal(&fd);
    fail_errno(error, "create", "a log in memory");
    return -1;
}

GStrv footprint_watch(const PlacedVariant *placed, GStrv env)
{
    g_autofree char *log = g_strdup_printf("/proc/%d/fd/%d", getpid(), placed->footprint_fd);
    g_autofree char *library = paths_library("libmatrix-footprint.so");
    env = g_environ_setenv(env, FOOTPRINT_VARIABLE, log, true);
    env = environ_preload(env, library);
    /* For a program whose own default options hide the library's. */
    return environ_prepend(env, "ASAN_OPTIONS", "verify_asan_link_order=0");
}

void footprint_mark_call(const PlacedVariant *placed, bool in_call)
{
    uint64_t value = in_call;
    if (pwrite(placed->footprint_fd, &value, sizeof value, offsetof(FootprintLog, in_call)) < 0)
        g_error("cannot write to a log in memory: %s", g_strerror(errno));
}

void footprint_ask_details(const PlacedVariant *placed, const char *checkout)
{
    g_autofree char *prefix = g_strconcat(checkout, "/", NULL);
    size_t size = MIN(strlen(prefix), PATH_MAX - 1);
    if (pwrite(placed->footprint_fd, prefix, size, offsetof(FootprintLog, checkout)) < 0)
        g_error("cannot write to a log in memory: %s", g_strerror(errno));
}

static void use_free(void *data)
{
    Use *use = data;
    g_free(use->path);
    g_free(use->spelled);
    g_free(use);
}

void footprint_free(Footprint *footprint)
{
    if (!footprint)
        return;
    g_hash_table_unref(footprint->by_path);
    g_ptr_array_unref(footprint->uses);
    g_free(footprint);
}

Use *footprint_add(Footprint *footprint, const char *path, bool is_private)
{
    g_autofree char *real = is_private ? g_canonicalize_filename(path, "/") : path_resolve(path);
    Use *use = g_hash_table_lookup(footprint->by_path, real);
    if (use)
        return use;
    use = g_new(Use, 1);
    /* A link may lead into the image, as a virtual environment's python does. */
    is_private = is_private || !view_reaches(footprint->view, real);
    *use = (Use){ .path = g_steal_pointer(&real), .spelled = g_strdup(path), .is_private = is_private };
    g_ptr_array_add(footprint->uses, use);
    g_hash_table_insert(footprint->by_path, use->path, use);
    return use;
}

/* By its path as the variant's processes have it. */
static Use *add_seen(Footprint *footprint, const char *path)
{
    g_autofree char *on_host = view_find(footprint->view, path);
    return footprint_add(footprint, on_host ? on_host : path, !on_host);
}

/* Python looks for a module's bytecode at every import, and then need not open the module itself. */
static void add_bytecode(Footprint *footprint, FootprintMark mark, const char *path, const char *folder)
{
    const char *name = folder + strlen("/__pycache__/");
    if ((mark != MARK_READ && mark != MARK_ABSENT) || !g_str_has_suffix(name, ".pyc"))
        return;
    g_autofree char *module =
        g_strdup_printf("%.*s/%.*s.py", (int)(folder - path), path, (int)strcspn(name, "."), name);
    add_seen(footprint, module)->imported = true;
}

static bool has_changed_since(const char *path, int64_t since_ns)
{
    struct stat status;
    return stat(path, &status) < 0 || file_changed_ns(&status) >= since_ns;
}

static void add_record(Footprint *footprint, FootprintMark mark, const char *path, int64_t since_ns)
{
    const char *bytecode = strstr(path, "/__pycache__/");
    if (bytecode) {
        add_bytecode(footprint, mark, path, bytecode);
        return;
    }
    Use *use = add_seen(footprint, path);
    use->read |= mark == MARK_READ;
    use->read_first |= mark == MARK_READ && !use->replaced;
    use->replaced |= mark == MARK_WRITTEN;
    use->saved |= mark == MARK_SAVED;
    use->written |=
        mark == MARK_WRITTEN || (mark == MARK_UPDATABLE && has_changed_since(use->path, since_ns));
    use->appended |= mark == MARK_APPENDED;
    use->listed |= mark == MARK_LISTED;
    use->absent |= mark == MARK_ABSENT;
    use->started |= mark == MARK_STARTED;
    use->loaded |= mark == MARK_LOADED || mark == MARK_LINKED;
    use->linked |= mark == MARK_LINKED;
    use->unseen |= mark == MARK_UNSEEN;
}

/* Returns the record at or after `*at`, and moves that past it; or NULL. */
static const char *next_record(const char *log, size_t size, size_t *at)
{
    while (*at < size) {
        const char *record = log + *at;
        size_t length = strnlen(record, size - *at);
        *at += length + 1;
        if (*at <= size && length > 1 && length <= PATH_MAX && record[1] == '/')
            return record;
    }
    return NULL;
}

static bool is_detail(FootprintMark mark)
{
    return mark == MARK_SOUGHT || mark == MARK_EXAMINED || mark == MARK_GIT_OPENED ||
           mark == MARK_GIT_DIRTY || mark == MARK_GIT_STATUS;
}

static Footprint *parse(const View *view, const char *log, size_t size, int64_t since_ns)
{
    Footprint *footprint = g_new(Footprint, 1);
    *footprint = (Footprint){ .uses = g_ptr_array_new_with_free_func(use_free),
                              .by_path = g_hash_table_new(g_str_hash, g_str_equal),
                              .view = view };
    size_t at = 0;
    for (const char *record; (record = next_record(log, size, &at));)
        if (!is_detail((FootprintMark)record[0]))
            add_record(footprint, (FootprintMark)record[0], record + 1, since_ns);
    EACH(Use, use, footprint->uses) {
        bool is_static = use->started && !use->loaded && !use->is_private && file_is_machine_code(use->path);
        use->unseen |= is_static;
        footprint->partial |= use->unseen;
    }
    return footprint;
}

Footprint *footprint_parse(const char *log, size_t size, int64_t since_ns)
{
    return parse(NULL, log, size, since_ns);
}

static char *read_records(const PlacedVariant *placed, size_t *size, bool *is_whole)
{
    uint64_t wanted = 0;
    ssize_t got = pread(placed->footprint_fd, &wanted, sizeof wanted, offsetof(FootprintLog, wanted_bytes));
    size_t kept = MIN(wanted, FOOTPRINT_BYTES);
    char *records = g_malloc(kept + 1);
    if (got > 0)
        got = pread(placed->footprint_fd, records, kept, offsetof(FootprintLog, records));
    *size = (size_t)MAX(got, 0);
    *is_whole = (int64_t)wanted == got;
    return records;
}

bool footprint_mentions(const PlacedVariant *placed, const char *const *parts)
{
    size_t size;
    bool is_whole;
    g_autofree char *records = read_records(placed, &size, &is_whole);
    for (; *parts; parts++)
        if (memmem(records, size, *parts, strlen(*parts)))
            return true;
    return false;
}

bool footprint_visit(const PlacedVariant *placed, FootprintVisitor *visit, void *data)
{
    size_t size, at = 0;
    bool is_whole;
    g_autofree char *records = read_records(placed, &size, &is_whole);
    for (const char *record; (record = next_record(records, size, &at));) {
        g_autofree char *on_host = view_find(launcher_view(placed->launcher), record + 1);
        visit(data, (FootprintMark)record[0], on_host ? on_host : record + 1);
    }
    return is_whole;
}

void footprint_discard(const PlacedVariant *placed)
{
    fallocate(placed->footprint_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, sizeof(FootprintLog));
}

Footprint *footprint_collect(const PlacedVariant *placed, int64_t since_ns)
{
    size_t size;
    bool is_whole;
    g_autofree char *records = read_records(placed, &size, &is_whole);
    Footprint *footprint = parse(launcher_view(placed->launcher), records, size, since_ns);
    footprint->partial |= !is_whole;
    footprint_discard(placed);
    return footprint;
}

bool use_is_code(const Use *use)
{
    static const char *const compiled[] = { ".a",   ".o",   ".so",    ".jar",    ".class", ".pyc",
                                            ".ptx", ".whl", ".cubin", ".fatbin", ".wasm",  NULL };
    const char *extension = strrchr(use->path, '.');
    return use->loaded || use->imported || (use->started && file_is_machine_code(use->path)) ||
           (use->read && extension && g_strv_contains(compiled, extension));
}
