#include "daemon/store/backfills.h"

#include "daemon/store/db.h"

/* Imported jobs have no submission, and so are left out. */
GPtrArray *backfills_find_measuring(Store *store, const MeasuredRequest *request, GError **error)
{
    return db_records(
        store, measuring_job_type(), error,
        "SELECT j.id AS job, j.finished_at IS NOT NULL AS 'ended:bool', "
        "json_extract(j.environment, '$.files') AS 'files:json', submission AS 'submission:json' "
        "FROM jobs j CROSS JOIN variants v ON (v.job, v.name) = (j.id, ?2) "
        "CROSS JOIN submissions ON submissions.job = j.id "
        "WHERE j.name = ?1 AND v.revision = ?3 AND NOT v.dirty AND v.ref IS NOT '@last' "
        "AND CASE WHEN j.finished_at IS NULL THEN NOT j.cancel_requested ELSE j.state = 'done' AND EXISTS "
        "(SELECT 1 FROM measurements m CROSS JOIN series s ON s.id = m.series "
        "WHERE m.job = j.id AND s.variant = ?2 AND m.value IS NOT NULL) END "
        "ORDER BY j.id DESC LIMIT 20",
        "ttt", request->name, request->variant, request->revision);
}
