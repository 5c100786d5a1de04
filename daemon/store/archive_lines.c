#include "daemon/store/archive_lines.h"

// clang-format off
#define CELLS(...) (const Cell[]){ __VA_ARGS__, { 0 } }
#define NEEDS(member, kind, ...) { member, CELL_##kind, .required = true, __VA_ARGS__ }
#define MAY(member, kind, ...) { member, CELL_##kind, .required = false, __VA_ARGS__ }
#define CASE NEEDS("case", INT, .column = "case_position")

#define SERIES_KEY "name, case_name, variant, metric, device, workload, method"
#define ADD_SERIES "INSERT INTO series (" SERIES_KEY ", unit, better, former) "

/* A value's series is that of its job, case and variant, except in what the line says. */
#define VALUE_KEY                                                                                            \
    "coalesce(?9, j.name), coalesce(?10, c.name), ?3, ?4, coalesce(?11, v.device), "                         \
    "coalesce(?12, v.workload), coalesce(?13, v.method)"
#define VALUE_SUBJECT                                                                                        \
    " FROM jobs j JOIN cases c ON (c.job, c.position) = (?1, ?2) "                                           \
    "JOIN variants v ON (v.job, v.name) = (?1, ?3) "

const LineKind line_kinds[] = {
    { "job",
      CELLS(NEEDS("name", TEXT), NEEDS("origin", OBJECT), NEEDS("state", TEXT), MAY("gate", TEXT),
            MAY("reasons", ARRAY), MAY("error", OBJECT), MAY("progress", TEXT), NEEDS("priority", INT),
            NEEDS("device", TEXT), NEEDS("members", INT), MAY("schedule", TEXT), MAY("executor", TEXT),
            NEEDS("ab", BOOL), NEEDS("backfill", BOOL),
            NEEDS("seed", INT), NEEDS("attempt", INT), NEEDS("settings", OBJECT),
            NEEDS("environment", OBJECT), NEEDS("findings", OBJECT),
            NEEDS("submitted", TIME, .column = "submitted_at"), MAY("started", TIME, .column = "started_at"),
            MAY("measured", TIME, .column = "measured_at"), NEEDS("finished", TIME, .column = "finished_at")),
      .table = "jobs" },
    { "transition", CELLS(NEEDS("time", TIME), NEEDS("state", TEXT), MAY("reason", TEXT)),
      .table = "transitions" },
    { "mention", CELLS(NEEDS("role", TEXT), MAY("step", INT), NEEDS("uid", TEXT)), .table = "mentions",
      .select = OWN_MENTIONS " UNION SELECT role, step, uid FROM mentions WHERE job = ?1" },
    { "import", CELLS(NEEDS("key", TEXT)), .table = "imports" },
    { "variant",
      CELLS(NEEDS("position", INT), NEEDS("name", TEXT), NEEDS("role", TEXT), MAY("ref", TEXT),
            MAY("revision", TEXT), NEEDS("dirty", BOOL), MAY("ordinal", INT), MAY("snapshot", TEXT),
            MAY("device", TEXT), MAY("workload", TEXT), MAY("method", TEXT),
            MAY("check", OBJECT, .column = "check_result"), NEEDS("environment", OBJECT)),
      .table = "variants" },
    { "commit", CELLS(NEEDS("hash", TEXT), NEEDS("ordinal", INT)),
      .select = "SELECT hash, ordinal FROM commits WHERE hash IN (SELECT revision FROM variants WHERE job = ?1)",
      .store = { "REPLACE INTO commits (hash, ordinal) VALUES (?2, ?3)" } },
    { "case",
      CELLS(NEEDS("case", INT, .column = "position"), NEEDS("name", TEXT), NEEDS("benchmark", TEXT),
            NEEDS("axes", OBJECT)),
      .table = "cases" },
    { "comparison",
      CELLS(CASE, NEEDS("variant", TEXT), NEEDS("parity", TEXT), MAY("baseline_parity", TEXT),
            MAY("detail", TEXT), NEEDS("notes", ARRAY), NEEDS("gate", TEXT), MAY("verdict", TEXT),
            MAY("ratio", NUMBER), MAY("low", NUMBER), MAY("high", NUMBER), NEEDS("rounds", INT),
            MAY("more", OBJECT)),
      .table = "comparisons" },
    { "round",
      CELLS(CASE, NEEDS("variant", TEXT), NEEDS("round", INT), NEEDS("calls", INT), NEEDS("samples", OBJECT)),
      .table = "rounds" },
    { "value",
      CELLS(CASE, NEEDS("variant", TEXT), NEEDS("metric", TEXT), MAY("value", NUMBER), MAY("why", TEXT),
            NEEDS("unit", TEXT), MAY("better", TEXT), MAY("job_name", TEXT), MAY("case_name", TEXT),
            MAY("device", TEXT), MAY("workload", TEXT), MAY("method", TEXT), MAY("edition", TEXT),
            MAY("former", TEXT)),
      .select =
          "SELECT m.case_position, s.variant, s.metric, m.value, m.why, s.unit, s.better, "
          "nullif(s.name, j.name), nullif(s.case_name, c.name), nullif(s.device, v.device), "
          "nullif(s.workload, v.workload), nullif(s.method, v.method), m.edition, "
          "iif(m.edition ISNULL AND s.former = v.workload, s.former, NULL) "
          "FROM jobs j CROSS JOIN measurements m ON m.job = j.id CROSS JOIN series s ON s.id = m.series "
          "CROSS JOIN cases c ON (c.job, c.position) = (j.id, m.case_position) "
          "CROSS JOIN variants v ON (v.job, v.name) = (j.id, s.variant) "
          "WHERE j.id = ?1 ORDER BY m.case_position, m.series",
      .store = {
          ADD_SERIES "SELECT " VALUE_KEY ", ?7, ?8, ?15" VALUE_SUBJECT "WHERE j.id = ?1 "
          "ON CONFLICT (" SERIES_KEY ") DO UPDATE SET former = ?15 WHERE former ISNULL AND ?15 NOTNULL",
          "INSERT INTO measurements (job, case_position, series, ordinal, value, why, edition) "
          "SELECT ?1, ?2, s.id, 0, ?5, ?6, ?14" VALUE_SUBJECT "JOIN series s ON "
          "(s.name, s.case_name, s.variant, s.metric, s.device, s.workload, s.method) = (" VALUE_KEY ") "
          "WHERE j.id = ?1" } },
    { "rename",
      CELLS(CASE, NEEDS("variant", TEXT), NEEDS("metric", TEXT), NEEDS("unit", TEXT), MAY("better", TEXT),
            NEEDS("job_name", TEXT), NEEDS("device", TEXT), NEEDS("method", TEXT), NEEDS("from", TEXT),
            NEEDS("from_workload", TEXT), NEEDS("to", TEXT), NEEDS("to_workload", TEXT)),
      .select =
          "SELECT r.case_position, o.variant, o.metric, o.unit, o.better, o.name, o.device, o.method, "
          "o.case_name, o.workload, n.case_name, n.workload FROM renamed r CROSS JOIN series o ON o.id = r.old "
          "CROSS JOIN series n ON n.id = r.new WHERE r.job = ?1 ORDER BY r.turn",
      .store = {
          ADD_SERIES "VALUES (?7, ?10, ?3, ?4, ?8, ?11, ?9, ?5, ?6, NULL), "
          "(?7, ?12, ?3, ?4, ?8, ?13, ?9, ?5, ?6, NULL) ON CONFLICT DO NOTHING",
          "INSERT INTO renamed (old, new, job, case_position) VALUES ("
          "(SELECT id FROM series WHERE (" SERIES_KEY ") = (?7, ?10, ?3, ?4, ?8, ?11, ?9)), "
          "(SELECT id FROM series WHERE (" SERIES_KEY ") = (?7, ?12, ?3, ?4, ?8, ?13, ?9)), ?1, ?2)" } },
    /* A long one takes several lines. */
    { "document", CELLS(NEEDS("variant", TEXT), NEEDS("name", TEXT), NEEDS("text", TEXT)), .table = "documents",
      .select =
          "WITH RECURSIVE piece (id, start, size) AS (SELECT rowid, 1, length(text) FROM documents WHERE job = ?1 "
          "UNION ALL SELECT id, start + 4000000, size FROM piece WHERE start + 4000000 <= size ORDER BY 1, 2) "
          "SELECT variant, name, substr(text, start, 4000000) FROM piece CROSS JOIN documents d ON d.rowid = piece.id",
      .store = { "INSERT INTO documents (job, variant, name, text) VALUES (?1, ?2, ?3, ?4) "
                 "ON CONFLICT (job, variant, name) DO UPDATE SET text = text || excluded.text" } },
    { 0 },
};
// clang-format on

char *line_kind_columns(const LineKind *kind)
{
    GString *columns = g_string_new(NULL);
    for (const Cell *cell = kind->cells; cell->member; cell++)
        g_string_append_printf(columns, "%s\"%s\"", columns->len ? ", " : "",
                               cell->column ? cell->column : cell->member);
    return g_string_free(columns, false);
}
