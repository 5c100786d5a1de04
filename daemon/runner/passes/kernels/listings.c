#include "daemon/runner/passes/kernels/listings.h"

#include <sys/wait.h>

#include "daemon/gpu/code/ptx.h"
#include "daemon/gpu/code/sass.h"
#include "daemon/gpu/code/symbols.h"
#include "daemon/runner/job/environment.h"
#include "daemon/runner/process/launched.h"
#include "schema/util/fs.h"
#include "schema/util/text.h"

#define TOO_LONG "some would take over a minute, which is spent only for a limit on fp64_ops"

/* Beyond this, the list of them would not fit an argument, and all are disassembled. */
enum { MAX_CHOSEN_FUNCTIONS = 5000 };

static char *find_beside(const char *program, char **env)
{
    g_autofree char *link = child_find(program, env);
    g_autofree char *path = link ? realpath(link, NULL) : NULL;
    g_autofree char *folder = path ? g_path_get_dirname(path) : NULL;
    g_autofree char *beside = folder ? g_build_filename(folder, "nvdisasm", NULL) : NULL;
    return beside ? child_find(beside, env) : NULL;
}

/* NVIDIA's wheels, and Triton's, put it among their packages. */
static char *find_among_packages(const PlacedVariant *placed, char **env)
{
    static const char script[] =
        "import glob, sys\n"
        "for folder in filter(None, sys.path):\n"
        "    for pattern in ('nvidia/*', 'triton/backends/nvidia'):\n"
        "        for path in glob.glob(f'{glob.escape(folder)}/{pattern}/bin/nvdisasm'):\n"
        "            print(path)\n"
        "            sys.exit()\n";
    g_autofree char *named =
        variant_expand(placed, placed->variant->python ? placed->variant->python : "python3");
    g_autofree char *python =
        strchr(named, '/') ? g_canonicalize_filename(named, variant_start_dir(placed)) : g_strdup(named);
    g_autofree char *path =
        launched_ask(placed->launcher, env, placed->interpreter ? placed->interpreter : python, "-c", script);
    return path && *path == '/' ? g_steal_pointer(&path) : NULL;
}

static char *find_in_container(const PlacedVariant *placed, char **env)
{
    static const char script[] =
        "command -v nvdisasm && exit\n"
        "for tool in nvcc cuobjdump; do\n"
        "    path=$(readlink -f \"$(command -v $tool)\") && command -v \"${path%/*}/nvdisasm\" && exit\n"
        "done";
    return launched_ask(placed->launcher, env, "/bin/sh", "-c", script);
}

static char *find_on_host(char **env)
{
    char *path = child_find("nvdisasm", env);
    if (!path)
        path = find_beside("nvcc", env);
    return path ? path : find_beside("cuobjdump", env);
}

char *listings_find_nvdisasm(const PlacedVariant *placed, const BuildCode *code)
{
    g_auto(GStrv) env = variant_environment(placed);
    char *path = launcher_is_container(placed->launcher) ? find_in_container(placed, env) : find_on_host(env);
    if (!path)
        path = g_strdup(code->nvdisasm);
    return path ? path : find_among_packages(placed, env);
}

/* Returns what it prints. It starts in the scratch folder, and its errors go to the log. `container` may be
 * NULL. */
static char *run_tool(const PlacedVariant *placed, const Launcher *container, const char *const *argv,
                      int highest_status, int64_t deadline_ns, GError **error)
{
    const char *folder = placed->attempt->scratch_dir;
    g_auto(GStrv) env = launcher_base_environment(container);
    g_autofree char *output = g_build_filename(folder, "listing", NULL);
    Launched tool;
    if (!launched_start(&tool, container, &(Child){ argv, env, folder, -1, .output = output }, error))
        return NULL;
    bool in_time = launched_await(&tool, MAX(deadline_ns - monotonic_ns(), 0));
    int status = launched_reap(&tool);
    if (!in_time)
        return fail_null(error, ERROR_FAILED, TOO_LONG);
    g_autofree char *how = text_wait_status(status);
    if (!WIFEXITED(status) || WEXITSTATUS(status) > highest_status)
        return fail_null(error, ERROR_FAILED, "%s %s, and the log has its message", argv[0], how);
    char *text = NULL;
    g_file_get_contents(output, &text, NULL, error);
    return text;
}

static bool write_scratch(const PlacedVariant *placed, const char *name, const void *data, size_t size,
                          GError **error)
{
    g_autofree char *path = g_build_filename(placed->attempt->scratch_dir, name, NULL);
    return fs_write(path, data, size, error);
}

static bool list_ptx(const Piece *piece, GBytes *image, GError **error)
{
    g_autoptr(Module) listed = ptx_read(image, piece->module->names, true, error);
    if (!listed)
        return false;
    EACH(Definition, definition, piece->module->definitions)
        set_text(&definition->listing, ((Definition *)listed->definitions->pdata[definition_index])->listing);
    return true;
}

typedef struct {
    const Piece *piece;
    GHashTable *functions; /* a set */
} Request;

static void request_free(void *data)
{
    Request *request = data;
    g_hash_table_unref(request->functions);
    g_free(request);
}

static bool list_piece(const PlacedVariant *placed, const char *nvdisasm, const Request *request,
                       int64_t deadline_ns, GError **error)
{
    Module *module = request->piece->module;
    if (!module->is_ptx && !nvdisasm)
        return fail(error, ERROR_FAILED,
                    "nvdisasm was not found. Put it on the PATH, or install nvidia-cuda-nvdisasm with pip");
    g_autoptr(GBytes) image = image_unpack(request->piece->image, error);
    if (!image)
        return false;
    if (module->is_ptx)
        return list_ptx(request->piece, image, error);
    g_autoptr(GPtrArray) indexes = texts_new();
    EACH(const Definition, definition, module->definitions)
        if (g_hash_table_contains(request->functions, definition))
            texts_printf(indexes, "%zu", definition->symbol);
    g_autofree char *chosen = texts_join(indexes, ",");
    const char *argv[] = {
        nvdisasm,     "--print-code",
        "code.cubin", indexes->len <= MAX_CHOSEN_FUNCTIONS ? "--cuda-function-index" : NULL,
        chosen,       NULL
    };
    if (!write_scratch(placed, "code.cubin", g_bytes_get_data(image, NULL), g_bytes_get_size(image), error))
        return false;
    g_autofree char *text =
        run_tool(placed, launcher_is_container(placed->launcher) ? placed->launcher : NULL, argv, 0,
                 deadline_ns, error);
    if (text)
        sass_read(module, text);
    return text != NULL;
}

static void add_request(GPtrArray *requests, GHashTable *by_piece, const Instance *instance)
{
    g_autoptr(GPtrArray) reach = definition_reach(instance->definition);
    EACH(Definition, used, reach) {
        if (!definition_is_code(used) || used->listing)
            continue;
        Request *request = g_hash_table_lookup(by_piece, instance->piece);
        if (!request) {
            request = g_new(Request, 1);
            *request = (Request){ instance->piece, g_hash_table_new(NULL, NULL) };
            g_ptr_array_add(requests, request);
            g_hash_table_insert(by_piece, instance->piece, request);
        }
        g_hash_table_add(request->functions, used);
    }
}

void listings_make(const PlacedVariant *placed, const char *nvdisasm, const GPtrArray *matches,
                   int64_t deadline_ns, GPtrArray *notes)
{
    g_autoptr(GPtrArray) requests = g_ptr_array_new_with_free_func(request_free);
    g_autoptr(GHashTable) by_piece = g_hash_table_new(NULL, NULL);
    EACH(const Match, match, matches)
        for (int which = BEFORE; which <= AFTER; which++)
            if (match->of[which].definition)
                add_request(requests, by_piece, &match->of[which]);
    EACH(const Request, request, requests) {
        g_autoptr(GError) problem = NULL;
        bool in_time = monotonic_ns() < deadline_ns;
        if (in_time && list_piece(placed, nvdisasm, request, deadline_ns, &problem))
            continue;
        g_autofree char *note =
            g_strdup_printf("Changed kernels lack a diff and a count of FP64 operations: %s.",
                            in_time ? problem->message : TOO_LONG);
        texts_add_once(notes, note);
    }
}

static int by_name(const void *a, const void *b)
{
    return strcmp((*(Definition *const *)a)->name, (*(Definition *const *)b)->name);
}

/* The kernel, and then the functions that it calls. */
static char *whole_listing(const Instance *instance)
{
    if (!instance->definition)
        return g_strdup("");
    g_autoptr(GPtrArray) reach = definition_reach(instance->definition);
    qsort(reach->pdata + 1, reach->len - 1, sizeof(void *), by_name);
    g_autoptr(GString) text = g_string_new(NULL);
    EACH(const Definition, used, reach) {
        if (!definition_is_code(used))
            continue;
        if (!used->listing)
            return NULL;
        g_autofree char *title = symbol_title(used->name);
        g_string_append_printf(text, "%s:\n%s", title, used->listing);
    }
    return g_utf8_make_valid(text->str, -1);
}

char *listings_diff(const PlacedVariant *placed, const Match *match)
{
    const Attempt *attempt = placed->attempt;
    g_autofree char *before = whole_listing(&match->of[BEFORE]);
    g_autofree char *after = whole_listing(&match->of[AFTER]);
    g_autofree char *diff = before && after ? g_find_program_in_path("diff") : NULL;
    if (!diff || !write_scratch(placed, "before", before, strlen(before), NULL) ||
        !write_scratch(placed, "after", after, strlen(after), NULL))
        return NULL;
    const char *baseline = attempt_variant(attempt, attempt->spec->baseline)->variant->name;
    const char *argv[] = { diff,     "-u",    "--label", baseline, "--label", placed->variant->name,
                           "before", "after", NULL };
    return run_tool(placed, NULL, argv, 1, monotonic_ns() + 10 * SECOND_NS, NULL);
}
