/* What an asv results folder says of the files in it, which lie at RESULTS/MACHINE/FILE. */
#pragma once

#include "schema/util/json.h"

/* Each member is NULL if its file is not there. */
typedef struct AsvFolder {
    char *path;         /* RESULTS/MACHINE */
    json_t *benchmarks; /* RESULTS/benchmarks.json */
    json_t *machine;    /* RESULTS/MACHINE/machine.json */
    char *project;      /* of an asv.conf.json one or two folders above RESULTS */
    GError *problem;    /* why benchmarks.json cannot be read */
} AsvFolder;

/* Makes `folder` that of a result file, unless it is already. It starts as zeros. */
bool asv_folder_enter(AsvFolder *folder, const char *file, GError **error);
void asv_folder_clear(AsvFolder *folder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AsvFolder, asv_folder_clear)

/* The date of a result file's commit, by a glance that is only good for putting files in order. 0 for a file
 * that is not in a machine's folder. */
int64_t asv_folder_peek_date(const char *path);
/* Whether a file is asv's configuration, or is among the pages and environments beside a results folder. */
bool asv_folder_is_aside(const char *path);
