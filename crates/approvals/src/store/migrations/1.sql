-- Each `body` is a JSON document. The other columns repeat what rows are looked up by.

-- A request is open until its caller has learnt the outcome, or `expires_at` has passed.
CREATE TABLE requests (
    id TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    session_id TEXT NOT NULL,
    project_key TEXT NOT NULL,
    status TEXT NOT NULL,
    is_open INTEGER NOT NULL,
    ticket TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    size INTEGER NOT NULL,
    body TEXT NOT NULL
);
CREATE UNIQUE INDEX requests_open ON requests (fingerprint) WHERE is_open = 1;
CREATE INDEX requests_ticket ON requests (ticket);
CREATE INDEX requests_session ON requests (session_id, status);
CREATE INDEX requests_status ON requests (status, created_at);
CREATE INDEX requests_expiry ON requests (is_open, expires_at);

-- `holder` is a session's id or a project's key.
CREATE TABLE grants (
    id TEXT PRIMARY KEY,
    holder TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX grants_holder ON grants (holder);

CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    agent TEXT NOT NULL,
    name TEXT NOT NULL,
    project TEXT NOT NULL,
    project_key TEXT NOT NULL,
    taint TEXT NOT NULL,
    paused INTEGER NOT NULL,
    last_seen INTEGER NOT NULL
);
CREATE INDEX sessions_last_seen ON sessions (last_seen);

CREATE TABLE tokens (
    name TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    body TEXT NOT NULL
);

CREATE TABLE log (
    seq INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    event TEXT NOT NULL,
    verdict TEXT NOT NULL,
    agent TEXT NOT NULL,
    session_id TEXT NOT NULL,
    project TEXT NOT NULL,
    words TEXT NOT NULL,
    hash TEXT NOT NULL,
    body TEXT NOT NULL
);

-- Verdicts by hour, so that a chart never reads the log.
CREATE TABLE log_counts (
    hour INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    cause TEXT NOT NULL,
    calls INTEGER NOT NULL,
    PRIMARY KEY (hour, verdict, cause)
);
