ALTER TABLE tasks
    -- What a person has put in place of the plan's `verify` commands.
    ADD verify text[],
    -- They chose to go on although a command could not start.
    ADD verify_waived boolean NOT NULL DEFAULT false,
    -- The kinds of check that the forge would not show.
    ADD unread_checks text[] NOT NULL DEFAULT '{}';

ALTER TABLE runs
    -- A person threw away what it left undelivered.
    ADD discarded boolean NOT NULL DEFAULT false;

ALTER TABLE workers
    -- What the sandboxes that it starts are like.
    ADD sandbox jsonb,
    -- The repository that it is asked to try when it next checks its parts.
    ADD asked_repo text;
