#include "daemon/executors/file_survey.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "daemon/executors/filestore.h"
#include "schema/util/fs.h"

enum { CODE_BYTES = 256 << 10 };

struct FileSurvey {
    GPtrArray *files;
    GHashTable *by_inode;
    GStringChunk *strings;
};

static void stored_file_free(void *data)
{
    StoredFile *file = data;
    g_ptr_array_unref(file->links);
    g_ptr_array_unref(file->job_dirs);
    g_free(file);
}

FileSurvey *file_survey_new(void)
{
    FileSurvey *survey = g_new(FileSurvey, 1);
    *survey = (FileSurvey){ g_ptr_array_new_with_free_func(stored_file_free),
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                            g_string_chunk_new(4096) };
    return survey;
}

void file_survey_free(FileSurvey *survey)
{
    if (!survey)
        return;
    g_ptr_array_unref(survey->files);
    g_hash_table_unref(survey->by_inode);
    g_string_chunk_free(survey->strings);
    g_free(survey);
}

static StoredFile *find_file(FileSurvey *survey, const struct stat *status)
{
    g_autofree char *key = g_strdup_printf("%ju:%ju", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino);
    StoredFile *file = g_hash_table_lookup(survey->by_inode, key);
    if (file)
        return file;
    file = g_new(StoredFile, 1);
    *file = (StoredFile){ .bytes = status->st_blocks * 512,
                          .links = g_ptr_array_new(),
                          .job_dirs = g_ptr_array_new(),
                          .other_links = (int64_t)status->st_nlink };
    g_ptr_array_add(survey->files, file);
    g_hash_table_insert(survey->by_inode, g_steal_pointer(&key), file);
    return file;
}

/* `job_dir` is NULL for a store. */
static void add_tree(FileSurvey *survey, const char *path, const char *job_dir, int64_t used_ns)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return;
    g_autoptr(GDir) dir = S_ISDIR(status.st_mode) ? g_dir_open(path, 0, NULL) : NULL;
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *child = g_build_filename(path, name, NULL);
        add_tree(survey, child, job_dir, used_ns);
    }
    if (!S_ISREG(status.st_mode))
        return;
    StoredFile *file = find_file(survey, &status);
    file->used_ns = MAX(file->used_ns, used_ns);
    file->is_code = file->is_code || (job_dir && status.st_size <= CODE_BYTES);
    if (file->is_code)
        return;
    file->other_links--;
    g_ptr_array_add(file->links, g_string_chunk_insert(survey->strings, path));
    if (job_dir)
        g_ptr_array_add(file->job_dirs, g_string_chunk_insert_const(survey->strings, job_dir));
}

void file_survey_add_store(FileSurvey *survey, const char *root)
{
    g_autofree char *path = g_build_filename(root, "files", NULL);
    add_tree(survey, path, NULL, 0);
}

void file_survey_add_finished_job(FileSurvey *survey, const char *job_dir)
{
    struct stat status;
    g_autofree char *path = g_build_filename(job_dir, "files", NULL);
    if (stat(path, &status) == 0)
        add_tree(survey, path, job_dir, status.st_mtime * SECOND_NS);
}

const GPtrArray *file_survey_files(const FileSurvey *survey)
{
    return survey->files;
}

bool stored_file_remove(const StoredFile *file)
{
    EACH(const char, job_dir, file->job_dirs) {
        /* A short link needs no free block. */
        g_autofree char *mark = g_build_filename(job_dir, FILES_REMOVED, NULL);
        if (symlink("files", mark) < 0 && errno != EEXIST)
            return false;
    }
    EACH(const char, path, file->links)
        if (!fs_remove(path, NULL))
            return false;
    return true;
}
