PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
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
INSERT INTO jobs VALUES(1,'timed','done','pass','[]',NULL,NULL,0,0,'cpu',NULL,0,NULL,NULL,NULL,NULL,0,95421766,'{"parity":{"reference":"a","rtol":0.0,"atol":0.0,"output":true,"time_reference":false},"measure":{"metric":"completed_ns","threshold":0.02,"budget_s":600.0,"rounds":{"min":2,"max":2},"trace":false,"flush_l2":false},"gate":{"max_regression":1.1,"unsure":"pass","require_complete":false,"max_increase":{}},"report":{}}','{"host":"vm","cpu":"AMD EPYC","cpus":2,"architecture":"x86_64","kernel":"7.3.0-fc-v793","os":"Debian GNU/Linux 12 (bookworm)","load":6.79,"matrixd":"0.1.0","seed":95421766,"spec_sha256":"5c4862d41a1f0280550d55c6e04e80a234ef51ee2062f93a05a1df53882306f3","files":{"data":"6667b2d1aab6a00caa5aee5af8ad9f1465e567abf1c209d15727d57b3e8f6e5f"},"load_after":6.79}','{"coverage":[],"unmeasured":{"a":{"event_ns":"device is cpu","kernel_launches":"device is cpu","kernel_ns":"device is cpu","sync_calls":"device is cpu","sync_ns":"device is cpu","blocking_copies":"device is cpu","query_calls":"device is cpu","h2d_bytes":"device is cpu","d2h_bytes":"device is cpu","d2d_bytes":"device is cpu","device_allocs":"device is cpu","device_alloc_bytes":"device is cpu","device_peak_bytes":"device is cpu","device_retained_bytes":"device is cpu","pool_allocs":"device is cpu","pool_alloc_bytes":"device is cpu","pool_growth_bytes":"device is cpu","pool_peak_bytes":"device is cpu","pool_retained_bytes":"device is cpu","heap_allocs":"measure.trace is off","heap_alloc_bytes":"measure.trace is off","heap_peak_bytes":"measure.trace is off"},"b":{"event_ns":"device is cpu","kernel_launches":"device is cpu","kernel_ns":"device is cpu","sync_calls":"device is cpu","sync_ns":"device is cpu","blocking_copies":"device is cpu","query_calls":"device is cpu","h2d_bytes":"device is cpu","d2h_bytes":"device is cpu","d2d_bytes":"device is cpu","device_allocs":"device is cpu","device_alloc_bytes":"device is cpu","device_peak_bytes":"device is cpu","device_retained_bytes":"device is cpu","pool_allocs":"device is cpu","pool_alloc_bytes":"device is cpu","pool_growth_bytes":"device is cpu","pool_peak_bytes":"device is cpu","pool_retained_bytes":"device is cpu","heap_allocs":"measure.trace is off","heap_alloc_bytes":"measure.trace is off","heap_peak_bytes":"measure.trace is off"}},"timing":{"total_ns":648934701,"workload_ns":583481291}}',1798564274,1798564274,1798564274,1798564275,1,0,0,8100);
INSERT INTO jobs VALUES(2,'secret','done','fail','["1 variant failed the check"]',NULL,NULL,0,0,'cpu',NULL,0,NULL,NULL,NULL,NULL,0,396146219,'{"parity":{"reference":"default","rtol":0.0,"atol":0.0,"output":true,"time_reference":false},"measure":{"metric":"completed_ns","threshold":0.02,"budget_s":600.0,"rounds":{"min":6,"max":96},"trace":false,"flush_l2":false},"gate":{"max_regression":1.1,"unsure":"incomplete","require_complete":false,"max_increase":{}},"report":{}}','{"host":"vm","cpu":"AMD EPYC","cpus":2,"architecture":"x86_64","kernel":"7.3.0-fc-v793","os":"Debian GNU/Linux 12 (bookworm)","load":6.79,"matrixd":"0.1.0","seed":396146219,"spec_sha256":"8b6baa166b3a0fd365eaaf10893279559a66a1b011c9a9dc7bb1f5f97bfdbd5c","files":{"data":"6667b2d1aab6a00caa5aee5af8ad9f1465e567abf1c209d15727d57b3e8f6e5f"},"load_after":6.79}','{}',1798564275,1798564275,1798564275,1798564275,1,0,0,1178);
INSERT INTO jobs VALUES(3,'nightly','done','pass','[]',NULL,NULL,0,-1,'cpu',NULL,0,NULL,'nightly',NULL,NULL,0,1740613681,'{"parity":{"reference":"default","rtol":0.0,"atol":0.0,"output":true,"time_reference":false},"measure":{"metric":"completed_ns","threshold":0.02,"budget_s":600.0,"rounds":{"min":6,"max":96},"trace":false,"flush_l2":false},"gate":{"max_regression":1.1,"unsure":"incomplete","require_complete":false,"max_increase":{}},"report":{}}','{"host":"vm","cpu":"AMD EPYC","cpus":2,"architecture":"x86_64","kernel":"7.3.0-fc-v793","os":"Debian GNU/Linux 12 (bookworm)","load":6.79,"matrixd":"0.1.0","seed":1740613681,"spec_sha256":"8b6baa166b3a0fd365eaaf10893279559a66a1b011c9a9dc7bb1f5f97bfdbd5c","files":{"data":"6667b2d1aab6a00caa5aee5af8ad9f1465e567abf1c209d15727d57b3e8f6e5f"},"load_after":6.79}','{}',1798564275,1798564275,1798564275,1798564275,1,0,0,1036);
INSERT INTO jobs VALUES(4,'secret','queued',NULL,NULL,NULL,NULL,0,0,'cpu',NULL,0,NULL,NULL,NULL,NULL,0,40588789,'{"parity":{"reference":"default","rtol":0.0,"atol":0.0,"output":true,"time_reference":false},"measure":{"metric":"completed_ns","threshold":0.02,"budget_s":600.0,"rounds":{"min":6,"max":96},"trace":false,"flush_l2":false},"gate":{"max_regression":1.1,"unsure":"incomplete","require_complete":false,"max_increase":{}},"report":{}}','{}','{}',1798564275,NULL,NULL,NULL,0,0,0,0);
CREATE TABLE submissions (
    job        INTEGER PRIMARY KEY REFERENCES jobs,
    submission TEXT NOT NULL -- JSON: the spec's text, the overrides and the pins
);
INSERT INTO submissions VALUES(1,'{"spec":"name: timed\nsource: project\nfiles: [data]\nvariants: {a: {ref: HEAD}, b: {path: project}}\naxes: {n: [1, 2]}\nworkload: {command: cat \"$MATRIX_FILES/data\"}\nmeasure: {rounds: 2}\ngate: {unsure: pass}\n","file":"timed.yaml","directory":"/tmp/tmp.a91ZdOVbK5","pins":{"a":{"dirty":false,"prefix":"","origin":"/tmp/tmp.a91ZdOVbK5/project","revision":"b0b8b915e8aa96f456c64cda40397f987d33d231","ordinal":1798564274,"trees":[{"path":"","commit":"b0b8b915e8aa96f456c64cda40397f987d33d231"}]},"b":{"dirty":true,"prefix":"","origin":"/tmp/tmp.a91ZdOVbK5/project","revision":"b0b8b915e8aa96f456c64cda40397f987d33d231","ordinal":1798564274,"trees":[{"path":"","commit":"020796875aedb0ffbdec4ed12a75ae29a4ab6ba2"}]}}}');
INSERT INTO submissions VALUES(2,'{"spec":"name: secret\nvars: {hub_token: , status: 0}\nfiles: [data]\nenv: {HEADER: \"Bearer ${hub_token}\", DSN: \"host=db password=madeup-dsn\"}\ncheck: echo \"$HEADER $DSN\"; echo \"$hub_token\" | cat - data | cksum; exit $status\nschedule: {cron: \"0 2 29 2 *\", always: true}\n","file":"secret.yaml","directory":"/tmp/tmp.a91ZdOVbK5","set":{"hub_token":"madeup-finished","status":"1"}}');
INSERT INTO submissions VALUES(3,'{"spec":"name: secret\nvars: {hub_token: , status: 0}\nfiles: [data]\nenv: {HEADER: \"Bearer ${hub_token}\", DSN: \"host=db password=madeup-dsn\"}\ncheck: echo \"$HEADER $DSN\"; echo \"$hub_token\" | cat - data | cksum; exit $status\nschedule: {cron: \"0 2 29 2 *\", always: true}\n","file":"secret.yaml","directory":"/tmp/tmp.a91ZdOVbK5","name":"nightly","set":{"hub_token":"madeup-scheduled"},"added":1798564275428211,"run":1,"fingerprint":"6aa917f132bc439150b8e836da311696679bf456d45450709f4fcbbeb0eb8570"}');
INSERT INTO submissions VALUES(4,'{"spec":"name: secret\nvars: {hub_token: , status: 0}\nfiles: [data]\nenv: {HEADER: \"Bearer ${hub_token}\", DSN: \"host=db password=madeup-dsn\"}\ncheck: echo \"$HEADER $DSN\"; echo \"$hub_token\" | cat - data | cksum; exit $status\nschedule: {cron: \"0 2 29 2 *\", always: true}\n","file":"secret.yaml","directory":"/tmp/tmp.a91ZdOVbK5","set":{"hub_token":"madeup-queued"}}');
CREATE TABLE transitions (
    job    INTEGER NOT NULL REFERENCES jobs,
    time   INTEGER NOT NULL,
    state  TEXT NOT NULL,
    reason TEXT
);
INSERT INTO transitions VALUES(1,1798564274,'queued','submitted');
INSERT INTO transitions VALUES(1,1798564274,'building',NULL);
INSERT INTO transitions VALUES(1,1798564274,'waiting',NULL);
INSERT INTO transitions VALUES(1,1798564274,'measuring',NULL);
INSERT INTO transitions VALUES(1,1798564275,'done',NULL);
INSERT INTO transitions VALUES(2,1798564275,'queued','submitted');
INSERT INTO transitions VALUES(2,1798564275,'building',NULL);
INSERT INTO transitions VALUES(2,1798564275,'waiting',NULL);
INSERT INTO transitions VALUES(2,1798564275,'measuring',NULL);
INSERT INTO transitions VALUES(2,1798564275,'done',NULL);
INSERT INTO transitions VALUES(3,1798564275,'queued','submitted');
INSERT INTO transitions VALUES(3,1798564275,'building',NULL);
INSERT INTO transitions VALUES(3,1798564275,'waiting',NULL);
INSERT INTO transitions VALUES(3,1798564275,'measuring',NULL);
INSERT INTO transitions VALUES(3,1798564275,'done',NULL);
INSERT INTO transitions VALUES(4,1798564275,'queued','submitted');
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
INSERT INTO variants VALUES(1,0,'a','baseline','HEAD','b0b8b915e8aa96f456c64cda40397f987d33d231',0,1798564274,NULL,'AMD EPYC','35e73399b7320392e9bb47a62eac8eb21d6361aab8df32e78c6f6cd73dcbe2d0','command/1',NULL,'{"variables":{},"build":{"key":"d870a7a91c753f512d701d3cf084a29d81a04fdc2c81d3abbbbf450e228c637a","cached":false},"workload_sha256":"35e73399b7320392e9bb47a62eac8eb21d6361aab8df32e78c6f6cd73dcbe2d0"}');
INSERT INTO variants VALUES(1,1,'b','candidate',NULL,'b0b8b915e8aa96f456c64cda40397f987d33d231',1,1798564274,'020796875aedb0ffbdec4ed12a75ae29a4ab6ba2','AMD EPYC','35e73399b7320392e9bb47a62eac8eb21d6361aab8df32e78c6f6cd73dcbe2d0','command/1',NULL,'{"variables":{},"build":{"key":"a6aee3ef9b48e954a03d31c95a1bb7a9489650c33f491ed826937d577cfbc2db","cached":false},"workload_sha256":"35e73399b7320392e9bb47a62eac8eb21d6361aab8df32e78c6f6cd73dcbe2d0"}');
INSERT INTO variants VALUES(2,0,'default','baseline',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,'{"status":"failed","detail":"the check exited with status 1","log":"Bearer madeup-finished host=db password=madeup-dsn\n3090112299 21"}','{"variables":{"HEADER":"Bearer madeup-finished","DSN":"host=db password=madeup-dsn"},"build":{"key":"e9380b7501345f26bd9c00cc66c9e1deac2e67d9362615c11b8fda860211882c","cached":false}}');
INSERT INTO variants VALUES(3,0,'default','baseline',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,'{"status":"passed"}','{"variables":{"HEADER":"Bearer madeup-scheduled","DSN":"host=db password=madeup-dsn"},"build":{"key":"ad6de7e416a7be19cfe1b2ca9b1fbdf661b63431e667a08e6f28c47ee627cfd3","cached":false}}');
INSERT INTO variants VALUES(4,0,'default','baseline',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,'{}');
CREATE TABLE cases (
    job       INTEGER NOT NULL REFERENCES jobs,
    position  INTEGER NOT NULL,
    name      TEXT NOT NULL,
    benchmark TEXT NOT NULL,
    axes      TEXT NOT NULL, -- JSON
    PRIMARY KEY (job, position)
) WITHOUT ROWID;
INSERT INTO cases VALUES(1,0,'command[n=1]','command','{"n":"1"}');
INSERT INTO cases VALUES(1,1,'command[n=2]','command','{"n":"2"}');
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
INSERT INTO comparisons VALUES(1,0,'b','passed','passed','a verdict needs at least 6 rounds: raise --rounds','[]','pass','unsure',1.3746968600621500833,5.6884430157066905343e-17,33221594236713000.0,2,'{"changes":[]}');
INSERT INTO comparisons VALUES(1,1,'b','passed','passed','a verdict needs at least 6 rounds: raise --rounds','[]','pass','unsure',0.95044608399138497123,3.5955425444313199854e-48,2.5124101506562599099e+47,2,'{"changes":[]}');
CREATE TABLE rounds (
    job           INTEGER NOT NULL REFERENCES jobs,
    case_position INTEGER NOT NULL,
    variant       TEXT NOT NULL,
    round         INTEGER NOT NULL,
    calls         INTEGER NOT NULL, -- in each block
    samples       TEXT NOT NULL,    -- JSON: for each metric, each block's value per call
    PRIMARY KEY (job, case_position, variant, round)
);
INSERT INTO rounds VALUES(1,1,'b',1,1,'{"completed_ns":[9602187.0,2371030.0,11711946.0,5299452.0,10558775.0,7118378.0],"host_ns":[9602187.0,2371030.0,11711946.0,5299452.0,10558775.0,7118378.0]}');
INSERT INTO rounds VALUES(1,1,'a',1,1,'{"completed_ns":[14779076.0,12039906.0,15019294.0,7569411.0,4172980.0,10993804.0],"host_ns":[14779076.0,12039906.0,15019294.0,7569411.0,4172980.0,10993804.0]}');
INSERT INTO rounds VALUES(1,0,'b',1,1,'{"completed_ns":[9823937.0,14843622.0,11239821.0,5028879.0,11576254.0,12334556.0],"host_ns":[9823937.0,14843622.0,11239821.0,5028879.0,11576254.0,12334556.0]}');
INSERT INTO rounds VALUES(1,0,'a',1,1,'{"completed_ns":[9346875.0,8209978.0,7524855.0,12368456.0,7218988.0,5458510.0],"host_ns":[9346875.0,8209978.0,7524855.0,12368456.0,7218988.0,5458510.0]}');
INSERT INTO rounds VALUES(1,1,'b',2,1,'{"completed_ns":[15011122.0,13356001.0,5289106.0,5823084.0,5175187.0,2844387.0],"host_ns":[15011122.0,13356001.0,5289106.0,5823084.0,5175187.0,2844387.0]}');
INSERT INTO rounds VALUES(1,1,'a',2,1,'{"completed_ns":[8489895.0,11497005.0,2562986.0,3770740.0,9870446.0,3731171.0],"host_ns":[8489895.0,11497005.0,2562986.0,3770740.0,9870446.0,3731171.0]}');
INSERT INTO rounds VALUES(1,0,'a',2,1,'{"completed_ns":[4946876.0,1979776.0,4233060.0,4990542.0,10246328.0,7477414.0,7854127.0,6199716.0,7769971.0,6243832.0,4798475.0,10411174.0,4171558.0,5707742.0,8431889.0,4941058.0,6072357.0,8554742.0,4224948.0,5779589.0],"host_ns":[4946876.0,1979776.0,4233060.0,4990542.0,10246328.0,7477414.0,7854127.0,6199716.0,7769971.0,6243832.0,4798475.0,10411174.0,4171558.0,5707742.0,8431889.0,4941058.0,6072357.0,8554742.0,4224948.0,5779589.0]}');
INSERT INTO rounds VALUES(1,0,'b',2,1,'{"completed_ns":[2613472.0,2718238.0,4605265.0,5573301.0,16632212.0,10740696.0,8703124.0,9360766.0,7878442.0,11100323.0,12310530.0,5200064.0,5786940.0,8189818.0,4575701.0,8006364.0,5175647.0,3440346.0,5196288.0,7006480.0],"host_ns":[2613472.0,2718238.0,4605265.0,5573301.0,16632212.0,10740696.0,8703124.0,9360766.0,7878442.0,11100323.0,12310530.0,5200064.0,5786940.0,8189818.0,4575701.0,8006364.0,5175647.0,3440346.0,5196288.0,7006480.0]}');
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
INSERT INTO series VALUES(1,'timed','command[n=1]','a','completed_ns','AMD EPYC','35e73399b7320392e9bb47a62eac8eb21d6361aab8df32e78c6f6cd73dcbe2d0','command/1','ns','lower');
INSERT INTO series VALUES(2,'timed','command[n=1]','a','host_ns','AMD EPYC','35e73399b7320392e9bb47a62eac8eb21d6361aab8df32e78c6f6cd73dcbe2d0','command/1','ns','lower');
INSERT INTO series VALUES(3,'timed','command[n=1]','b','completed_ns','AMD EPYC','35e73399b7320392e9bb47a62eac8eb21d6361aab8df32e78c6f6cd73dcbe2d0','command/1','ns','lower');
INSERT INTO series VALUES(4,'timed','command[n=1]','b','host_ns','AMD EPYC','35e73399b7320392e9bb47a62eac8eb21d6361aab8df32e78c6f6cd73dcbe2d0','command/1','ns','lower');
INSERT INTO series VALUES(5,'timed','command[n=2]','a','completed_ns','AMD EPYC','35e73399b7320392e9bb47a62eac8eb21d6361aab8df32e78c6f6cd73dcbe2d0','command/1','ns','lower');
INSERT INTO series VALUES(6,'timed','command[n=2]','a','host_ns','AMD EPYC','35e73399b7320392e9bb47a62eac8eb21d6361aab8df32e78c6f6cd73dcbe2d0','command/1','ns','lower');
INSERT INTO series VALUES(7,'timed','command[n=2]','b','completed_ns','AMD EPYC','35e73399b7320392e9bb47a62eac8eb21d6361aab8df32e78c6f6cd73dcbe2d0','command/1','ns','lower');
INSERT INTO series VALUES(8,'timed','command[n=2]','b','host_ns','AMD EPYC','35e73399b7320392e9bb47a62eac8eb21d6361aab8df32e78c6f6cd73dcbe2d0','command/1','ns','lower');
CREATE TABLE measurements (
    job           INTEGER NOT NULL REFERENCES jobs,
    case_position INTEGER NOT NULL,
    series        INTEGER NOT NULL REFERENCES series,
    ordinal       INTEGER NOT NULL, -- the variant's, or else the job's measured_at
    value         REAL,
    why           TEXT,
    PRIMARY KEY (job, case_position, series)
) WITHOUT ROWID;
INSERT INTO measurements VALUES(1,0,1,1798564274,6896694.75,NULL);
INSERT INTO measurements VALUES(1,0,2,1798564274,6896694.75,NULL);
INSERT INTO measurements VALUES(1,0,3,1798564274,8902373.7499999999996,NULL);
INSERT INTO measurements VALUES(1,0,4,1798564274,8902373.7499999999996,NULL);
INSERT INTO measurements VALUES(1,1,5,1798564274,8823586.2499999999997,NULL);
INSERT INTO measurements VALUES(1,1,6,1798564274,8823586.2499999999997,NULL);
INSERT INTO measurements VALUES(1,1,7,1798564274,6958188.7500000000001,NULL);
INSERT INTO measurements VALUES(1,1,8,1798564274,6958188.7500000000001,NULL);
CREATE TABLE documents (
    job     INTEGER NOT NULL REFERENCES jobs,
    variant TEXT NOT NULL,
    name    TEXT NOT NULL, -- its path in Ginkgo's data folder, or else any name
    text    TEXT NOT NULL,
    PRIMARY KEY (job, variant, name)
);
CREATE TABLE imports (
    key TEXT PRIMARY KEY,
    job INTEGER NOT NULL REFERENCES jobs
) WITHOUT ROWID;
CREATE TABLE commits (
    hash    TEXT PRIMARY KEY,
    ordinal INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO commits VALUES('b0b8b915e8aa96f456c64cda40397f987d33d231',1798564274);
CREATE TABLE schedules (
    name       TEXT PRIMARY KEY,
    owner      INTEGER NOT NULL,
    cron       TEXT NOT NULL,
    timezone   TEXT NOT NULL,
    due        INTEGER NOT NULL, -- the next run
    submission TEXT NOT NULL     -- JSON
);
INSERT INTO schedules VALUES('nightly',0,'0 2 29 2 *','UTC',1835402400,'{"spec":"name: secret\nvars: {hub_token: , status: 0}\nfiles: [data]\nenv: {HEADER: \"Bearer ${hub_token}\", DSN: \"host=db password=madeup-dsn\"}\ncheck: echo \"$HEADER $DSN\"; echo \"$hub_token\" | cat - data | cksum; exit $status\nschedule: {cron: \"0 2 29 2 *\", always: true}\n","file":"secret.yaml","directory":"/tmp/tmp.a91ZdOVbK5","name":"nightly","set":{"hub_token":"madeup-scheduled"},"added":1798564275428211}');
CREATE TABLE runs (
    id          INTEGER PRIMARY KEY,
    schedule    TEXT NOT NULL,
    time        INTEGER NOT NULL,
    job         INTEGER REFERENCES jobs,
    outcome     TEXT, -- pass, regression, incomplete, failure or skipped; NULL until it ends
    detail      TEXT,
    fingerprint TEXT  -- of the commits and the environment
);
INSERT INTO runs VALUES(1,'nightly',1798564275,3,'pass','started by hand','6aa917f132bc439150b8e836da311696679bf456d45450709f4fcbbeb0eb8570');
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
CREATE TABLE switches (name TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO switches VALUES('paused');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('jobs',4);
CREATE INDEX jobs_unfinished ON jobs (state, priority DESC, id) WHERE finished_at IS NULL;
CREATE INDEX jobs_by_name ON jobs (name, id);
CREATE INDEX jobs_by_parent ON jobs (parent) WHERE parent IS NOT NULL;
CREATE INDEX jobs_by_time ON jobs (measured_at);
CREATE INDEX transitions_by_job ON transitions (job);
CREATE INDEX measurements_by_series ON measurements (series, ordinal);
CREATE INDEX runs_by_schedule ON runs (schedule, id);
CREATE INDEX runs_open ON runs (schedule) WHERE outcome IS NULL;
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
COMMIT;
PRAGMA user_version = 1; PRAGMA application_id = 1836348024;
