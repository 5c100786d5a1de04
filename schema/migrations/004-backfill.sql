-- A backfill, or one of its members. Such a job is never a name's latest, and makes way for all others.
ALTER TABLE jobs ADD COLUMN backfill INTEGER NOT NULL DEFAULT 0;
