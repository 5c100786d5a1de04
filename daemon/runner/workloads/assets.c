#include "daemon/runner/workloads/assets.h"

#include "schema/util/embed.h"
#include "schema/util/fs.h"

extern const EmbeddedFile embedded_header[], embedded_python[], embedded_stand_in[];

const char *assets_header(void)
{
    return embedded_header[0].data;
}

static bool install(const char *dir, const char *package, const EmbeddedFile *files, GError **error)
{
    for (const EmbeddedFile *file = files; file->name; file++) {
        g_autofree char *path = g_build_filename(dir, package, file->name, NULL);
        if (fs_size(path) != (int64_t)file->size && !fs_write(path, file->data, file->size, error))
            return false;
    }
    return true;
}

char *assets_install_python(const char *cache_dir, GError **error)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    for (const EmbeddedFile *file = embedded_python; file->name; file++)
        g_checksum_update(sum, (const guchar *)file->data, (gssize)file->size + 1);
    g_checksum_update(sum, (const guchar *)embedded_stand_in->data, (gssize)embedded_stand_in->size);
    g_autofree char *dir = g_strdup_printf("%s/python/%.16s", cache_dir, g_checksum_get_string(sum));
    if (!install(dir, "matrix_worker", embedded_python, error) || !install(dir, "", embedded_stand_in, error))
        return NULL;
    return g_steal_pointer(&dir);
}
