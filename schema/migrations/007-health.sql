-- Totals of what this host's daemon has done: see daemon/store/counters.h.
CREATE TABLE counters (
    name    TEXT NOT NULL,
    subject TEXT NOT NULL,
    kind    TEXT NOT NULL,
    value   INTEGER NOT NULL,
    PRIMARY KEY (name, subject, kind)
) WITHOUT ROWID;

-- A job that ran here has a submission, unless its scheduled run failed before that.
INSERT INTO counters
SELECT 'jobs', coalesce(executor, 'local'),
       CASE WHEN state = 'done' THEN coalesce(gate, 'incomplete') ELSE state END, count(*)
FROM jobs
WHERE finished_at IS NOT NULL AND members = 0 AND NOT backfill
  AND id IN (SELECT job FROM submissions UNION SELECT job FROM runs)
GROUP BY 2, 3;

-- Each device whose latest command after a lease has failed.
CREATE TABLE unrestored (
    device TEXT PRIMARY KEY,
    reason TEXT NOT NULL
) WITHOUT ROWID;

-- When the run ended, if it measured or found nothing new to measure.
ALTER TABLE runs ADD COLUMN succeeded_at INTEGER;
UPDATE runs SET succeeded_at = coalesce((SELECT finished_at FROM jobs WHERE id = runs.job), time)
WHERE outcome <> 'failure' AND detail IS NOT 'the previous run had not ended';
CREATE INDEX runs_by_outcome ON runs (schedule, outcome);
