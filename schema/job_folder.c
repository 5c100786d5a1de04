#include "schema/job_folder.h"

#include "schema/journal.h"
#include "schema/util/fs.h"

JobDescription *job_folder_read(const char *dir, GError **error)
{
    g_autofree char *path = g_build_filename(dir, JOB_DESCRIPTION, NULL);
    g_autoptr(json_t) json = json_read_file(path, error);
    if (json && json_get_int(json, "format") != JOURNAL_FORMAT)
        return fail_null(error, ERROR_FAILED,
                         "%s was written by another version of matrixd: restart the daemon", path);
    JobDescription *description = job_description_from_json(json, error);
    if (description && !description->foreign)
        description->foreign = foreign_rules_new();
    return description;
}

bool job_folder_write(const char *dir, const JobDescription *description, GError **error)
{
    g_autofree char *path = g_build_filename(dir, JOB_DESCRIPTION, NULL);
    g_autoptr(json_t) json = job_description_to_json(description);
    g_autofree char *line = json_to_line(json);
    return fs_write_private(path, line, strlen(line), error);
}
