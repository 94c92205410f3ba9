-- A store as holdpoint 0.1.0 wrote it.
BEGIN TRANSACTION;
CREATE TABLE grants (
    id TEXT PRIMARY KEY,
    holder TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    body TEXT NOT NULL
);
INSERT INTO "grants" VALUES('gaju4eqa','/home/dev/project',1798898924104,'{"id":"gaju4eqa","scope":"always","kind":"shell","pattern":"make test *","agent":"exec","session_id":"95728f6b021c65b03f3f4c50bba6a9f8","project":"/home/dev/project","audience":"","approver":"dev","created_at":1798898924104}');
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
INSERT INTO "log" VALUES(1,1798898924073,'judged','allow','exec','95728f6b021c65b03f3f4c50bba6a9f8','/home/dev/project','ls ','2210133657944b380b82c4fb432effc347ba53465fad941c71b43a8b2131be31','{"at":1798898924073,"event":"judged","summary":"ls","verdict":"allow","agent":"exec","session_id":"95728f6b021c65b03f3f4c50bba6a9f8","project":"/home/dev/project","asker":{"level":"guarded"},"call":{"agent":"exec","session":"s","tool":"exec","cwd":"/home/dev/project","intents":[{"kind":"shell","command":"ls"}]},"actions":[{"kind":"shell","subject":"ls","intent":0,"verdict":"allow","code":"preset","reason":"approve-for-me allows it."},{"kind":"read","subject":"/home/dev/project","intent":0,"verdict":"allow","code":"with-command","reason":"It is in the project, so it goes with its command."}]}');
INSERT INTO "log" VALUES(2,1798898924080,'asked','ask','exec','95728f6b021c65b03f3f4c50bba6a9f8','/home/dev/project','make test tgpgke','e1ee0d18c289e794dcdaae7f3b44319c9b6ecbabbe7f40fdc742db70eb927d8d','{"at":1798898924080,"event":"asked","summary":"make test","verdict":"ask","agent":"exec","session_id":"95728f6b021c65b03f3f4c50bba6a9f8","project":"/home/dev/project","asker":{"level":"guarded"},"call":{"agent":"exec","session":"s","tool":"exec","cwd":"/home/dev/project","intents":[{"kind":"shell","command":"make test"}]},"actions":[{"kind":"shell","subject":"make test","intent":0,"verdict":"ask","code":"default","reason":"It runs code, and no rule allows it."}],"patterns":[{"kind":"shell","pattern":"make test *"}],"request":"tgpgke"}');
INSERT INTO "log" VALUES(3,1798898924104,'answered','','exec','95728f6b021c65b03f3f4c50bba6a9f8','/home/dev/project','make test tgpgke','c1cf315f04eb0e000e90c9bbd1106cd0b0a73d5aacd135da184064598f0a5555','{"at":1798898924104,"event":"answered","summary":"make test","agent":"exec","session_id":"95728f6b021c65b03f3f4c50bba6a9f8","project":"/home/dev/project","asker":{"level":"guarded"},"actions":[{"kind":"shell","subject":"make test","intent":0,"verdict":"ask","code":"default","reason":"It runs code, and no rule allows it."}],"patterns":[{"kind":"shell","pattern":"make test *"}],"request":"tgpgke","answer":{"answer":"approve","scope":"always","save":"suggested"},"approver":{"name":"dev","channel":"cli","authority":"local"},"waited_ms":24}');
INSERT INTO "log" VALUES(4,1798898924108,'asked','ask','exec','95728f6b021c65b03f3f4c50bba6a9f8','/home/dev/project','touch ../notes b587jv','50a56f395a6a6b27e04c30c5972b87d83fc9c8e1a35233991fb192913fe64a4f','{"at":1798898924108,"event":"asked","summary":"touch ../notes","verdict":"ask","agent":"exec","session_id":"95728f6b021c65b03f3f4c50bba6a9f8","project":"/home/dev/project","asker":{"level":"guarded"},"call":{"agent":"exec","session":"s","tool":"exec","cwd":"/home/dev/project","intents":[{"kind":"shell","command":"touch ../notes"}]},"actions":[{"kind":"write","subject":"/home/dev/notes","intent":0,"verdict":"ask","code":"default","reason":"It is outside the project."}],"patterns":[{"kind":"write","pattern":"~/notes"}],"request":"b587jv"}');
INSERT INTO "log" VALUES(5,1798898924133,'answered','','exec','95728f6b021c65b03f3f4c50bba6a9f8','/home/dev/project','touch ../notes b587jv','67df35d86f1231912277aae47114a08d45ba644e1c35195cf220c157026e5fca','{"at":1798898924133,"event":"answered","summary":"touch ../notes","agent":"exec","session_id":"95728f6b021c65b03f3f4c50bba6a9f8","project":"/home/dev/project","asker":{"level":"guarded"},"actions":[{"kind":"write","subject":"/home/dev/notes","intent":0,"verdict":"ask","code":"default","reason":"It is outside the project."}],"request":"b587jv","answer":{"answer":"deny","others":false},"approver":{"name":"dev","channel":"cli","authority":"local"},"waited_ms":25}');
INSERT INTO "log" VALUES(6,1798898924136,'changed','','','','','created a token named ci ','b04c4591ad508b1f4365a48f36a2aba596402af1874c95c0818487a2b3759398','{"at":1798898924136,"event":"changed","summary":"created a token named ci","approver":{"name":"dev","channel":"cli","authority":"local"}}');
CREATE TABLE log_counts (
    hour INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    cause TEXT NOT NULL,
    calls INTEGER NOT NULL,
    PRIMARY KEY (hour, verdict, cause)
);
INSERT INTO "log_counts" VALUES(1798898400000,'allow','',1);
INSERT INTO "log_counts" VALUES(1798898400000,'ask','shell make test *',1);
INSERT INTO "log_counts" VALUES(1798898400000,'ask','write ~/notes',1);
CREATE TABLE named_values (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "named_values" VALUES('schema','1');
INSERT INTO "named_values" VALUES('log_newest','{"seq":6,"hash":"b04c4591ad508b1f4365a48f36a2aba596402af1874c95c0818487a2b3759398"}');
INSERT INTO "named_values" VALUES('retention_clock','1798898924079');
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
INSERT INTO "requests" VALUES('tgpgke','1085c5d328a0cd141a33aa779deb7853d9e50d022ae5cc0d7f6d39e94d70711b624ee6db4b34a79df2fcd6ddfe3c5d136f9f0507790ff946b504fad1dd44c03e','95728f6b021c65b03f3f4c50bba6a9f8','/home/dev/project','approved',1,'',1798898924080,1798899224104,930,'{"id":"tgpgke","status":"approved","created_at":1798898924080,"expires_at":1798899224104,"call":{"agent":"exec","session":"s","tool":"exec","cwd":"/home/dev/project","intents":[{"kind":"shell","command":"make test"}]},"verdict":{"verdict":"ask","actions":[{"kind":"shell","subject":"make test","intent":0,"span":{"start":0,"end":9},"verdict":"ask","code":"default","reason":"It runs code, and no rule allows it."}],"widest_scope":"always","remember":[{"kind":"shell","pattern":"make test *"}],"remember_exact":[{"kind":"shell","pattern":"make test"}],"timeout":{"secs":300,"allows":false}},"level":"guarded","session_id":"95728f6b021c65b03f3f4c50bba6a9f8","project":"/home/dev/project","project_key":"/home/dev/project","audience":"","fingerprint":"1085c5d328a0cd141a33aa779deb7853d9e50d022ae5cc0d7f6d39e94d70711b624ee6db4b34a79df2fcd6ddfe3c5d136f9f0507790ff946b504fad1dd44c03e","delegated":false,"forwarded":false,"disk_root":"/","decision":{"answer":"approve","scope":"always","save":"suggested","approver":{"name":"dev","channel":"cli","authority":"local"},"at":1798898924104}}');
INSERT INTO "requests" VALUES('b587jv','321f28fb70452cb93e5df3b6362bf08b6d98570dac23ae26e7505cb68c1d7cc9673aabee6b6e2a9e2b9aa55e7516e73ee81b09718ddb569859ee0783be99c624','95728f6b021c65b03f3f4c50bba6a9f8','/home/dev/project','denied',1,'',1798898924108,1798899224133,1080,'{"id":"b587jv","status":"denied","created_at":1798898924108,"expires_at":1798899224133,"call":{"agent":"exec","session":"s","tool":"exec","cwd":"/home/dev/project","intents":[{"kind":"shell","command":"touch ../notes"}]},"verdict":{"verdict":"ask","actions":[{"kind":"shell","subject":"touch ../notes","intent":0,"span":{"start":0,"end":14},"verdict":"allow","code":"preset","reason":"approve-for-me allows it."},{"kind":"write","subject":"/home/dev/notes","intent":0,"span":{"start":6,"end":14},"verdict":"ask","code":"default","reason":"It is outside the project."}],"widest_scope":"always","remember":[{"kind":"write","pattern":"~/notes"}],"remember_exact":[{"kind":"write","pattern":"~/notes"}],"timeout":{"secs":300,"allows":false}},"level":"guarded","session_id":"95728f6b021c65b03f3f4c50bba6a9f8","project":"/home/dev/project","project_key":"/home/dev/project","audience":"","fingerprint":"321f28fb70452cb93e5df3b6362bf08b6d98570dac23ae26e7505cb68c1d7cc9673aabee6b6e2a9e2b9aa55e7516e73ee81b09718ddb569859ee0783be99c624","delegated":false,"forwarded":false,"disk_root":"/","decision":{"answer":"deny","others":false,"approver":{"name":"dev","channel":"cli","authority":"local"},"at":1798898924133}}');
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
INSERT INTO "sessions" VALUES('95728f6b021c65b03f3f4c50bba6a9f8','exec','s','/home/dev/project','/home/dev/project','',0,1798898924133);
CREATE TABLE tokens (
    name TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    body TEXT NOT NULL
);
INSERT INTO "tokens" VALUES('ci','7eeb7bde7f3a14bdf495e93302896a815bea6564b83767f6c18d6c26b708d086','{"name":"ci","role":"requester","created_at":1798898924136}');
CREATE UNIQUE INDEX requests_open ON requests (fingerprint) WHERE is_open = 1;
CREATE INDEX requests_ticket ON requests (ticket);
CREATE INDEX requests_session ON requests (session_id, status);
CREATE INDEX requests_status ON requests (status, created_at);
CREATE INDEX requests_expiry ON requests (is_open, expires_at);
CREATE INDEX grants_holder ON grants (holder);
CREATE INDEX sessions_last_seen ON sessions (last_seen);
COMMIT;
