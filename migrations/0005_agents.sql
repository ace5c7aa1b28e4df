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

-- A user's tokens on one day, in UTC, which every model call checks.
CREATE TABLE daily_usage (
    user_id uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    day date NOT NULL,
    tokens bigint NOT NULL,
    PRIMARY KEY (user_id, day)
);
INSERT INTO daily_usage
SELECT user_id, (at AT TIME ZONE 'UTC')::date, sum(input_tokens + cache_read_tokens + cache_write_tokens + output_tokens)
FROM usage GROUP BY 1, 2;

CREATE FUNCTION count_daily_usage() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'UPDATE' THEN
        UPDATE daily_usage
        SET tokens = tokens - (OLD.input_tokens + OLD.cache_read_tokens + OLD.cache_write_tokens + OLD.output_tokens)
        WHERE user_id = OLD.user_id AND day = (OLD.at AT TIME ZONE 'UTC')::date;
    END IF;
    INSERT INTO daily_usage VALUES (
        NEW.user_id, (NEW.at AT TIME ZONE 'UTC')::date,
        NEW.input_tokens + NEW.cache_read_tokens + NEW.cache_write_tokens + NEW.output_tokens
    )
    ON CONFLICT (user_id, day) DO UPDATE SET tokens = daily_usage.tokens + excluded.tokens;
    RETURN NULL;
END $$;
CREATE TRIGGER count_daily AFTER INSERT OR UPDATE ON usage FOR EACH ROW EXECUTE FUNCTION count_daily_usage();
