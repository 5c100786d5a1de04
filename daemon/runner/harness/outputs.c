#include "daemon/runner/harness/outputs.h"

#include <sys/stat.h>

#include "daemon/runner/harness/turn.h"

enum { TURN_BYTES = 64 << 20, MAX_DEPTH = 4 };

typedef struct {
    Journal *outputs;
    const Suite *suite;
    const PlacedVariant *placed;
    const char *root, *subfolder;
    int64_t left_bytes;
} Keeper;

static void keep_file(Keeper *keeper, const char *path, int64_t size_bytes)
{
    if (size_bytes > keeper->left_bytes) {
        attempt_note(keeper->suite->attempt, "%s writes more than %d MiB, so not all of its files were kept.",
                     keeper->suite->id->name, TURN_BYTES >> 20);
        return;
    }
    keeper->left_bytes -= size_bytes;
    g_autofree char *bytes = NULL;
    size_t size;
    if (!g_file_get_contents(path, &bytes, &size, NULL))
        return;
    g_autofree char *data = g_base64_encode((const guchar *)bytes, size);
    g_autofree char *name = g_build_filename(keeper->subfolder, path + strlen(keeper->root) + 1, NULL);
    journal_write(keeper->outputs, "output",
                  json_pack("{ss ss so ss}", "variant", keeper->placed->variant->name, "suite",
                            keeper->suite->id->name, "file", json_text(name), "data", data));
}

/* A harness that failed may leave anything, such as a dangling link, and the rest is then worth the more. */
static void keep_folder(Keeper *keeper, const char *folder, int depth)
{
    g_autoptr(GDir) dir = depth < MAX_DEPTH ? g_dir_open(folder, 0, NULL) : NULL;
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if (stat(path, &status) < 0)
            continue;
        if (S_ISDIR(status.st_mode))
            keep_folder(keeper, path, depth + 1);
        else if (S_ISREG(status.st_mode))
            keep_file(keeper, path, status.st_size);
    }
}

void outputs_keep(Journal *outputs, const Suite *suite, const PlacedVariant *placed, const char *subfolder)
{
    g_autofree char *path = turn_output_path(suite->attempt);
    g_autofree char *root = g_path_get_dirname(path);
    keep_folder(&(Keeper){ outputs, suite, placed, root, subfolder, TURN_BYTES }, root, 0);
}
