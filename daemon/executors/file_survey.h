/* For gc: the files of jobs, each with all the links to it that may go. */
#pragma once

#include "schema/util/base.h"

typedef struct FileSurvey FileSurvey;

typedef struct {
    int64_t bytes;
    int64_t used_ns; /* when the latest job that has it was submitted */
    GPtrArray *links, *job_dirs;
    int64_t other_links; /* of unfinished jobs, schedules and submissions on their way */
    bool is_code;        /* small enough to be a workload's source, of which a job may have the only copy */
} StoredFile;

FileSurvey *file_survey_new(void);
void file_survey_free(FileSurvey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileSurvey, file_survey_free)

void file_survey_add_store(FileSurvey *survey, const char *root);
void file_survey_add_finished_job(FileSurvey *survey, const char *job_dir);
/* The StoredFiles. Borrowed. */
const GPtrArray *file_survey_files(const FileSurvey *survey);

/* Marks its jobs as lacking it, and removes its links. */
bool stored_file_remove(const StoredFile *file);
