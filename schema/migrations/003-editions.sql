-- A digest of all of the workload that may bear on the value. Where it changes within a series, that is an edit.
ALTER TABLE measurements ADD COLUMN edition TEXT;

-- Set once a series has values with an edition: the digest of a whole workload that it went by before them.
ALTER TABLE series ADD COLUMN former TEXT;
