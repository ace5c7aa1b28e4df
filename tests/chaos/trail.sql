-- Triggers that note which process takes, uses and gives up each lease, each change of a session's status, and
-- the steps that are ticked when a run saves its work or gets another runner.
-- They only watch. A row commits with the change that it describes, so the trail misses nothing between two polls.
CREATE SCHEMA chaos;
CREATE TABLE chaos.trail (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL,
    subject uuid NOT NULL,
    what text NOT NULL,
    ticks jsonb,
    process text NOT NULL DEFAULT current_user,
    at double precision NOT NULL DEFAULT extract(epoch FROM clock_timestamp())
);
CREATE INDEX ON chaos.trail (subject, id);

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
BEGIN
    PERFORM chaos.note('job', new.id, 'take', new.state = 'running' AND new.claim <> old.claim);
    PERFORM chaos.note('job', new.id, 'release', new.state <> 'running' AND old.state = 'running');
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
