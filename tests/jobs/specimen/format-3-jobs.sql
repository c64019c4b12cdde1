BEGIN TRANSACTION;
CREATE TABLE judge_jobs (
        id text PRIMARY KEY, format integer NOT NULL, status text NOT NULL, plan text,
        total integer NOT NULL DEFAULT 0, done integer NOT NULL DEFAULT 0, report text, reason text,
        created double precision NOT NULL, finished double precision,
        stalled double precision, waited double precision NOT NULL DEFAULT 0,
        key_hash text UNIQUE, request_hash text, owner text);
INSERT INTO "judge_jobs" VALUES('13f223646a2945c683be85e70d5ed8f0',3,'queued','{"rubric": {"name": "mcq", "description": "Multiple choice, with one right option or several. Never calls a judge.", "scale": 100.0, "group_by": [{"field": "category"}], "metrics": {"accuracy": {"choice": {}}}}, "metrics": null, "no_images": false, "begins_in_thinking": true, "judge": null, "calls_a_sample": 1, "missing": 0, "notes": [], "owner": null}',2,0,NULL,NULL,1.79871036996300816537e+09,NULL,NULL,0.0,NULL,NULL,NULL);
CREATE TABLE judge_results (job text, position integer, result text NOT NULL, PRIMARY KEY (job, position));
CREATE TABLE judge_samples (
        job text, position integer, shift text, attempt text NOT NULL, PRIMARY KEY (job, position));
INSERT INTO "judge_samples" VALUES('13f223646a2945c683be85e70d5ed8f0',0,NULL,'{"id": 0, "attempt": 0, "sample": {"output": "ANSWER: B", "target": "B"}}');
INSERT INTO "judge_samples" VALUES('13f223646a2945c683be85e70d5ed8f0',1,NULL,'{"id": 1, "attempt": 0, "sample": {"output": "Hm.</think>ANSWER: B", "target": "B"}}');
CREATE TABLE judge_workers (id text PRIMARY KEY, alive_until double precision NOT NULL);
CREATE INDEX judge_claims ON judge_samples (shift) WHERE shift IS NOT NULL;
COMMIT;
