#include "daemon/runner/passes/profile/entries.h"

#include <inttypes.h>

#include "daemon/runner/passes/profile/places.h"
#include "daemon/runner/passes/profile/symbols.h"
#include "daemon/worker/sampler/log.h"
#include "schema/util/fs.h"

typedef enum {
    CODE_OF_OTHERS,
    CODE_OF_INTERPRETER,
    CODE_OF_WORKER,  /* the workload's stack starts after it */
    CODE_OF_SAMPLER, /* left out */
} CodeOwner;

typedef struct {
    uint64_t start, end, offset;
    const char *path; /* interned; NULL for memory that is no file's */
    bool is_known;    /* and so are these */
    CodeOwner owner;
    Symbols *symbols;
} Region;

typedef struct {
    const Site *program;
    GArray *regions;   /* in order */
    GHashTable *codes; /* sites, by key */
} Process;

GHashTable *entries_symbols_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)symbols_free);
}

static void process_free(void *data)
{
    Process *process = data;
    g_array_unref(process->regions);
    g_hash_table_unref(process->codes);
    g_free(process);
}

static Process *find_process(GHashTable *processes, int64_t pid)
{
    Process *process = g_hash_table_lookup(processes, GSIZE_TO_POINTER(pid));
    if (process)
        return process;
    process = g_new(Process, 1);
    *process = (Process){ site_label("(a process)"), g_array_new(false, false, sizeof(Region)),
                          g_hash_table_new(NULL, NULL) };
    g_hash_table_insert(processes, GSIZE_TO_POINTER(pid), process);
    return process;
}

static const char *file_of(const EntryReader *reader, char *path)
{
    if (g_str_has_suffix(path, " (deleted)"))
        path[strlen(path) - strlen(" (deleted)")] = '\0';
    if (reader->library && strstr(path, "/.matrix-") == strrchr(path, '/') && *path == '/')
        return g_intern_string(reader->library);
    return *path == '/' || streq(path, "[vdso]") ? g_intern_string(path) : NULL;
}

static void read_maps(const EntryReader *reader, Process *process, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    if (!lines[0])
        return;
    g_autofree char *program = g_path_get_basename(lines[0]);
    g_autofree char *label = g_strdup_printf("(%s)", program);
    process->program = site_label(label);
    g_array_set_size(process->regions, 0);
    for (char **line = lines + 1; *line; line++) {
        Region region = { 0 };
        int path_at = 0;
        // NOLINTNEXTLINE(cert-err34-c)
        sscanf(*line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %*s %*s %n", &region.start, &region.end,
               &region.offset, &path_at);
        if (!path_at)
            continue;
        region.path = file_of(reader, *line + path_at);
        g_array_append_val(process->regions, region);
    }
}

static void read_code(Process *process, const CodeEntry *entry, size_t size_bytes)
{
    size_t room = size_bytes - sizeof *entry, name_bytes = strnlen(entry->texts, room);
    if (name_bytes == room)
        return;
    g_autofree char *name = g_strndup(entry->texts, name_bytes);
    g_autofree char *path = g_strndup(entry->texts + name_bytes + 1, room - name_bytes - 1);
    const Site *site = site_intern((Site){ SITE_PYTHON, (int)entry->line, name, path, NULL });
    g_hash_table_insert(process->codes, GSIZE_TO_POINTER(entry->key), (void *)site);
}

static int compare_to_region(const void *address, const void *data)
{
    const Region *region = data;
    return (*(const uint64_t *)address >= region->end) - (*(const uint64_t *)address < region->start);
}

static CodeOwner owner_of(const char *path)
{
    if (g_str_has_suffix(path, "/libmatrix-sampler.so"))
        return CODE_OF_SAMPLER;
    if (g_str_has_suffix(path, "/matrix-worker") || g_str_has_suffix(path, "/libmatrix-gpu.so"))
        return CODE_OF_WORKER;
    return places_is_interpreter(path) ? CODE_OF_INTERPRETER : CODE_OF_OTHERS;
}

/* What is private to a container is copied out, since an image is unmounted when its process ends. */
static const char *find_readable(const EntryReader *reader, const char *path)
{
    const int64_t largest_bytes = 256 << 20;
    g_autofree char *on_host = *path == '/' ? view_find(reader->view, path) : g_strdup(path);
    if (on_host)
        return g_intern_string(on_host);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, path, -1);
    g_autofree char *copy = g_build_filename(reader->copy_dir, name, NULL);
    g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", reader->outer_pid, path);
    if (access(copy, F_OK) < 0 && g_file_test(inside, G_FILE_TEST_IS_REGULAR) &&
        fs_size(inside) <= largest_bytes)
        fs_copy(inside, copy, NULL);
    return g_intern_string(copy);
}

static const Region *find_region(const EntryReader *reader, const Process *process, uint64_t address)
{
    Region *region = process->regions->len ? bsearch(&address, process->regions->data, process->regions->len,
                                                     sizeof *region, compare_to_region)
                                           : NULL;
    if (!region || region->is_known || !region->path)
        return region;
    region->is_known = true;
    region->owner = owner_of(region->path);
    if (region->owner == CODE_OF_WORKER || region->owner == CODE_OF_SAMPLER)
        return region;
    const char *file = find_readable(reader, region->path);
    if (!g_hash_table_contains(reader->symbols, file))
        g_hash_table_insert(reader->symbols, (void *)file, symbols_open(region->path, file));
    region->symbols = g_hash_table_lookup(reader->symbols, file);
    return region;
}

/* These fill `sites` from the innermost. A function that calls itself is there once. */
static void add_site(GPtrArray *sites, const Site *site)
{
    if (sites->len == 0 || sites->pdata[sites->len - 1] != site)
        g_ptr_array_add(sites, (void *)site);
}

/* Under Python it takes what the innermost Python function called, and the interpreter's own time is that
 * function's. Returns whether the stack goes on in Python. */
static bool add_native(const EntryReader *reader, const Process *process, const SampleEntry *entry,
                       GPtrArray *sites)
{
    for (int i = 0; i < entry->native_frames; i++) {
        const Region *region = find_region(reader, process, entry->frames[i]);
        if (!region || region->owner == CODE_OF_SAMPLER)
            continue;
        if (region->owner == CODE_OF_WORKER) {
            if (entry->python_frames)
                g_ptr_array_set_size(sites, 0);
            return false;
        }
        if (!region->symbols) {
            add_site(sites, site_label("(code compiled at run time)"));
            continue;
        }
        const GPtrArray *found =
            symbols_find(region->symbols, entry->frames[i] - region->start + region->offset);
        bool is_interpreter = entry->python_frames && region->owner == CODE_OF_INTERPRETER;
        if (is_interpreter && streq(((const Site *)found->pdata[0])->name, "_PyEval_EvalFrameDefault"))
            break;
        for (guint depth = found->len; !is_interpreter && depth-- > 0;)
            add_site(sites, found->pdata[depth]);
    }
    return true;
}

static bool is_comprehension(const Site *site)
{
    return g_str_has_suffix(site->name, "comp>") || g_str_has_suffix(site->name, "<genexpr>");
}

static bool is_of_worker(const Site *site)
{
    return strstr(site->path, "/matrix_worker/");
}

static void add_python(const Process *process, const SampleEntry *entry, GPtrArray *sites)
{
    for (int i = entry->native_frames; i < entry->native_frames + entry->python_frames; i++) {
        const Site *site = g_hash_table_lookup(process->codes, GSIZE_TO_POINTER(entry->frames[i]));
        /* The interpreter's trampolines have these for files. */
        if (!site || streq(site->path, "<shim>") || streq(site->path, "__init__"))
            continue;
        if (is_of_worker(site))
            return;
        /* People take a comprehension for a part of its function, and so does Python from 3.12 on. */
        const Site *callee = sites->len ? sites->pdata[sites->len - 1] : NULL;
        if (callee && callee->path == site->path && is_comprehension(callee))
            g_ptr_array_remove_index(sites, sites->len - 1);
        add_site(sites, site);
    }
}

/* Around each call that has a reset, a Python worker takes a microsecond that is sampled and was not timed.
 */
static bool is_between_calls(const Process *process, const SampleEntry *entry)
{
    const Site *site =
        entry->python_frames
            ? g_hash_table_lookup(process->codes, GSIZE_TO_POINTER(entry->frames[entry->native_frames]))
            : NULL;
    return site && is_of_worker(site) && g_str_has_suffix(site->name, "repeat_between");
}

static void read_sample(const EntryReader *reader, const Process *process, const SampleEntry *entry,
                        size_t size_bytes, bool is_loading, GPtrArray *sites)
{
    if (sizeof *entry + sizeof *entry->frames * (entry->native_frames + entry->python_frames) > size_bytes ||
        entry->weight_ns <= 0)
        return;
    g_ptr_array_set_size(sites, 0);
    if (is_loading)
        add_site(sites, site_label("(loading)"));
    if (add_native(reader, process, entry, sites))
        add_python(process, entry, sites);
    if (entry->head.pid != reader->worker)
        add_site(sites, process->program);
    else if (!entry->on_caller)
        add_site(sites, site_label(OTHER_THREADS));
    for (guint i = 0; i < sites->len / 2; i++) {
        void *inner = sites->pdata[i];
        sites->pdata[i] = sites->pdata[sites->len - 1 - i];
        sites->pdata[sites->len - 1 - i] = inner;
    }
    stack_samples_add(reader->samples, sites, reader->round, (double)entry->weight_ns,
                      entry->on_caller && !entry->waiting && !is_between_calls(process, entry));
}

void entries_read(const EntryReader *reader, const void *entries, size_t size_bytes)
{
    g_autoptr(GHashTable) processes = g_hash_table_new_full(NULL, NULL, NULL, process_free);
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    for (size_t offset = 0; offset + sizeof(EntryHead) <= size_bytes;) {
        const EntryHead *head = (const void *)((const char *)entries + offset);
        size_t size = head->size_bytes;
        /* A writer that was killed before it wrote anything has left zeros. */
        if (size < sizeof *head || size % 8 || size > size_bytes - offset) {
            offset += 8;
            continue;
        }
        offset += size;
        Process *process = find_process(processes, head->pid);
        if (head->type == ENTRY_MAPS) {
            g_autofree char *text = g_strndup((const char *)(head + 1), size - sizeof *head);
            read_maps(reader, process, text);
        } else if (head->type == ENTRY_CODE && size >= sizeof(CodeEntry)) {
            read_code(process, (const CodeEntry *)head, size);
        } else if ((head->type == ENTRY_SAMPLE || head->type == ENTRY_LOADING) &&
                   size >= sizeof(SampleEntry)) {
            read_sample(reader, process, (const SampleEntry *)head, size, head->type == ENTRY_LOADING, sites);
        }
    }
}
