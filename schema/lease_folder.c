#include "schema/lease_folder.h"

#include "schema/util/fs.h"

void *lease_folder_read(const char *dir, const char *name, const RecordType *type, GError **error)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    g_autoptr(json_t) json = json_read_file(path, error);
    return record_from_json(type, json, error);
}

bool lease_folder_write(const char *dir, const char *name, const RecordType *type, const void *record,
                        GError **error)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    g_autoptr(json_t) json = record_to_json(type, record);
    g_autofree char *line = json_to_line(json);
    return fs_write_private(path, line, strlen(line), error);
}
