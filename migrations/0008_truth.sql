-- In the order in which running processes lock them.
LOCK TABLE conversations, tasks, jobs;

-- What makes a request harmless to send again, when its answer was lost.
ALTER TABLE conversations ADD client_id text;
CREATE UNIQUE INDEX conversations_client_id ON conversations (user_id, client_id) WHERE client_id IS NOT NULL;
CREATE TABLE task_requests (
    task_id uuid NOT NULL REFERENCES tasks ON DELETE CASCADE,
    client_id text NOT NULL,
    PRIMARY KEY (task_id, client_id)
);

-- `state` keeps its released values, so that a process of an earlier release can read every row.
ALTER TABLE jobs
    -- What became of a job that was dead, and is now `discarded`: `retried` or `solved`.
    ADD verdict text,
    -- The job that took over from one that was retried.
    ADD next_attempt uuid,
    ADD retried_at timestamptz,
    -- Why its work failed, where the job itself went on to its end.
    ADD failure text,
    -- `attempts` starts afresh with each retry and each poll. This never does.
    ADD failed_attempts integer NOT NULL DEFAULT 0;
CREATE INDEX ON jobs (subject);

-- It is to check its parts.
ALTER TABLE workers ADD asked boolean NOT NULL DEFAULT false;

-- Of the gateway that started last, for the commands that print links.
ALTER TABLE installation ADD public_url text;

ALTER TABLE tasks ADD named_checks jsonb NOT NULL DEFAULT '[]';

-- The files that did not fit in `diff`.
ALTER TABLE task_diffs ADD left_out jsonb NOT NULL DEFAULT '[]';

-- An item of the kind `plan` that has a task says that the task waits for its start.
INSERT INTO inbox (id, user_id, conversation_id, session_id, task_id, kind, title, detail, repo, read, created_at)
SELECT id, user_id, conversation_id, session_id, id, 'plan', title, 'The plan is approved, and waits for you to start it.',
    repo, true, created_at
FROM tasks WHERE status = 'ready_to_implement'
ON CONFLICT DO NOTHING;
