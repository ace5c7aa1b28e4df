ALTER TABLE tasks
    -- The run whose saved work is not on the branch yet, and all that the next run must be told.
    ADD kept_work uuid,
    ADD backlog jsonb NOT NULL DEFAULT '[]',
    ADD unattended_runs integer NOT NULL DEFAULT 0,
    ADD note text,
    -- The base branch and its head, against which `start_commit` was found to be the merge base of `head_commit`.
    ADD measured_against text,
    ADD failures jsonb,
    ADD failure_handled boolean NOT NULL DEFAULT false,
    ADD repairs_off boolean NOT NULL DEFAULT false,
    ADD failed_verify text[] NOT NULL DEFAULT '{}',
    ADD marked_ready boolean NOT NULL DEFAULT false;

ALTER TABLE runs
    ADD waiting_for text,
    ADD runner_starts integer NOT NULL DEFAULT 0,
    ADD steps_done_before integer[] NOT NULL DEFAULT '{}',
    -- Why a model call failed, and when it is tried again. It means nothing once that time has passed.
    ADD model_wait text,
    ADD model_wait_until timestamptz;

ALTER TABLE conversations ADD model_wait text, ADD model_wait_until timestamptz;

-- Why a queued job is not due yet, unless it only waits for its next poll.
ALTER TABLE jobs ADD waiting_for text;

-- Kept work, moved onto a newer commit for the run that goes on from it.
CREATE TABLE starting_patches (
    run_id uuid PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    patch text NOT NULL
);

-- The `text` of an event, or NULL if its body is damaged, which a plain cast would make fail the whole statement.
CREATE FUNCTION event_text(body text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN body::json ->> 'text';
EXCEPTION WHEN data_exception THEN
    RETURN NULL;
END $$;

-- Unfinished work and requests used to belong to a task's last run.
UPDATE tasks t SET
    kept_work = CASE WHEN r.outcome IS DISTINCT FROM 'no_change'
        THEN coalesce((SELECT run_id FROM run_work WHERE run_id = r.id), r.resumes) END,
    backlog = CASE
        WHEN told IS NULL THEN '[]'
        WHEN r.kind = 'follow_up' THEN jsonb_build_array(
            jsonb_build_object('type', 'request', 'from', 'unknown', 'text', told, 'taken', true))
        ELSE jsonb_build_array(jsonb_build_object('type', 'earlier', 'text', told, 'taken', true))
    END
-- A repair's failing output is kept below, and read afresh. What the user added to it is kept here.
FROM runs r, LATERAL (
    SELECT CASE r.kind WHEN 'repair' THEN substring(r.reason FROM '(?:The checks still fail. The user says|You asked):.*')
        ELSE r.reason END AS told
) words
WHERE r.task_id = t.id AND r.number = (SELECT max(number) FROM runs WHERE task_id = t.id)
    AND t.status IN ('implementing', 'waiting_input', 'failed') AND r.outcome IS DISTINCT FROM 'delivered';

UPDATE tasks t SET
    marked_ready = checks IN ('passed', 'none'),
    failure_handled = checks = 'failed',
    -- Only "Leave it to me" left a task under review with failing checks.
    repairs_off = checks = 'failed' AND status = 'under_review',
    failures = (
        SELECT jsonb_build_object('fingerprint', '', 'names', '[]'::jsonb, 'report', reason) FROM runs
        WHERE task_id = t.id AND kind = 'repair' AND reason IS NOT NULL AND t.checks = 'failed'
        ORDER BY number DESC LIMIT 1
    ),
    failed_verify = ARRAY(
        SELECT report ->> 'command' FROM runs, jsonb_array_elements(verify) report
        WHERE task_id = t.id AND outcome = 'delivered' AND commit = t.head_commit
            AND report -> 'exit_code' IS DISTINCT FROM '0'
    )
WHERE checks IS NOT NULL AND status NOT IN ('completed', 'cancelled');

UPDATE runs r SET
    runner_starts = CASE WHEN launched THEN 0 ELSE cardinality(token_hashes) END,
    steps_done_before = ARRAY(
        SELECT (step ->> 'number')::integer FROM checklists c, jsonb_array_elements(checklist -> 'steps') step
        WHERE c.task_id = r.task_id AND (step ->> 'completed')::boolean
            AND (r.kind <> 'implement' OR r.resumes IS NOT NULL)
    )
WHERE state <> 'ended';
