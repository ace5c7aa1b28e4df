-- Triggers that note which process takes, uses and gives up each lease, each change of a session's status, the
-- steps that are ticked when a run saves its work or gets another runner, a task's open requests, and the inbox's news.
-- They change nothing. A row commits with the change that it describes, so the trail misses nothing between polls.
CREATE SCHEMA chaos;
CREATE TABLE chaos.trail (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL,
    subject uuid NOT NULL,
    what text NOT NULL,
    ticks jsonb,
    content jsonb,
    process text NOT NULL DEFAULT current_user,
    at double precision NOT NULL DEFAULT extract(epoch FROM clock_timestamp())
);
CREATE INDEX ON chaos.trail (subject, id);
CREATE INDEX ON chaos.trail (process, what);

CREATE FUNCTION chaos.note(kind text, subject uuid, what text, happened boolean) RETURNS void LANGUAGE sql AS $$
    INSERT INTO chaos.trail (kind, subject, what) SELECT kind, subject, what WHERE happened
$$;

CREATE FUNCTION chaos.watch_turn() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    taken boolean := new.lease_holder IS NOT NULL AND new.lease_holder IS DISTINCT FROM old.lease_holder;
BEGIN
    PERFORM chaos.note('turn', new.id, 'steal', taken AND old.lease_until > clock_timestamp());
    PERFORM chaos.note('turn', new.id, 'take', taken);
    PERFORM chaos.note('turn', new.id, 'step', (new.history_len, new.in_turn) <> (old.history_len, old.in_turn));
    PERFORM chaos.note('turn', new.id, 'release', new.lease_holder IS NULL AND old.lease_holder IS NOT NULL);
    RETURN NULL;
END $$;
CREATE TRIGGER watch AFTER UPDATE ON conversations FOR EACH ROW EXECUTE FUNCTION chaos.watch_turn();

CREATE FUNCTION chaos.watch_job() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    taken boolean := new.state = 'running' AND new.claim <> old.claim;
    released boolean := new.state <> 'running' AND old.state = 'running';
BEGIN
    PERFORM chaos.note('job', new.id, 'take', taken);
    PERFORM chaos.note('job', new.id, 'release', released);
    IF new.kind = 'file_issue' THEN
        PERFORM chaos.note('filing', new.subject, 'take', taken);
        PERFORM chaos.note('filing', new.subject, 'release', released);
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER watch AFTER UPDATE ON jobs FOR EACH ROW EXECUTE FUNCTION chaos.watch_job();

CREATE FUNCTION chaos.watch_session() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    was_active boolean := coalesce(old.status = 'active', false);
BEGIN
    PERFORM chaos.note('session', new.conversation_id, 'open', new.status = 'active' AND NOT was_active);
    PERFORM chaos.note('session', new.conversation_id, 'close', new.status <> 'active' AND was_active);
    PERFORM chaos.note('approval', new.id, 'approve', new.phase = 'approving' AND old.phase <> 'approving');
    RETURN NULL;
END $$;
CREATE TRIGGER watch AFTER INSERT OR UPDATE ON sessions FOR EACH ROW EXECUTE FUNCTION chaos.watch_session();

CREATE FUNCTION chaos.note_ticks(run uuid, what text) RETURNS void LANGUAGE sql AS $$
    INSERT INTO chaos.trail (kind, subject, what, ticks)
    SELECT 'run', run, what, jsonb_path_query_array(checklist, '$.steps[*] ? (@.completed == true).number')
    FROM runs JOIN checklists USING (task_id) WHERE runs.id = run
$$;

CREATE FUNCTION chaos.watch_work() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM chaos.note_ticks(new.run_id, 'save');
    RETURN NULL;
END $$;
CREATE TRIGGER watch AFTER INSERT OR UPDATE ON run_work FOR EACH ROW EXECUTE FUNCTION chaos.watch_work();

CREATE FUNCTION chaos.watch_restart() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM chaos.note_ticks(new.id, 'restart');
    RETURN NULL;
END $$;
-- Deferred, since the same transaction may write the checklist later.
CREATE CONSTRAINT TRIGGER watch AFTER UPDATE ON runs INITIALLY DEFERRED
    FOR EACH ROW WHEN (new.restarts > old.restarts) EXECUTE FUNCTION chaos.watch_restart();

CREATE FUNCTION chaos.watch_backlog() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO chaos.trail (kind, subject, what, content) VALUES ('backlog', new.id, 'change', new.backlog);
    RETURN NULL;
END $$;
CREATE TRIGGER watch AFTER UPDATE ON tasks
    FOR EACH ROW WHEN (new.backlog <> old.backlog) EXECUTE FUNCTION chaos.watch_backlog();

CREATE FUNCTION chaos.watch_inbox() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO chaos.trail (kind, subject, what, content)
    SELECT 'inbox', new.id, 'news', to_jsonb(new) WHERE (new.kind, new.detail) IS DISTINCT FROM (old.kind, old.detail);
    RETURN NULL;
END $$;
CREATE TRIGGER watch AFTER INSERT OR UPDATE ON inbox FOR EACH ROW EXECUTE FUNCTION chaos.watch_inbox();

-- The gate at which the fault freeze-before-request catches a worker. It is deferred, so the worker waits in its COMMIT.
CREATE FUNCTION chaos.pass_gate() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(1, 1);
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER gate AFTER UPDATE ON sessions INITIALLY DEFERRED
    FOR EACH ROW WHEN (new.issue_requests > old.issue_requests) EXECUTE FUNCTION chaos.pass_gate();
