-- The name of the agent that is to implement it.
ALTER TABLE sessions ADD agent text NOT NULL DEFAULT 'builtin';
ALTER TABLE tasks ADD agent text NOT NULL DEFAULT 'builtin', ADD merged_at timestamptz;
UPDATE tasks SET merged_at = updated_at WHERE status = 'completed';

-- Who did it. A proof has none, and nor has a run from before there was a choice.
ALTER TABLE runs ADD implementer jsonb;
CREATE INDEX runs_by_start ON runs (started_at);

ALTER TABLE usage ADD run_id uuid;
UPDATE usage u SET run_id = (
    SELECT id FROM runs r WHERE r.task_id = u.task_id AND kind <> 'prove' AND started_at IS NOT NULL
    ORDER BY started_at <= u.at DESC, number DESC LIMIT 1
) WHERE task_id IS NOT NULL;
