ALTER TABLE sessions
    -- The issue that it starts from. Its link is known once the repository is fetched.
    ADD issue_number bigint,
    ADD issue_url text,
    -- The plan that an agent has sent, which is checked once the repository is fetched.
    ADD submission jsonb;
CREATE INDEX sessions_active ON sessions (user_id) WHERE status = 'active';

ALTER TABLE tasks
    -- Where the issue is someone else's: planloop's comment on it, which holds the plan.
    ADD plan_comment bigint,
    -- The repository's pull request template, as the implementer filled it in.
    ADD pull_text text,
    -- How the pull request stands to its base, and the update or the merge that has been asked for.
    ADD landing jsonb NOT NULL DEFAULT '{}';

-- In a `resolve` run: the head of the task's branch that it merges with `base_commit`.
ALTER TABLE runs ADD merges text;

ALTER TABLE users ADD forge_login text;
CREATE UNIQUE INDEX users_forge_login ON users (lower(forge_login));

CREATE TABLE attachments (
    id uuid PRIMARY KEY,
    conversation_id uuid NOT NULL REFERENCES conversations ON DELETE CASCADE,
    name text NOT NULL,
    media_type text NOT NULL,
    content bytea NOT NULL,
    -- A message names it, so it stays.
    sent boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (conversation_id, name)
);

-- A chat's request for an issue, which only a worker can fetch.
CREATE TABLE issue_reads (
    id uuid PRIMARY KEY,
    conversation_id uuid NOT NULL REFERENCES conversations ON DELETE CASCADE,
    repo text NOT NULL,
    number bigint NOT NULL,
    answer text,
    failed boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON issue_reads (conversation_id);

-- The repositories whose issues are polled for `/planloop` comments, by their names in lower case.
CREATE TABLE watches (
    repo text PRIMARY KEY,
    -- Comments from before this are not answered.
    started_at timestamptz NOT NULL,
    -- By the forge's clock.
    read_until timestamptz NOT NULL,
    due_at timestamptz NOT NULL,
    wanted_at timestamptz NOT NULL DEFAULT now()
);
INSERT INTO watches SELECT lower(repo), now(), now(), now(), max(used_at) FROM recent_repos GROUP BY 1;

CREATE TABLE mentions (
    id uuid PRIMARY KEY,
    repo text NOT NULL,
    issue_number bigint NOT NULL,
    issue_url text NOT NULL,
    -- Unique across the forge, so a renamed repository's comments are not taken again.
    comment bigint NOT NULL UNIQUE,
    author text NOT NULL,
    words text NOT NULL,
    -- It outlives its conversation, so that deleting that starts no other.
    conversation_id uuid,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE notification_targets (
    id uuid PRIMARY KEY,
    user_id uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    kind text NOT NULL,
    url text NOT NULL,
    secret text,
    last_sent_at timestamptz,
    last_error text,
    last_error_at timestamptz
);
CREATE INDEX ON notification_targets (user_id);

-- Those that are still to be sent.
CREATE TABLE notifications (
    id uuid PRIMARY KEY,
    target_id uuid NOT NULL REFERENCES notification_targets ON DELETE CASCADE,
    notice jsonb NOT NULL,
    attempted boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON notifications (target_id);
