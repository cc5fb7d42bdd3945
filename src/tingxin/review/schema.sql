-- Version 1. All that is known of a subject is in that subject's rows of `decisions`.
CREATE TABLE IF NOT EXISTS decisions (
    number      INTEGER PRIMARY KEY AUTOINCREMENT,
    time        TEXT NOT NULL,  -- ISO 8601, UTC
    subject     TEXT NOT NULL,
    reviewer    TEXT NOT NULL,
    kind        TEXT NOT NULL CHECK (kind IN ('verdict', 'mark', 'note', 'status')),
    indicator   TEXT NOT NULL,  -- of a verdict or a mark
    place       TEXT NOT NULL,  -- of a mark: START:END:TASK
    value       TEXT NOT NULL,  -- empty withdraws the decision before it
    fingerprint TEXT NOT NULL,  -- of the evidence that the reviewer saw
    finding     TEXT NOT NULL,  -- of a verdict: what the reader had said
    quotes      TEXT NOT NULL   -- of a verdict: what the reader had quoted, a line each
);
CREATE INDEX IF NOT EXISTS by_subject ON decisions (subject);

-- Holds an id only inside the transaction that erases that subject.
CREATE TABLE IF NOT EXISTS erasing (subject TEXT PRIMARY KEY);

CREATE TRIGGER IF NOT EXISTS no_update BEFORE UPDATE ON decisions
BEGIN SELECT RAISE(ABORT, 'decisions are append-only'); END;

CREATE TRIGGER IF NOT EXISTS no_replace BEFORE INSERT ON decisions
WHEN NEW.number IN (SELECT number FROM decisions)
BEGIN SELECT RAISE(ABORT, 'decisions are append-only'); END;

CREATE TRIGGER IF NOT EXISTS no_delete BEFORE DELETE ON decisions
WHEN OLD.subject NOT IN (SELECT subject FROM erasing)
BEGIN SELECT RAISE(ABORT, 'decisions are append-only'); END;

PRAGMA user_version = 1;
