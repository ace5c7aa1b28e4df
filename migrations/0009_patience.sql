ALTER TABLE jobs
    -- When the first of its present run of attempts failed.
    ADD failing_since timestamptz,
    -- What one round of a job that polls leaves for the next. Asking for the job again clears it.
    ADD memo jsonb;
