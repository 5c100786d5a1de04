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
INSERT INTO jobs VALUES(1,'timed','done','pass','[]',NULL,NULL,0,0,'cpu',NULL,0,NULL,NULL,NULL,NULL,0,23505900,'{"parity":{"reference":"a","rtol":0.0,"atol":0.0,"output":true,"time_reference":false},"measure":{"metric":"completed_ns","threshold":0.02,"budget_s":600.0,"rounds":{"min":2,"max":2},"trace":false,"flush_l2":false},"gate":{"max_regression":1.1,"unsure":"pass","require_complete":false,"max_increase":{}},"report":{}}','{"host":"vm","cpu":"AMD EPYC","cpus":2,"architecture":"x86_64","kernel":"7.3.0-fc-v793","os":"Debian GNU/Linux 12 (bookworm)","load":5.58,"matrixd":"0.1.0","seed":23505900,"spec_sha256":"5c4862d41a1f0280550d55c6e04e80a234ef51ee2062f93a05a1df53882306f3","files":{"data":"6667b2d1aab6a00caa5aee5af8ad9f1465e567abf1c209d15727d57b3e8f6e5f"},"load_after":5.58}','{"coverage":[],"unmeasured":{"a":{"event_ns":"device is cpu","kernel_launches":"device is cpu","kernel_ns":"device is cpu","sync_calls":"device is cpu","sync_ns":"device is cpu","blocking_copies":"device is cpu","query_calls":"device is cpu","h2d_bytes":"device is cpu","d2h_bytes":"device is cpu","d2d_bytes":"device is cpu","device_allocs":"device is cpu","device_alloc_bytes":"device is cpu","device_peak_bytes":"device is cpu","device_retained_bytes":"device is cpu","pool_allocs":"device is cpu","pool_alloc_bytes":"device is cpu","pool_growth_bytes":"device is cpu","pool_peak_bytes":"device is cpu","pool_retained_bytes":"device is cpu","heap_allocs":"measure.trace is off","heap_alloc_bytes":"measure.trace is off","heap_peak_bytes":"measure.trace is off"},"b":{"event_ns":"device is cpu","kernel_launches":"device is cpu","kernel_ns":"device is cpu","sync_calls":"device is cpu","sync_ns":"device is cpu","blocking_copies":"device is cpu","query_calls":"device is cpu","h2d_bytes":"device is cpu","d2h_bytes":"device is cpu","d2d_bytes":"device is cpu","device_allocs":"device is cpu","device_alloc_bytes":"device is cpu","device_peak_bytes":"device is cpu","device_retained_bytes":"device is cpu","pool_allocs":"device is cpu","pool_alloc_bytes":"device is cpu","pool_growth_bytes":"device is cpu","pool_peak_bytes":"device is cpu","pool_retained_bytes":"device is cpu","heap_allocs":"measure.trace is off","heap_alloc_bytes":"measure.trace is off","heap_peak_bytes":"measure.trace is off"}},"timing":{"total_ns":769769431,"workload_ns":724892349}}',1798565905,1798565905,1798565905,1798565906,1,0,0,9427);
INSERT INTO jobs VALUES(2,'secret','done','fail','["1 variant failed the check"]',NULL,NULL,0,0,'cpu',NULL,0,NULL,NULL,NULL,NULL,0,72272501,'{"parity":{"reference":"default","rtol":0.0,"atol":0.0,"output":true,"time_reference":false},"measure":{"metric":"completed_ns","threshold":0.02,"budget_s":600.0,"rounds":{"min":6,"max":96},"trace":false,"flush_l2":false},"gate":{"max_regression":1.1,"unsure":"incomplete","require_complete":false,"max_increase":{}},"report":{}}','{"host":"vm","cpu":"AMD EPYC","cpus":2,"architecture":"x86_64","kernel":"7.3.0-fc-v793","os":"Debian GNU/Linux 12 (bookworm)","load":5.58,"matrixd":"0.1.0","seed":72272501,"spec_sha256":"8b6baa166b3a0fd365eaaf10893279559a66a1b011c9a9dc7bb1f5f97bfdbd5c","files":{"data":"6667b2d1aab6a00caa5aee5af8ad9f1465e567abf1c209d15727d57b3e8f6e5f"},"load_after":5.58}','{}',1798565906,1798565906,1798565906,1798565906,1,0,0,1177);
INSERT INTO jobs VALUES(3,'nightly','done','pass','[]',NULL,NULL,0,-1,'cpu',NULL,0,NULL,'nightly',NULL,NULL,0,2028550644,'{"parity":{"reference":"default","rtol":0.0,"atol":0.0,"output":true,"time_reference":false},"measure":{"metric":"completed_ns","threshold":0.02,"budget_s":600.0,"rounds":{"min":6,"max":96},"trace":false,"flush_l2":false},"gate":{"max_regression":1.1,"unsure":"incomplete","require_complete":false,"max_increase":{}},"report":{}}','{"host":"vm","cpu":"AMD EPYC","cpus":2,"architecture":"x86_64","kernel":"7.3.0-fc-v793","os":"Debian GNU/Linux 12 (bookworm)","load":5.58,"matrixd":"0.1.0","seed":2028550644,"spec_sha256":"8b6baa166b3a0fd365eaaf10893279559a66a1b011c9a9dc7bb1f5f97bfdbd5c","files":{"data":"6667b2d1aab6a00caa5aee5af8ad9f1465e567abf1c209d15727d57b3e8f6e5f"},"load_after":5.58}','{}',1798565906,1798565906,1798565906,1798565906,1,0,0,1036);
INSERT INTO jobs VALUES(4,'rotated','done','pass','[]',NULL,NULL,0,0,'cpu',NULL,0,NULL,NULL,NULL,NULL,0,700802731,'{"parity":{"reference":"default","rtol":0.0,"atol":0.0,"output":true,"time_reference":false},"measure":{"metric":"completed_ns","threshold":0.02,"budget_s":600.0,"rounds":{"min":1,"max":1},"trace":false,"flush_l2":false},"gate":{"max_regression":1.1,"unsure":"incomplete","require_complete":false,"max_increase":{}},"report":{}}','{"host":"vm","cpu":"AMD EPYC","cpus":2,"architecture":"x86_64","kernel":"7.3.0-fc-v793","os":"Debian GNU/Linux 12 (bookworm)","load":5.58,"matrixd":"0.1.0","seed":700802731,"spec_sha256":"d62e9a1777ac2cd6cc2da9dee2cc0ea23767d96a926f802947660cc2eb8e69f8","files":{},"load_after":5.58}','{"coverage":[],"unmeasured":{"default":{"event_ns":"device is cpu","kernel_launches":"device is cpu","kernel_ns":"device is cpu","sync_calls":"device is cpu","sync_ns":"device is cpu","blocking_copies":"device is cpu","query_calls":"device is cpu","h2d_bytes":"device is cpu","d2h_bytes":"device is cpu","d2d_bytes":"device is cpu","device_allocs":"device is cpu","device_alloc_bytes":"device is cpu","device_peak_bytes":"device is cpu","device_retained_bytes":"device is cpu","pool_allocs":"device is cpu","pool_alloc_bytes":"device is cpu","pool_growth_bytes":"device is cpu","pool_peak_bytes":"device is cpu","pool_retained_bytes":"device is cpu","heap_allocs":"measure.trace is off","heap_alloc_bytes":"measure.trace is off","heap_peak_bytes":"measure.trace is off"}},"timing":{"total_ns":28501834,"workload_ns":22828263}}',1798565906,1798565906,1798565906,1798565906,1,0,0,2942);
INSERT INTO jobs VALUES(5,'rotated','done','pass','[]',NULL,NULL,0,0,'cpu',NULL,0,NULL,NULL,NULL,NULL,0,1899634468,'{"parity":{"reference":"default","rtol":0.0,"atol":0.0,"output":true,"time_reference":false},"measure":{"metric":"completed_ns","threshold":0.02,"budget_s":600.0,"rounds":{"min":1,"max":1},"trace":false,"flush_l2":false},"gate":{"max_regression":1.1,"unsure":"incomplete","require_complete":false,"max_increase":{}},"report":{}}','{"host":"vm","cpu":"AMD EPYC","cpus":2,"architecture":"x86_64","kernel":"7.3.0-fc-v793","os":"Debian GNU/Linux 12 (bookworm)","load":5.58,"matrixd":"0.1.0","seed":1899634468,"spec_sha256":"8b60eb17a84f27cd7dd216974390b355b5f96fe387187773bc791cb1ba77f5c0","files":{},"load_after":5.45}','{"coverage":[],"unmeasured":{"default":{"event_ns":"device is cpu","kernel_launches":"device is cpu","kernel_ns":"device is cpu","sync_calls":"device is cpu","sync_ns":"device is cpu","blocking_copies":"device is cpu","query_calls":"device is cpu","h2d_bytes":"device is cpu","d2h_bytes":"device is cpu","d2d_bytes":"device is cpu","device_allocs":"device is cpu","device_alloc_bytes":"device is cpu","device_peak_bytes":"device is cpu","device_retained_bytes":"device is cpu","pool_allocs":"device is cpu","pool_alloc_bytes":"device is cpu","pool_growth_bytes":"device is cpu","pool_peak_bytes":"device is cpu","pool_retained_bytes":"device is cpu","heap_allocs":"measure.trace is off","heap_alloc_bytes":"measure.trace is off","heap_peak_bytes":"measure.trace is off"}},"timing":{"total_ns":29273481,"workload_ns":23046260}}',1798565906,1798565906,1798565906,1798565906,1,0,0,2942);
INSERT INTO jobs VALUES(6,'secret','queued',NULL,NULL,NULL,NULL,0,0,'cpu',NULL,0,NULL,NULL,NULL,NULL,0,818427647,'{"parity":{"reference":"default","rtol":0.0,"atol":0.0,"output":true,"time_reference":false},"measure":{"metric":"completed_ns","threshold":0.02,"budget_s":600.0,"rounds":{"min":6,"max":96},"trace":false,"flush_l2":false},"gate":{"max_regression":1.1,"unsure":"incomplete","require_complete":false,"max_increase":{}},"report":{}}','{}','{}',1798565906,NULL,NULL,NULL,0,0,0,0);
CREATE TABLE submissions (
    job        INTEGER PRIMARY KEY REFERENCES jobs,
    submission TEXT NOT NULL -- JSON: the spec's text, the overrides and the pins
);
INSERT INTO submissions VALUES(1,'{"spec":"name: timed\nsource: project\nfiles: [data]\nvariants: {a: {ref: HEAD}, b: {path: project}}\naxes: {n: [1, 2]}\nworkload: {command: cat \"$MATRIX_FILES/data\"}\nmeasure: {rounds: 2}\ngate: {unsure: pass}\n","file":"timed.yaml","directory":"/tmp/tmp.zfX6IKZubm","pins":{"a":{"dirty":false,"prefix":"","origin":"/tmp/tmp.zfX6IKZubm/project","revision":"0603553652aa7f720c941e73c167fc106215b6e9","ordinal":1798565905,"trees":[{"path":"","commit":"0603553652aa7f720c941e73c167fc106215b6e9"}]},"b":{"dirty":true,"prefix":"","origin":"/tmp/tmp.zfX6IKZubm/project","revision":"0603553652aa7f720c941e73c167fc106215b6e9","ordinal":1798565905,"trees":[{"path":"","commit":"d126dc7d8cc25cf4a67babb5015ba079b4b7cf20"}]}}}');
INSERT INTO submissions VALUES(2,'{"spec":"name: secret\nvars: {hub_token: , status: 0}\nfiles: [data]\nenv: {HEADER: \"Bearer ${hub_token}\", DSN: \"host=db password=madeup-dsn\"}\ncheck: echo \"$HEADER $DSN\"; echo \"$hub_token\" | cat - data | cksum; exit $status\nschedule: {cron: \"0 2 29 2 *\", always: true}\n","file":"secret.yaml","directory":"/tmp/tmp.zfX6IKZubm","set":{"hub_token":"madeup-finished","status":"1"}}');
INSERT INTO submissions VALUES(3,'{"spec":"name: secret\nvars: {hub_token: , status: 0}\nfiles: [data]\nenv: {HEADER: \"Bearer ${hub_token}\", DSN: \"host=db password=madeup-dsn\"}\ncheck: echo \"$HEADER $DSN\"; echo \"$hub_token\" | cat - data | cksum; exit $status\nschedule: {cron: \"0 2 29 2 *\", always: true}\n","file":"secret.yaml","directory":"/tmp/tmp.zfX6IKZubm","name":"nightly","set":{"hub_token":"madeup-scheduled"},"added":1798565906661314,"run":1,"fingerprint":"17dfbc48ab3a508eaba3a2959598e15e96cdb28dc6724743f9d2f3fbf12d477d"}');
INSERT INTO submissions VALUES(4,'{"spec":"{name: rotated, workload: {command: echo x || tool --password=madeup-old}, measure: {rounds: 1}}\n","file":"<stdin>","directory":"/tmp/tmp.zfX6IKZubm"}');
INSERT INTO submissions VALUES(5,'{"spec":"{name: rotated, workload: {command: echo x || tool --password=madeup-new}, measure: {rounds: 1}}\n","file":"<stdin>","directory":"/tmp/tmp.zfX6IKZubm"}');
INSERT INTO submissions VALUES(6,'{"spec":"name: secret\nvars: {hub_token: , status: 0}\nfiles: [data]\nenv: {HEADER: \"Bearer ${hub_token}\", DSN: \"host=db password=madeup-dsn\"}\ncheck: echo \"$HEADER $DSN\"; echo \"$hub_token\" | cat - data | cksum; exit $status\nschedule: {cron: \"0 2 29 2 *\", always: true}\n","file":"secret.yaml","directory":"/tmp/tmp.zfX6IKZubm","set":{"hub_token":"madeup-queued"}}');
CREATE TABLE transitions (
    job    INTEGER NOT NULL REFERENCES jobs,
    time   INTEGER NOT NULL,
    state  TEXT NOT NULL,
    reason TEXT
);
INSERT INTO transitions VALUES(1,1798565905,'queued','submitted');
INSERT INTO transitions VALUES(1,1798565905,'building',NULL);
INSERT INTO transitions VALUES(1,1798565905,'waiting',NULL);
INSERT INTO transitions VALUES(1,1798565905,'measuring',NULL);
INSERT INTO transitions VALUES(1,1798565906,'done',NULL);
INSERT INTO transitions VALUES(2,1798565906,'queued','submitted');
INSERT INTO transitions VALUES(2,1798565906,'building',NULL);
INSERT INTO transitions VALUES(2,1798565906,'waiting',NULL);
INSERT INTO transitions VALUES(2,1798565906,'measuring',NULL);
INSERT INTO transitions VALUES(2,1798565906,'done',NULL);
INSERT INTO transitions VALUES(3,1798565906,'queued','submitted');
INSERT INTO transitions VALUES(3,1798565906,'building',NULL);
INSERT INTO transitions VALUES(3,1798565906,'waiting',NULL);
INSERT INTO transitions VALUES(3,1798565906,'measuring',NULL);
INSERT INTO transitions VALUES(3,1798565906,'done',NULL);
INSERT INTO transitions VALUES(4,1798565906,'queued','submitted');
INSERT INTO transitions VALUES(4,1798565906,'building',NULL);
INSERT INTO transitions VALUES(4,1798565906,'waiting',NULL);
INSERT INTO transitions VALUES(4,1798565906,'measuring',NULL);
INSERT INTO transitions VALUES(4,1798565906,'done',NULL);
INSERT INTO transitions VALUES(5,1798565906,'queued','submitted');
INSERT INTO transitions VALUES(5,1798565906,'building',NULL);
INSERT INTO transitions VALUES(5,1798565906,'waiting',NULL);
INSERT INTO transitions VALUES(5,1798565906,'measuring',NULL);
INSERT INTO transitions VALUES(5,1798565906,'done',NULL);
INSERT INTO transitions VALUES(6,1798565906,'queued','submitted');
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
INSERT INTO variants VALUES(1,0,'a','baseline','HEAD','0603553652aa7f720c941e73c167fc106215b6e9',0,1798565905,NULL,'AMD EPYC','35e73399b7320392e9bb47a62eac8eb21d6361aab8df32e78c6f6cd73dcbe2d0','command/1',NULL,'{"variables":{},"build":{"key":"ef471771e2dde89b394dba91014b6662e544d4593f1720a39d70e1295534ab90","cached":false},"workload_sha256":"35e73399b7320392e9bb47a62eac8eb21d6361aab8df32e78c6f6cd73dcbe2d0"}');
INSERT INTO variants VALUES(1,1,'b','candidate',NULL,'0603553652aa7f720c941e73c167fc106215b6e9',1,1798565905,'d126dc7d8cc25cf4a67babb5015ba079b4b7cf20','AMD EPYC','35e73399b7320392e9bb47a62eac8eb21d6361aab8df32e78c6f6cd73dcbe2d0','command/1',NULL,'{"variables":{},"build":{"key":"d93dcda5308ac13006ee317e31d67723ce77f5cba49e4d1efdbdfbfcb10643d1","cached":false},"workload_sha256":"35e73399b7320392e9bb47a62eac8eb21d6361aab8df32e78c6f6cd73dcbe2d0"}');
INSERT INTO variants VALUES(2,0,'default','baseline',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,'{"status":"failed","detail":"the check exited with status 1","log":"Bearer madeup-finished host=db password=madeup-dsn\n3090112299 21"}','{"variables":{"HEADER":"Bearer madeup-finished","DSN":"host=db password=madeup-dsn"},"build":{"key":"e9380b7501345f26bd9c00cc66c9e1deac2e67d9362615c11b8fda860211882c","cached":false}}');
INSERT INTO variants VALUES(3,0,'default','baseline',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,'{"status":"passed"}','{"variables":{"HEADER":"Bearer madeup-scheduled","DSN":"host=db password=madeup-dsn"},"build":{"key":"ad6de7e416a7be19cfe1b2ca9b1fbdf661b63431e667a08e6f28c47ee627cfd3","cached":false}}');
INSERT INTO variants VALUES(4,0,'default','baseline',NULL,NULL,0,NULL,NULL,'AMD EPYC','edb07b1d3262b8522787c79b2fa3cc661287ec65cd3c15791b18a810bb36765f','command/1',NULL,'{"variables":{},"build":{"key":"3336963d0cdf47f8c55203d310107ec989db588f290ba7d1c07d9603cd1f11e1","cached":false},"workload_sha256":"edb07b1d3262b8522787c79b2fa3cc661287ec65cd3c15791b18a810bb36765f"}');
INSERT INTO variants VALUES(5,0,'default','baseline',NULL,NULL,0,NULL,NULL,'AMD EPYC','dbede48077e0c6ce05d80e57c81bf1c595873ae670d03b424f4650a04c76626d','command/1',NULL,'{"variables":{},"build":{"key":"3336963d0cdf47f8c55203d310107ec989db588f290ba7d1c07d9603cd1f11e1","cached":true},"workload_sha256":"dbede48077e0c6ce05d80e57c81bf1c595873ae670d03b424f4650a04c76626d"}');
INSERT INTO variants VALUES(6,0,'default','baseline',NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,'{}');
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
INSERT INTO cases VALUES(4,0,'command','command','{}');
INSERT INTO cases VALUES(5,0,'command','command','{}');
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
INSERT INTO comparisons VALUES(1,0,'b','passed','passed','a verdict needs at least 6 rounds: raise --rounds','[]','pass','unsure',1.277944540981480026,2.5685166388004299921e-16,6358309014447660.0,2,'{"changes":[]}');
INSERT INTO comparisons VALUES(1,1,'b','passed','passed','a verdict needs at least 6 rounds: raise --rounds','[]','pass','unsure',0.89538760162610997461,2.1011901351079200993e-25,3.8155469309995398421e+24,2,'{"changes":[]}');
INSERT INTO comparisons VALUES(4,0,'default','unchecked',NULL,NULL,'[]','pass',NULL,NULL,NULL,NULL,1,'{"changes":[]}');
INSERT INTO comparisons VALUES(5,0,'default','unchecked',NULL,NULL,'[]','pass',NULL,NULL,NULL,NULL,1,'{"changes":[]}');
CREATE TABLE rounds (
    job           INTEGER NOT NULL REFERENCES jobs,
    case_position INTEGER NOT NULL,
    variant       TEXT NOT NULL,
    round         INTEGER NOT NULL,
    calls         INTEGER NOT NULL, -- in each block
    samples       TEXT NOT NULL,    -- JSON: for each metric, each block's value per call
    PRIMARY KEY (job, case_position, variant, round)
);
INSERT INTO rounds VALUES(1,0,'b',1,1,'{"completed_ns":[8677085.0,8072512.0,8790595.0,10931491.0,1432043.0,7971111.0],"host_ns":[8677085.0,8072512.0,8790595.0,10931491.0,1432043.0,7971111.0]}');
INSERT INTO rounds VALUES(1,0,'a',1,1,'{"completed_ns":[1478928.0,5632710.0,11010309.0,7643993.0,3140149.0,3303372.0],"host_ns":[1478928.0,5632710.0,11010309.0,7643993.0,3140149.0,3303372.0]}');
INSERT INTO rounds VALUES(1,1,'b',1,1,'{"completed_ns":[8110569.0,5051352.0,4748299.0,2997775.0,6358113.0,1410396.0],"host_ns":[8110569.0,5051352.0,4748299.0,2997775.0,6358113.0,1410396.0]}');
INSERT INTO rounds VALUES(1,1,'a',1,1,'{"completed_ns":[3703429.0,3074811.0,6813223.0,5441304.0,1505358.0,6155490.0],"host_ns":[3703429.0,3074811.0,6813223.0,5441304.0,1505358.0,6155490.0]}');
INSERT INTO rounds VALUES(1,1,'b',2,1,'{"completed_ns":[2551199.0,4963822.0,5541504.0,1331317.0,6719472.0,1568222.0,2500333.0,4087117.0,4299760.0,6074950.0,3767165.0,2550378.0,5836484.0,14801720.0,7462932.0,4357586.0,2608484.0,4467696.0,1335554.0,3860805.0,4024589.0,1408493.0,2358932.0,5520121.0,1744274.0,3142187.0,1246771.0,2052374.0,5575875.0,3725673.0,2088157.0,4977812.0],"host_ns":[2551199.0,4963822.0,5541504.0,1331317.0,6719472.0,1568222.0,2500333.0,4087117.0,4299760.0,6074950.0,3767165.0,2550378.0,5836484.0,14801720.0,7462932.0,4357586.0,2608484.0,4467696.0,1335554.0,3860805.0,4024589.0,1408493.0,2358932.0,5520121.0,1744274.0,3142187.0,1246771.0,2052374.0,5575875.0,3725673.0,2088157.0,4977812.0]}');
INSERT INTO rounds VALUES(1,1,'a',2,1,'{"completed_ns":[9835455.0,5839569.0,3607586.0,3908045.0,3348780.0,1279490.0,3756258.0,9915023.0,5008207.0,7594729.0,11894018.0,6109662.0,5110726.0,4768890.0,7913545.0,6854474.0,3483681.0,7482331.0,1349514.0,4391446.0,3890188.0,7231076.0,3146267.0,2099875.0,6850879.0,6468824.0,5704046.0,3736308.0,8352961.0,2089981.0,3186768.0,3162371.0],"host_ns":[9835455.0,5839569.0,3607586.0,3908045.0,3348780.0,1279490.0,3756258.0,9915023.0,5008207.0,7594729.0,11894018.0,6109662.0,5110726.0,4768890.0,7913545.0,6854474.0,3483681.0,7482331.0,1349514.0,4391446.0,3890188.0,7231076.0,3146267.0,2099875.0,6850879.0,6468824.0,5704046.0,3736308.0,8352961.0,2089981.0,3186768.0,3162371.0]}');
INSERT INTO rounds VALUES(1,0,'a',2,1,'{"completed_ns":[3096713.0,2013436.0,2929053.0,3238375.0,3524282.0,5238922.0,2335577.0,6679753.0,4265748.0,4411437.0,4073272.0,4555732.0,5438050.0,3789869.0,3487206.0,7229724.0,6173157.0,11342094.0,9313295.0,4497755.0,5052608.0,8362936.0,3716649.0,2555646.0,3286387.0,2727342.0,7895267.0,8033224.0],"host_ns":[3096713.0,2013436.0,2929053.0,3238375.0,3524282.0,5238922.0,2335577.0,6679753.0,4265748.0,4411437.0,4073272.0,4555732.0,5438050.0,3789869.0,3487206.0,7229724.0,6173157.0,11342094.0,9313295.0,4497755.0,5052608.0,8362936.0,3716649.0,2555646.0,3286387.0,2727342.0,7895267.0,8033224.0]}');
INSERT INTO rounds VALUES(1,0,'b',2,1,'{"completed_ns":[5895762.0,6895836.0,3194099.0,5550657.0,4099171.0,2775874.0,5349757.0,1961879.0,3856999.0,4211688.0,4687268.0,5152042.0,2371701.0,4830081.0,4345558.0,6409840.0,7969739.0,3064265.0,6973181.0,5694543.0,4072220.0,8572920.0,7928407.0,7797732.0,6898239.0,8045493.0,7779905.0,7866836.0],"host_ns":[5895762.0,6895836.0,3194099.0,5550657.0,4099171.0,2775874.0,5349757.0,1961879.0,3856999.0,4211688.0,4687268.0,5152042.0,2371701.0,4830081.0,4345558.0,6409840.0,7969739.0,3064265.0,6973181.0,5694543.0,4072220.0,8572920.0,7928407.0,7797732.0,6898239.0,8045493.0,7779905.0,7866836.0]}');
INSERT INTO rounds VALUES(4,0,'default',1,1,'{"completed_ns":[2163300.0,4156836.0,4970431.0,4003307.0,3568168.0,3966221.0],"host_ns":[2163300.0,4156836.0,4970431.0,4003307.0,3568168.0,3966221.0]}');
INSERT INTO rounds VALUES(5,0,'default',1,1,'{"completed_ns":[1869481.0,4693928.0,3929487.0,4976390.0,6465614.0,1111360.0],"host_ns":[1869481.0,4693928.0,3929487.0,4976390.0,6465614.0,1111360.0]}');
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
INSERT INTO series VALUES(9,'rotated','command','default','completed_ns','AMD EPYC','edb07b1d3262b8522787c79b2fa3cc661287ec65cd3c15791b18a810bb36765f','command/1','ns','lower');
INSERT INTO series VALUES(10,'rotated','command','default','host_ns','AMD EPYC','edb07b1d3262b8522787c79b2fa3cc661287ec65cd3c15791b18a810bb36765f','command/1','ns','lower');
INSERT INTO series VALUES(11,'rotated','command','default','completed_ns','AMD EPYC','dbede48077e0c6ce05d80e57c81bf1c595873ae670d03b424f4650a04c76626d','command/1','ns','lower');
INSERT INTO series VALUES(12,'rotated','command','default','host_ns','AMD EPYC','dbede48077e0c6ce05d80e57c81bf1c595873ae670d03b424f4650a04c76626d','command/1','ns','lower');
CREATE TABLE measurements (
    job           INTEGER NOT NULL REFERENCES jobs,
    case_position INTEGER NOT NULL,
    series        INTEGER NOT NULL REFERENCES series,
    ordinal       INTEGER NOT NULL, -- the variant's, or else the job's measured_at
    value         REAL,
    why           TEXT,
    PRIMARY KEY (job, case_position, series)
) WITHOUT ROWID;
INSERT INTO measurements VALUES(1,0,1,1798565905,4403316.7499999999999,NULL);
INSERT INTO measurements VALUES(1,0,2,1798565905,4403316.7499999999999,NULL);
INSERT INTO measurements VALUES(1,0,3,1798565905,6912502.75,NULL);
INSERT INTO measurements VALUES(1,0,4,1798565905,6912502.75,NULL);
INSERT INTO measurements VALUES(1,1,5,1798565905,4730457.5,NULL);
INSERT INTO measurements VALUES(1,1,6,1798565905,4730457.5,NULL);
INSERT INTO measurements VALUES(1,1,7,1798565905,4356905.2499999999998,NULL);
INSERT INTO measurements VALUES(1,1,8,1798565905,4356905.2499999999998,NULL);
INSERT INTO measurements VALUES(4,0,9,1798565906,3984764.0,NULL);
INSERT INTO measurements VALUES(4,0,10,1798565906,3984764.0,NULL);
INSERT INTO measurements VALUES(5,0,11,1798565906,4311707.5000000000001,NULL);
INSERT INTO measurements VALUES(5,0,12,1798565906,4311707.5000000000001,NULL);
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
INSERT INTO commits VALUES('0603553652aa7f720c941e73c167fc106215b6e9',1798565905);
CREATE TABLE schedules (
    name       TEXT PRIMARY KEY,
    owner      INTEGER NOT NULL,
    cron       TEXT NOT NULL,
    timezone   TEXT NOT NULL,
    due        INTEGER NOT NULL, -- the next run
    submission TEXT NOT NULL     -- JSON
);
INSERT INTO schedules VALUES('nightly',0,'0 2 29 2 *','UTC',1835402400,'{"spec":"name: secret\nvars: {hub_token: , status: 0}\nfiles: [data]\nenv: {HEADER: \"Bearer ${hub_token}\", DSN: \"host=db password=madeup-dsn\"}\ncheck: echo \"$HEADER $DSN\"; echo \"$hub_token\" | cat - data | cksum; exit $status\nschedule: {cron: \"0 2 29 2 *\", always: true}\n","file":"secret.yaml","directory":"/tmp/tmp.zfX6IKZubm","name":"nightly","set":{"hub_token":"madeup-scheduled"},"added":1798565906661314}');
CREATE TABLE runs (
    id          INTEGER PRIMARY KEY,
    schedule    TEXT NOT NULL,
    time        INTEGER NOT NULL,
    job         INTEGER REFERENCES jobs,
    outcome     TEXT, -- pass, regression, incomplete, failure or skipped; NULL until it ends
    detail      TEXT,
    fingerprint TEXT  -- of the commits and the environment
);
INSERT INTO runs VALUES(1,'nightly',1798565906,3,'pass','started by hand','17dfbc48ab3a508eaba3a2959598e15e96cdb28dc6724743f9d2f3fbf12d477d');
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
INSERT INTO sqlite_sequence VALUES('jobs',6);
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
