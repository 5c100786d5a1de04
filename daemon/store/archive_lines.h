/* The lines of an archive's job, and where the database keeps what each says. For the store's own files.
 *
 * The types and members are the format, which later releases must read: when a table changes, change the SQL
 * here and keep those. A member that is added must be one that older archives can do without. */
#pragma once

#include "schema/util/base.h"

typedef enum { CELL_TEXT, CELL_INT, CELL_TIME, CELL_NUMBER, CELL_BOOL, CELL_OBJECT, CELL_ARRAY } CellKind;

/* One member of a line. If it is null it is left out. */
typedef struct {
    const char *member;
    CellKind kind;
    const char *column; /* if it is not the member's name */
    bool required;
} Cell;

typedef struct {
    const char *type;
    const Cell *cells; /* they end with one that has no member */
    /* Each cell is a column of this table, which also has `job`; or NULL. */
    const char *table;
    /* In place of the table's, where ?1 is the job. The first gives the cells in order. The others take them
     * from ?2 on, and the last of those must change a row. */
    const char *select, *store[3];
} LineKind;

/* In the order in which they are written, ending with one that has no type. The first is the `job` line. */
extern const LineKind line_kinds[];

/* The columns of its table, with commas between them. */
char *line_kind_columns(const LineKind *kind);

/* The `role`, `step` and `uid` of each stored job that the job ?1 names. */
#define OWN_MENTIONS                                                                                         \
    "SELECT role, step, uid FROM (SELECT 'rerun_of' AS role, NULL AS step, rerun_of AS job FROM jobs WHERE " \
    "id = ?1 "                                                                                               \
    "UNION SELECT 'confirmation', NULL, json_extract(findings, '$.bisect.confirmation') FROM jobs WHERE id " \
    "= ?1 "                                                                                                  \
    "UNION SELECT 'step', s.key, iif(s.type = 'object', json_extract(s.value, '$.job'), NULL) "              \
    "FROM jobs j, json_each(j.findings, '$.bisect.steps') s WHERE j.id = ?1 AND typeof(s.key) = 'integer') " \
    "JOIN identities USING (job)"

/* The type of a line that is a RepositoryNotes. */
#define REPOSITORY_LINE "repository"
