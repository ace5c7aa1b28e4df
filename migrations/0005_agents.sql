-- The name of the agent that is to implement it.
ALTER TABLE sessions ADD agent text NOT NULL DEFAULT 'builtin';
ALTER TABLE tasks ADD agent text NOT NULL DEFAULT 'builtin', ADD merged_at timestamptz;
UPDATE tasks SET merged_at = updated_at WHERE status = 'completed';

ALTER TABLE runs
    -- Who did it. A proof has none, and nor has a run from before there was a choice.
    ADD implementer jsonb,
    -- When it left its sandbox. Its end can come days later, if its work waits for an answer.
    ADD stopped_at timestamptz,
    ADD cost double precision;
CREATE INDEX runs_by_start ON runs (started_at);

UPDATE runs SET stopped_at = coalesce(ended_at, now()) WHERE state IN ('delivering', 'ended');

-- A task's model call belongs to the last run that had started by then.
UPDATE runs SET cost = spent.cost FROM (
    SELECT run.id, sum(u.cost) AS cost FROM usage u, LATERAL (
        SELECT id FROM runs r WHERE r.task_id = u.task_id AND kind <> 'prove' AND started_at IS NOT NULL
        ORDER BY started_at <= u.at DESC, number DESC LIMIT 1
    ) run
    WHERE u.task_id IS NOT NULL AND u.cost IS NOT NULL GROUP BY run.id
) spent WHERE runs.id = spent.id;
