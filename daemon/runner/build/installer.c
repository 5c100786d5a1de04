#include "daemon/runner/build/installer.h"

#include "schema/util/embed.h"
#include "schema/util/fs.h"

extern const EmbeddedFile embedded_installer[];

json_t *installer_sources(void)
{
    json_t *sources = json_object();
    for (const EmbeddedFile *file = embedded_installer; file->name; file++)
        json_set_text(sources, file->name, file->data);
    return sources;
}

bool installer_place(const PlacedVariant *placed, GError **error)
{
    for (const EmbeddedFile *file = embedded_installer; file->name; file++) {
        g_autofree char *path =
            g_build_filename(placed->cache_entry, "include", "matrix", "install", file->name, NULL);
        if (!fs_write(path, file->data, file->size, error))
            return false;
    }
    return true;
}
