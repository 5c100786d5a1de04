-- Each value that `rename` moved from one series to another, so that it can be moved back.
CREATE TABLE renamed (
    turn          INTEGER PRIMARY KEY, -- later renames have higher ones
    old           INTEGER NOT NULL REFERENCES series,
    new           INTEGER NOT NULL REFERENCES series,
    job           INTEGER NOT NULL REFERENCES jobs,
    case_position INTEGER NOT NULL
);
CREATE INDEX renamed_by_series ON renamed (old, new);

-- Those that were moved before this table are in another series than their job's case and workload give.
INSERT INTO renamed (old, new, job, case_position)
SELECT o.id, n.id, m.job, m.case_position
FROM measurements m
CROSS JOIN series n ON n.id = m.series
CROSS JOIN cases c ON (c.job, c.position) = (m.job, m.case_position)
CROSS JOIN variants v ON (v.job, v.name) = (m.job, n.variant)
CROSS JOIN series o ON (o.case_name, o.name, o.variant, o.metric, o.device, o.workload, o.method) =
                       (c.name, n.name, n.variant, n.metric, n.device, v.workload, n.method)
WHERE (c.name, v.workload) <> (n.case_name, n.workload);
