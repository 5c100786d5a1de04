-- JSON: the `host` that measured a job which came in an archive, and its `job` there. NULL for this host's own.
ALTER TABLE jobs ADD COLUMN origin TEXT;
-- Whether it came in an archive, and was not made on this host.
ALTER TABLE renamed ADD COLUMN carried INTEGER NOT NULL DEFAULT 0;
CREATE INDEX renamed_by_job ON renamed (job);
CREATE INDEX imports_by_job ON imports (job);

-- What a finished job is known by on every host. It is given when the job ends, so a job that runs again after a
-- backup is restored gets another.
CREATE TABLE identities (
    job        INTEGER PRIMARY KEY REFERENCES jobs,
    uid        TEXT NOT NULL UNIQUE,
    stamp      INTEGER NOT NULL, -- rises when its own host changes it; by the clock, so also after a restore
    changed_at INTEGER NOT NULL  -- when it ended, changed or arrived here
);

-- Nothing here is random, since two copies of one database must give their jobs the same names.
INSERT INTO identities
SELECT id, printf('%x-%x-%x-%x-%.15g', id, submitted_at, finished_at, seed,
                  (SELECT total(value) FROM measurements WHERE job = id)), 1, finished_at
FROM jobs WHERE finished_at IS NOT NULL;

-- The jobs that an archive's job names, which may arrive after it.
CREATE TABLE mentions (
    job  INTEGER NOT NULL REFERENCES jobs,
    role TEXT NOT NULL, -- rerun_of; or in its bisection, confirmation or step
    step INTEGER,
    uid  TEXT NOT NULL
);
CREATE INDEX mentions_by_job ON mentions (job);
CREATE INDEX mentions_by_uid ON mentions (uid);

-- A procedure: inserting a job's id says that it has changed, and its sweep with it.
CREATE VIEW changed_jobs AS SELECT NULL AS job;
CREATE TRIGGER job_changed INSTEAD OF INSERT ON changed_jobs BEGIN
    UPDATE identities SET changed_at = strftime('%s', 'now'),
        stamp = iif((SELECT origin IS NULL FROM jobs WHERE id = new.job),
                      max(stamp + 1, strftime('%s', 'now') * 1000000), stamp)
    WHERE job IN (new.job, (SELECT parent FROM jobs WHERE id = new.job));
END;

CREATE TRIGGER job_added_finished AFTER INSERT ON jobs WHEN new.finished_at IS NOT NULL AND new.origin IS NULL BEGIN
    INSERT INTO identities VALUES (new.id, lower(hex(randomblob(16))), 1, strftime('%s', 'now'));
END;
CREATE TRIGGER finished_job_updated AFTER UPDATE ON jobs WHEN new.finished_at IS NOT NULL AND new.origin IS NULL BEGIN
    INSERT INTO changed_jobs VALUES (new.id);
    INSERT INTO identities SELECT new.id, lower(hex(randomblob(16))), 1, strftime('%s', 'now')
    WHERE NOT EXISTS (SELECT 1 FROM identities WHERE job = new.id);
END;
CREATE TRIGGER variant_placed AFTER UPDATE OF ordinal ON variants WHEN new.ordinal IS NOT old.ordinal BEGIN
    INSERT INTO changed_jobs VALUES (new.job);
END;
CREATE TRIGGER part_imported AFTER INSERT ON imports BEGIN
    INSERT INTO changed_jobs VALUES (new.job);
END;
CREATE TRIGGER value_moved AFTER UPDATE OF series ON measurements BEGIN
    INSERT INTO changed_jobs VALUES (new.job);
END;
