-- A store as simlab 0.1.0 wrote it: two runs of a tiny study, dumped by sqlite3's iterdump, with Inf spelt 9e999.
-- Users have such files, so this one is never written again. A new format gets a dump of its own.
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE estimates (
    series INTEGER, replication INTEGER, position INTEGER, parameter TEXT,
    estimate REAL, se REAL, lower REAL, upper REAL, p_value REAL, truth REAL,
    PRIMARY KEY (series, replication, position)) WITHOUT ROWID;
INSERT INTO "estimates" VALUES(1,0,0,'μ',0.61,0.5,NULL,NULL,NULL,1.0);
INSERT INTO "estimates" VALUES(1,0,1,'bounded',0.61,NULL,0.0,9e999,NULL,NULL);
INSERT INTO "estimates" VALUES(1,0,2,'test',0.61,NULL,NULL,NULL,0.25,NULL);
INSERT INTO "estimates" VALUES(1,1,0,'μ',0.93,0.5,NULL,NULL,NULL,1.0);
INSERT INTO "estimates" VALUES(1,1,1,'bounded',0.93,NULL,0.0,9e999,NULL,NULL);
INSERT INTO "estimates" VALUES(1,1,2,'test',0.93,NULL,NULL,NULL,0.25,NULL);
INSERT INTO "estimates" VALUES(2,0,0,'value',0.61,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "estimates" VALUES(3,0,0,'μ',3.62,0.5,NULL,NULL,NULL,2.0);
INSERT INTO "estimates" VALUES(3,0,1,'bounded',3.62,NULL,0.0,9e999,NULL,NULL);
INSERT INTO "estimates" VALUES(3,0,2,'test',3.62,NULL,NULL,NULL,0.25,NULL);
INSERT INTO "estimates" VALUES(3,1,0,'μ',1.87,0.5,NULL,NULL,NULL,2.0);
INSERT INTO "estimates" VALUES(3,1,1,'bounded',1.87,NULL,0.0,9e999,NULL,NULL);
INSERT INTO "estimates" VALUES(3,1,2,'test',1.87,NULL,NULL,NULL,0.25,NULL);
INSERT INTO "estimates" VALUES(5,0,0,'μ',1.62,0.5,NULL,NULL,NULL,1.0);
INSERT INTO "estimates" VALUES(5,0,1,'bounded',1.62,NULL,0.0,9e999,NULL,NULL);
INSERT INTO "estimates" VALUES(5,0,2,'test',1.62,NULL,NULL,NULL,0.25,NULL);
INSERT INTO "estimates" VALUES(7,0,0,'μ',2.4,0.5,NULL,NULL,NULL,2.0);
INSERT INTO "estimates" VALUES(7,0,1,'bounded',2.4,NULL,0.0,9e999,NULL,NULL);
INSERT INTO "estimates" VALUES(7,0,2,'test',2.4,NULL,NULL,NULL,0.25,NULL);
CREATE TABLE failures (
    series INTEGER, replication INTEGER, reason TEXT, PRIMARY KEY (series, replication)) WITHOUT ROWID;
INSERT INTO "failures" VALUES(2,1,'ValueError: it''s too high');
INSERT INTO "failures" VALUES(4,0,'the estimator returned None');
INSERT INTO "failures" VALUES(4,1,'the estimator returned None');
INSERT INTO "failures" VALUES(6,0,'ValueError: it''s too high');
INSERT INTO "failures" VALUES(8,0,'the estimator returned None');
CREATE TABLE runs (id INTEGER PRIMARY KEY, manifest TEXT);
INSERT INTO "runs" VALUES(1,'{"format": 1, "seed": 3, "jobs": 1, "cluster": false, "target_mcse": null, "common_random_numbers": false, "started": "2027-01-02T17:02:29+00:00", "level": 0.9, "cells": [{"law": "flat", "n": 2}, {"law": null, "n": 4}], "estimators": ["every", "fussy"], "reps": 2, "replications": [2, 2], "computed": 8, "reused": 0, "seconds": 0.073, "finished": true, "versions": {"python": "3.11.7", "simlab": "0.1.0", "numpy": "2.4.6", "scipy": "1.17.1", "pandas": "2.3.3", "numba": "0.68.1"}, "series": [[1, 2], [3, 4]], "source": "4b2da26922684a4c90ce3a55f05779b8", "run": 1}');
INSERT INTO "runs" VALUES(2,'{"format": 1, "seed": 5, "jobs": 1, "cluster": false, "target_mcse": null, "common_random_numbers": false, "started": "2027-01-02T17:02:30+00:00", "level": 0.9, "cells": [{"law": "flat", "n": 2}, {"law": null, "n": 4}], "estimators": ["every", "fussy"], "reps": 1, "replications": [1, 1], "computed": 4, "reused": 0, "seconds": 0.007, "finished": true, "versions": {"python": "3.11.7", "simlab": "0.1.0", "numpy": "2.4.6", "scipy": "1.17.1", "pandas": "2.3.3", "numba": "0.68.1"}, "series": [[5, 6], [7, 8]], "source": "4b2da26922684a4c90ce3a55f05779b8", "run": 2}');
CREATE TABLE series (
    id INTEGER PRIMARY KEY, fingerprint TEXT UNIQUE NOT NULL, seed TEXT, cell TEXT, estimator TEXT);
INSERT INTO "series" VALUES(1,'189c9934d58773f1bf285a6af39e1f70','3','{"law": "flat", "n": 2.0}','every');
INSERT INTO "series" VALUES(2,'6f89309c9a2a44640dc41ab98baf60af','3','{"law": "flat", "n": 2.0}','fussy');
INSERT INTO "series" VALUES(3,'22d38f0b52ce9230c4d01e709b1052b1','3','{"law": null, "n": 4.0}','every');
INSERT INTO "series" VALUES(4,'46e64ffb48a02f0b4a0d1f5d917a1e87','3','{"law": null, "n": 4.0}','fussy');
INSERT INTO "series" VALUES(5,'8b17c35a3039d3f37345cc96c70bcfcf','5','{"law": "flat", "n": 2.0}','every');
INSERT INTO "series" VALUES(6,'4e7ddf82d7cf7bfb4e70122bf1477243','5','{"law": "flat", "n": 2.0}','fussy');
INSERT INTO "series" VALUES(7,'f4bfd69005c732475afe694964e0c4c5','5','{"law": null, "n": 4.0}','every');
INSERT INTO "series" VALUES(8,'d3837c86327a2cc552b665dc76ed9e12','5','{"law": null, "n": 4.0}','fussy');
COMMIT;
