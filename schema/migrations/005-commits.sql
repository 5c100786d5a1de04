-- The commits that jobs have measured, and their recent ancestors, which have no subject or forge.
CREATE TABLE revisions (
    hash    TEXT PRIMARY KEY,
    parents TEXT NOT NULL, -- JSON
    subject TEXT,
    forge   TEXT           -- the address of its repository's front page
) WITHOUT ROWID;

CREATE TABLE tags (
    repository TEXT NOT NULL, -- its forge, or else its checkout
    name       TEXT NOT NULL,
    hash       TEXT NOT NULL,
    checkout   TEXT,          -- the folder that it was last seen in
    PRIMARY KEY (repository, name)
) WITHOUT ROWID;
CREATE INDEX tags_by_hash ON tags (hash);
CREATE INDEX tags_by_checkout ON tags (checkout);

-- The repositories that jobs were submitted from, where a client can look for newer tags.
CREATE TABLE checkouts (
    turn INTEGER PRIMARY KEY, -- higher for those that were used later
    path TEXT NOT NULL UNIQUE
);

-- Whether `matrixctl ab` wrote the job's spec, as it also did for a rerun or a bisection of such a job. It calls
-- that spec "ab", and so may a user call a file. A spec with a secret is stored as JSON.
ALTER TABLE jobs ADD COLUMN ab INTEGER NOT NULL DEFAULT 0;

CREATE VIEW ab_submissions AS
SELECT job FROM submissions WHERE CASE WHEN json_valid(submission) THEN
    json_extract(submission, '$.file') = 'ab' AND
    (json_extract(submission, '$.spec') GLOB 'name: "*"?source: "*"?variants:?  baseline: {ref: "*' OR
     json_extract(submission, '$.spec') GLOB '{"name":*"variants":{"baseline":{"ref":*') END;

UPDATE jobs SET ab = 1 WHERE id IN (SELECT job FROM ab_submissions);

CREATE TRIGGER mark_ab AFTER INSERT ON submissions BEGIN
    UPDATE jobs SET ab = EXISTS (SELECT 1 FROM ab_submissions WHERE job = new.job) WHERE id = new.job;
END;
