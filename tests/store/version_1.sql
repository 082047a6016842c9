-- A store as version 1 wrote it. Every later release must open it, so it never changes.
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE latest (station TEXT PRIMARY KEY, seq INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO "latest" VALUES('bin',1);
CREATE TABLE photos (
        path TEXT NOT NULL,
        bytes INTEGER NOT NULL,
        boot TEXT NOT NULL,
        taken_s REAL NOT NULL
    );
INSERT INTO "photos" VALUES('photos/bin/20270102T070000000Z-0305da97.jpg',4,'9be2',1798873200.0);
CREATE TABLE records (seq INTEGER PRIMARY KEY, station TEXT NOT NULL, json TEXT NOT NULL);
INSERT INTO "records" VALUES(1,'bin','{"schema":1,"device":"press","site":"plant","store":"7f3c9a1e","seq":1,"run":"0701af30","time":"2027-01-02T07:00:00.000Z","clock":"synced","boot":"9be2","uptime_s":86400.2,"station":"bin","kind":"reading","task":"fill","method":"backbone","model":"copper@5d1e07","status":"ok","reason":null,"values":{"level_pct":42.0,"level_class":"41-50","confidence":0.93},"alarms":[],"photo":"photos/bin/20270102T070000000Z-0305da97.jpg"}');
INSERT INTO "records" VALUES(2,'bin','{"schema":1,"device":"press","site":"plant","store":"7f3c9a1e","seq":2,"run":"0701af30","time":"2027-01-02T07:00:00.000Z","clock":"synced","boot":"9be2","uptime_s":86400.2,"station":"bin","kind":"event","event":"alarm","values":{},"photo":"photos/bin/20270102T070000000Z-0305da97.jpg"}');
CREATE TABLE states (station TEXT PRIMARY KEY, json TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "states" VALUES('bin','{"n": 1}');
CREATE TABLE store (
        id TEXT NOT NULL,
        last_seq INTEGER NOT NULL DEFAULT 0,
        sent_seq INTEGER NOT NULL DEFAULT 0,
        site TEXT,
        device TEXT,
        moment TEXT
    );
INSERT INTO "store" VALUES('7f3c9a1e',2,1,'plant','press','[1798873200.0,true,"9be2",86400.2]');
CREATE INDEX photos_by_age ON photos (taken_s);
COMMIT;
