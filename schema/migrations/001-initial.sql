-- Times are seconds since 1970. Columns marked JSON hold JSON text.

CREATE TABLE jobs (
    id               INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused
    name             TEXT NOT NULL,
    state            TEXT NOT NULL,
    gate             TEXT,
    reasons          TEXT,                       -- JSON: why the gate is not "pass"
    error            TEXT,                       -- JSON: why the job failed
    progress         TEXT,
    owner            INTEGER NOT NULL,           -- the submitter's uid
    priority         INTEGER NOT NULL,
    device           TEXT NOT NULL,              -- as the spec asks for it
    gpus             TEXT,                       -- JSON: those that it may run on
    members          INTEGER NOT NULL DEFAULT 0, -- of a sweep, whose state and gate follow from theirs
    parent           INTEGER REFERENCES jobs,    -- the sweep that it is a member of
    schedule         TEXT,                       -- the one that submitted it
    rerun_of         INTEGER REFERENCES jobs,
    executor         TEXT,                       -- NULL for this host
    attached         INTEGER NOT NULL,           -- cancelled if its client goes
    seed             INTEGER NOT NULL,
    settings         TEXT NOT NULL,              -- JSON: parity, measure, gate and report
    environment      TEXT NOT NULL DEFAULT '{}', -- JSON: what all variants share
    findings         TEXT NOT NULL DEFAULT '{}', -- JSON: more members of the report
    submitted_at     INTEGER NOT NULL,
    started_at       INTEGER,
    measured_at      INTEGER,
    finished_at      INTEGER,
    attempt          INTEGER NOT NULL DEFAULT 0,
    interruptions    INTEGER NOT NULL DEFAULT 0,
    cancel_requested INTEGER NOT NULL DEFAULT 0,
    journal_offset   INTEGER NOT NULL DEFAULT 0  -- how much of this attempt's journal is stored
);
CREATE INDEX jobs_unfinished ON jobs (state, priority DESC, id) WHERE finished_at IS NULL;
CREATE INDEX jobs_by_name ON jobs (name, id);
CREATE INDEX jobs_by_parent ON jobs (parent) WHERE parent IS NOT NULL;
CREATE INDEX jobs_by_time ON jobs (measured_at);

CREATE TABLE submissions (
    job        INTEGER PRIMARY KEY REFERENCES jobs,
    submission TEXT NOT NULL -- JSON: the spec's text, the overrides and the pins
);

CREATE TABLE transitions (
    job    INTEGER NOT NULL REFERENCES jobs,
    time   INTEGER NOT NULL,
    state  TEXT NOT NULL,
    reason TEXT
);
CREATE INDEX transitions_by_job ON transitions (job);

CREATE TABLE variants (
    job          INTEGER NOT NULL REFERENCES jobs,
    position     INTEGER NOT NULL,
    name         TEXT NOT NULL,
    role         TEXT NOT NULL, -- baseline, reference, candidate or imported
    ref          TEXT,
    revision     TEXT,
    dirty        INTEGER NOT NULL,
    ordinal      INTEGER,       -- the revision's place in history
    snapshot     TEXT,           -- the commit that holds a dirty tree
    device       TEXT,          -- the model that it was measured on
    workload     TEXT,
    method       TEXT,
    check_result TEXT,          -- JSON
    environment  TEXT NOT NULL DEFAULT '{}',
    PRIMARY KEY (job, name)
);

CREATE TABLE cases (
    job       INTEGER NOT NULL REFERENCES jobs,
    position  INTEGER NOT NULL,
    name      TEXT NOT NULL,
    benchmark TEXT NOT NULL,
    axes      TEXT NOT NULL, -- JSON
    PRIMARY KEY (job, position)
) WITHOUT ROWID;

-- One row for each case and gated variant.
CREATE TABLE comparisons (
    job             INTEGER NOT NULL REFERENCES jobs,
    case_position   INTEGER NOT NULL,
    variant         TEXT NOT NULL,
    parity          TEXT NOT NULL,
    baseline_parity TEXT,
    detail          TEXT,
    notes           TEXT NOT NULL, -- JSON
    gate            TEXT NOT NULL,
    verdict         TEXT,
    ratio           REAL,
    low             REAL,
    high            REAL,
    rounds          INTEGER NOT NULL,
    more            TEXT,          -- JSON: further members of the report's entry
    PRIMARY KEY (job, case_position, variant)
) WITHOUT ROWID;

CREATE TABLE rounds (
    job           INTEGER NOT NULL REFERENCES jobs,
    case_position INTEGER NOT NULL,
    variant       TEXT NOT NULL,
    round         INTEGER NOT NULL,
    calls         INTEGER NOT NULL, -- in each block
    samples       TEXT NOT NULL,    -- JSON: for each metric, each block's value per call
    PRIMARY KEY (job, case_position, variant, round)
);

CREATE TABLE series (
    id        INTEGER PRIMARY KEY,
    name      TEXT NOT NULL,
    case_name TEXT NOT NULL,
    variant   TEXT NOT NULL,
    metric    TEXT NOT NULL,
    device    TEXT NOT NULL,
    workload  TEXT NOT NULL,
    method    TEXT NOT NULL,
    unit      TEXT NOT NULL,
    better    TEXT, -- lower or higher, where that is known
    UNIQUE (case_name, name, variant, metric, device, workload, method)
);

-- The median over rounds; or no value, and why.
CREATE TABLE measurements (
    job           INTEGER NOT NULL REFERENCES jobs,
    case_position INTEGER NOT NULL,
    series        INTEGER NOT NULL REFERENCES series,
    ordinal       INTEGER NOT NULL, -- the variant's, or else the job's measured_at
    value         REAL,
    why           TEXT,
    PRIMARY KEY (job, case_position, series)
) WITHOUT ROWID;
CREATE INDEX measurements_by_series ON measurements (series, ordinal);

-- Result files that say more than the tables above, for `export`.
CREATE TABLE documents (
    job     INTEGER NOT NULL REFERENCES jobs,
    variant TEXT NOT NULL,
    name    TEXT NOT NULL, -- its path in Ginkgo's data folder, or else any name
    text    TEXT NOT NULL,
    PRIMARY KEY (job, variant, name)
);

-- The digest of each imported job, and of each of its parts, so that none is stored twice.
CREATE TABLE imports (
    key TEXT PRIMARY KEY,
    job INTEGER NOT NULL REFERENCES jobs
) WITHOUT ROWID;

-- A commit's ordinal is its date, moved past those of its ancestors.
CREATE TABLE commits (
    hash    TEXT PRIMARY KEY,
    ordinal INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE schedules (
    name       TEXT PRIMARY KEY,
    owner      INTEGER NOT NULL,
    cron       TEXT NOT NULL,
    timezone   TEXT NOT NULL,
    due        INTEGER NOT NULL, -- the next run
    submission TEXT NOT NULL     -- JSON
);

-- One row for each time that a schedule came due.
CREATE TABLE runs (
    id          INTEGER PRIMARY KEY,
    schedule    TEXT NOT NULL,
    time        INTEGER NOT NULL,
    job         INTEGER REFERENCES jobs,
    outcome     TEXT, -- pass, regression, incomplete, failure or skipped; NULL until it ends
    detail      TEXT,
    fingerprint TEXT  -- of the commits and the environment
);
CREATE INDEX runs_by_schedule ON runs (schedule, id);
CREATE INDEX runs_open ON runs (schedule) WHERE outcome IS NULL;

-- The part of a job that is one job of a cluster's.
CREATE TABLE shards (
    job            INTEGER NOT NULL REFERENCES jobs,
    shard          INTEGER NOT NULL,
    name           TEXT NOT NULL,   -- unique, and stored before the cluster hears of it
    state          TEXT NOT NULL,   -- new, sending, sent or ended
    cluster_id     TEXT,
    journal_offset INTEGER NOT NULL DEFAULT 0,
    ending         TEXT,            -- JSON: the journal's `end` record, or one in its place
    tally          TEXT,            -- JSON: its share of the gate
    PRIMARY KEY (job, shard)
);

CREATE TABLE switches (name TEXT PRIMARY KEY) WITHOUT ROWID; -- those that are on, such as "paused"

-- For people who open the database: docs/history.md describes these, and later releases keep their columns.
CREATE VIEW results AS
SELECT m.job, s.name, s.case_name, s.variant, v.revision, v.dirty, s.device,
       strftime('%Y-%m-%dT%H:%M:%SZ', j.measured_at, 'unixepoch') AS time, m.ordinal,
       s.metric, m.value, s.unit, s.better, s.id AS series
FROM measurements m JOIN series s ON s.id = m.series JOIN jobs j ON j.id = m.job
JOIN variants v ON v.job = m.job AND v.name = s.variant
WHERE m.value IS NOT NULL;

CREATE VIEW verdicts AS
SELECT r.job, j.name, c.name AS case_name, r.variant, v.revision, v.device,
       strftime('%Y-%m-%dT%H:%M:%SZ', j.measured_at, 'unixepoch') AS time,
       r.parity, r.verdict, r.ratio, r.low, r.high, r.rounds, r.gate, r.detail
FROM comparisons r JOIN cases c ON c.job = r.job AND c.position = r.case_position
JOIN jobs j ON j.id = r.job JOIN variants v ON v.job = r.job AND v.name = r.variant;

CREATE VIEW environments AS
SELECT v.job, j.name, v.name AS variant, v.revision, json_patch(j.environment, v.environment) AS environment
FROM variants v JOIN jobs j ON j.id = v.job;
