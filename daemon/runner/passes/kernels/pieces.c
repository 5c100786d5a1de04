#include "daemon/runner/passes/kernels/pieces.h"

#include <fcntl.h>

#include "daemon/gpu/code/cubin.h"
#include "daemon/gpu/code/ptx.h"
#include "daemon/runner/job/files.h"
#include "schema/util/text.h"

static void piece_free(void *data)
{
    Piece *piece = data;
    module_free(piece->module);
    g_free(piece->architecture);
    g_free(piece->problem);
    g_free(piece);
}

void build_code_free(BuildCode *code)
{
    if (!code)
        return;
    g_ptr_array_unref(code->pieces);
    g_ptr_array_unref(code->images);
    g_ptr_array_unref(code->files);
    g_free(code->unopened);
    g_free(code->nvdisasm);
    g_free(code);
}

/* A virtual environment has tens of thousands of other files, which are not worth opening. */
static bool may_hold_code(const char *path, const struct stat *status)
{
    static const char *const endings[] = { ".so", ".a", ".o", ".obj", ".cubin", ".fatbin", ".ptx", NULL };
    const char *name = strrchr(path, '/'), *ending = strrchr(name, '.');
    if (!S_ISREG(status->st_mode) || strstr(path, "/CompilerIdCUDA/"))
        return false;
    return (status->st_mode & S_IXUSR) || strstr(name, ".so.") ||
           (ending && text_index(ending, endings) >= 0);
}

static GBytes *map_file(BuildCode *code, const char *path)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, &problem);
    if (!file)
        set_text(&code->unopened, problem->message);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

static void add_file(BuildCode *code, const char *path, const char *label, const char *within)
{
    g_autoptr(GBytes) content = map_file(code, path);
    g_autoptr(GPtrArray) images = content ? images_find(content, path) : NULL;
    if (!images || images->len == 0)
        return;
    g_autofree char *file = g_build_filename(label, within, NULL);
    g_ptr_array_add(code->files, g_utf8_make_valid(file, -1));
    EACH(const Image, image, images) {
        Piece *piece = g_new0(Piece, 1);
        piece->file = code->files->pdata[code->files->len - 1];
        piece->image = image;
        g_ptr_array_add(code->pieces, piece);
    }
    g_ptr_array_add(code->images, g_steal_pointer(&images));
}

/* `seen` has the files so far, so that a library is not found again by its links. */
static void add_folder(BuildCode *code, const char *folder, const char *label, GHashTable *seen)
{
    g_autoptr(GPtrArray) paths = files_walk(folder, NULL);
    g_autoptr(GPtrArray) links = g_ptr_array_new();
    text_sort(paths);
    for (guint i = 0; i < paths->len + links->len; i++) {
        bool follow = i >= paths->len;
        char *path = follow ? links->pdata[i - paths->len] : paths->pdata[i];
        struct stat status;
        if (fstatat(AT_FDCWD, path, &status, follow ? 0 : AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        if (S_ISLNK(status.st_mode))
            g_ptr_array_add(links, path);
        if (!may_hold_code(path, &status) ||
            !g_hash_table_add(seen,
                              g_strdup_printf("%ju %ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino)))
            continue;
        if (g_str_has_suffix(path, "/nvdisasm"))
            set_text(&code->nvdisasm, path);
        else
            add_file(code, path, label, path + strlen(folder));
    }
}

BuildCode *build_code_find(const PlacedVariant *placed)
{
    BuildCode *code = g_new0(BuildCode, 1);
    code->pieces = g_ptr_array_new_with_free_func(piece_free);
    code->images = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    code->files = texts_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *build_dir = g_build_filename(placed->cache_entry, "build", NULL);
    add_folder(code, build_dir, "build", seen);
    if (placed->checkout_dir)
        add_folder(code, placed->checkout_dir, "source", seen);
    add_folder(code, placed->files_dir, "files", seen);
    return code;
}

bool piece_read(Piece *piece, GStringChunk *names)
{
    if (piece->module || piece->problem)
        return piece->module != NULL;
    g_autoptr(GError) problem = NULL;
    g_autoptr(GBytes) bytes = image_unpack(piece->image, &problem);
    bool is_ptx = piece->image->kind == IMAGE_PTX;
    if (bytes)
        piece->module = is_ptx ? ptx_read(bytes, names, false, &problem) : cubin_read(bytes, names, &problem);
    if (!piece->module) {
        piece->problem = g_strdup(problem->message);
        return false;
    }
    piece->architecture =
        g_strdup_printf("%s_%d%s", is_ptx ? "compute" : "sm", piece->module->sm, piece->image->suffix);
    return true;
}
