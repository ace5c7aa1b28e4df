ALTER TABLE sessions
    -- What the commit's `.planloop.toml` says, or what is wrong with it.
    ADD repo_file jsonb;

ALTER TABLE tasks
    -- The settings of its latest run, without the operator's variables.
    ADD environment jsonb NOT NULL DEFAULT '{}',
    -- What its owner has said of files outside the plan.
    ADD scope jsonb NOT NULL DEFAULT '{}',
    -- What a second sandbox found on the pull request's head.
    ADD proof jsonb;

ALTER TABLE runs
    ADD restarts integer NOT NULL DEFAULT 0,
    -- The steps that were completed at its latest checkpoint, if it has one.
    ADD checkpoint_steps integer[],
    DROP CONSTRAINT runs_task_id_number_key;
UPDATE runs SET restarts = runner_starts - 1 WHERE runner_starts > 1;

-- A proof is a run with no model. It has the number of the run that it follows.
CREATE UNIQUE INDEX runs_numbers ON runs (task_id, number) WHERE kind <> 'prove';
CREATE INDEX runs_of_task ON runs (task_id, id);

-- The content of LFS files that runs have made, until it is pushed.
CREATE TABLE lfs_objects (
    run_id uuid NOT NULL REFERENCES runs ON DELETE CASCADE,
    oid text NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (run_id, oid)
);
