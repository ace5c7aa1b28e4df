-- Keeps the Redis keys and channels of two installations apart.
CREATE TABLE installation (
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row)
);
INSERT INTO installation DEFAULT VALUES;

CREATE TABLE users (
    id uuid PRIMARY KEY,
    name text NOT NULL UNIQUE,
    role text NOT NULL CHECK (role IN ('admin', 'member')),
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE tokens (
    id uuid PRIMARY KEY,
    user_id uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    kind text NOT NULL CHECK (kind IN ('setting', 'api', 'browser', 'link')),
    hash bytea NOT NULL UNIQUE,
    -- A browser's session ends with the token that it signed in with.
    parent_id uuid REFERENCES tokens ON DELETE CASCADE,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz
);
CREATE INDEX ON tokens (parent_id);

CREATE TABLE conversations (
    id uuid PRIMARY KEY,
    user_id uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    title text,
    last_seq bigint NOT NULL DEFAULT 0,
    -- The newest event that asks for a turn, and the newest one that has been given a turn.
    asked_seq bigint NOT NULL DEFAULT 0,
    read_seq bigint NOT NULL DEFAULT 0,
    in_turn boolean NOT NULL DEFAULT false,
    -- The user's message that began the latest turn.
    turn_seq bigint NOT NULL DEFAULT 0,
    turn_rounds integer NOT NULL DEFAULT 0,
    stop_requested boolean NOT NULL DEFAULT false,
    lease_holder uuid,
    lease_epoch bigint NOT NULL DEFAULT 0,
    lease_until timestamptz,
    history_number integer NOT NULL DEFAULT 0,
    history_len bigint NOT NULL DEFAULT 0,
    -- The newest summary covers the history before this position.
    summarised_len bigint NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON conversations (user_id, updated_at DESC, id DESC);
CREATE INDEX conversations_busy ON conversations (id) WHERE in_turn OR asked_seq > read_seq;

-- `body` is JSON kept as text, here and in history_entries: it is sent on as it is, and jsonb cannot hold NUL.
CREATE TABLE events (
    conversation_id uuid NOT NULL REFERENCES conversations ON DELETE CASCADE,
    seq bigint NOT NULL,
    type text NOT NULL,
    body text NOT NULL,
    client_id text,
    trace_id uuid,
    at timestamptz NOT NULL,
    PRIMARY KEY (conversation_id, seq)
);
CREATE UNIQUE INDEX events_client_id ON events (conversation_id, client_id) WHERE client_id IS NOT NULL;

CREATE TABLE history_entries (
    conversation_id uuid NOT NULL REFERENCES conversations ON DELETE CASCADE,
    position bigint NOT NULL,
    body text NOT NULL,
    PRIMARY KEY (conversation_id, position)
);

-- The fixed start of the history that the model is given now.
CREATE TABLE history_heads (
    conversation_id uuid PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    fingerprint text NOT NULL,
    system text NOT NULL,
    opening text,
    starts_at bigint NOT NULL,
    fresh_from bigint NOT NULL
);

CREATE TABLE summaries (
    conversation_id uuid NOT NULL REFERENCES conversations ON DELETE CASCADE,
    covers bigint NOT NULL,
    text text NOT NULL,
    PRIMARY KEY (conversation_id, covers)
);

CREATE TABLE sessions (
    id uuid PRIMARY KEY,
    conversation_id uuid NOT NULL REFERENCES conversations ON DELETE CASCADE,
    user_id uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    status text NOT NULL CHECK (status IN ('active', 'approved', 'cancelled')),
    phase text CHECK (phase IN ('cloning', 'planning', 'approving')),
    repo text NOT NULL,
    description text NOT NULL,
    branch_choice jsonb NOT NULL,
    base_branch text,
    commit text,
    -- The repository's outline and instructions, and whether the model has had them.
    briefing text,
    briefed boolean NOT NULL DEFAULT false,
    revision integer,
    task_id uuid,
    start_when_approved boolean NOT NULL DEFAULT false,
    -- Counted before each request is sent, so that a crash cannot hide one.
    issue_requests integer NOT NULL DEFAULT 0,
    issue_requested_at timestamptz,
    error text,
    -- The tool call that made it, which a resumed turn may run again.
    call_key text,
    first_seq bigint NOT NULL,
    last_seq bigint,
    created_at timestamptz NOT NULL,
    CHECK ((status = 'active') = (phase IS NOT NULL)),
    CHECK ((status = 'approved') = (task_id IS NOT NULL))
);
CREATE UNIQUE INDEX sessions_one_active ON sessions (conversation_id) WHERE status = 'active';
CREATE INDEX ON sessions (conversation_id, created_at);

CREATE TABLE revisions (
    session_id uuid NOT NULL REFERENCES sessions ON DELETE CASCADE,
    revision integer NOT NULL,
    plan jsonb NOT NULL,
    text text NOT NULL,
    author text NOT NULL,
    seq bigint NOT NULL,
    call_key text,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (session_id, revision)
);

CREATE TABLE recent_repos (
    user_id uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    repo text NOT NULL,
    used_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (user_id, repo)
);

CREATE TABLE tasks (
    id uuid PRIMARY KEY,
    conversation_id uuid NOT NULL REFERENCES conversations ON DELETE CASCADE,
    session_id uuid NOT NULL UNIQUE REFERENCES sessions ON DELETE CASCADE,
    user_id uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    status text NOT NULL CHECK (status IN (
        'ready_to_implement', 'implementing', 'waiting_input', 'under_review', 'completed', 'failed', 'cancelled'
    )),
    title text NOT NULL,
    repo text NOT NULL,
    base_branch text NOT NULL,
    commit text NOT NULL,
    -- Drift is measured from here: the plan's commit, or a later one that the user accepted.
    accepted_commit text NOT NULL,
    revision integer NOT NULL,
    plan_text text NOT NULL,
    skip_plan boolean NOT NULL DEFAULT true,
    issue_url text NOT NULL,
    issue_number bigint NOT NULL,
    branch text NOT NULL,
    pr_url text,
    pr_number bigint,
    pull_requests integer NOT NULL DEFAULT 0,
    -- The commit that the branch was made from, and its head as last seen.
    start_commit text,
    head_commit text,
    head_seen_at timestamptz,
    changed_files text[] NOT NULL DEFAULT '{}',
    checks text,
    repairs integer NOT NULL DEFAULT 0,
    activity text,
    question jsonb,
    error text,
    steps_completed integer NOT NULL DEFAULT 0,
    steps_total integer NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now(),
    CHECK ((status = 'waiting_input') = (question IS NOT NULL))
);
CREATE INDEX ON tasks (user_id, id DESC);
CREATE INDEX ON tasks (conversation_id);
CREATE INDEX tasks_open ON tasks (lower(repo)) WHERE status NOT IN ('completed', 'cancelled');

CREATE TABLE task_diffs (
    task_id uuid PRIMARY KEY REFERENCES tasks ON DELETE CASCADE,
    diff text NOT NULL,
    cut boolean NOT NULL
);

CREATE TABLE runs (
    id uuid PRIMARY KEY,
    task_id uuid NOT NULL REFERENCES tasks ON DELETE CASCADE,
    number integer NOT NULL,
    kind text NOT NULL,
    reason text,
    state text NOT NULL CHECK (state IN ('preparing', 'queued', 'running', 'delivering', 'ended')),
    outcome text,
    error text,
    base_commit text,
    resumes uuid,
    commit text,
    budget jsonb,
    rounds integer NOT NULL DEFAULT 0,
    tokens bigint NOT NULL DEFAULT 0,
    summary text,
    verify jsonb NOT NULL DEFAULT '[]',
    token_hashes bytea[] NOT NULL DEFAULT '{}',
    -- Set once its Kubernetes Job is known to exist, so that a Job deleted by hand is not made again.
    launched boolean NOT NULL DEFAULT false,
    log_bytes bigint NOT NULL DEFAULT 0,
    trace_id uuid NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    started_at timestamptz,
    ended_at timestamptz,
    UNIQUE (task_id, number),
    CHECK ((state = 'ended') = (outcome IS NOT NULL))
);
CREATE UNIQUE INDEX runs_one_at_a_time ON runs (task_id) WHERE state <> 'ended';
CREATE INDEX runs_slots ON runs (state, id) WHERE state IN ('queued', 'running');

CREATE TABLE run_work (
    run_id uuid PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    patch text NOT NULL,
    history text NOT NULL
);

CREATE TABLE run_logs (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    task_id uuid NOT NULL REFERENCES tasks ON DELETE CASCADE,
    run_id uuid NOT NULL,
    text text NOT NULL,
    at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON run_logs (task_id, id);

-- The reviews and comments that a run has been started for.
CREATE TABLE feedback (
    task_id uuid NOT NULL REFERENCES tasks ON DELETE CASCADE,
    key text NOT NULL,
    PRIMARY KEY (task_id, key)
);

CREATE TABLE checklists (
    user_id uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    key text NOT NULL,
    task_id uuid UNIQUE REFERENCES tasks ON DELETE CASCADE,
    checklist jsonb NOT NULL,
    PRIMARY KEY (user_id, key)
);

CREATE TABLE inbox (
    id uuid PRIMARY KEY,
    user_id uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    conversation_id uuid NOT NULL,
    session_id uuid NOT NULL REFERENCES sessions ON DELETE CASCADE,
    task_id uuid,
    kind text NOT NULL,
    title text NOT NULL,
    detail text NOT NULL,
    repo text NOT NULL,
    read boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON inbox (user_id, created_at DESC, id DESC);
CREATE INDEX ON inbox (session_id);

-- One row for each model call. It outlives its conversation, so deleting that gives back no budget.
CREATE TABLE usage (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    user_id uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    conversation_id uuid,
    turn_seq bigint,
    task_id uuid,
    input_tokens bigint NOT NULL,
    cache_read_tokens bigint NOT NULL,
    cache_write_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cost double precision,
    at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON usage (user_id, at);
CREATE INDEX ON usage (conversation_id, turn_seq) WHERE turn_seq IS NOT NULL;
CREATE INDEX ON usage (task_id) WHERE task_id IS NOT NULL;

CREATE TABLE jobs (
    id uuid PRIMARY KEY,
    queue text NOT NULL,
    kind text NOT NULL,
    subject uuid NOT NULL,
    state text NOT NULL DEFAULT 'queued' CHECK (state IN ('queued', 'running', 'done', 'dead', 'discarded')),
    attempts integer NOT NULL DEFAULT 0,
    -- Grows with each claim, and fences the writes of earlier holders.
    claim bigint NOT NULL DEFAULT 0,
    -- It was asked for again while it ran, and is due again at this time.
    again_at timestamptz,
    run_at timestamptz NOT NULL,
    pushed_at timestamptz,
    worker_id uuid,
    lease_until timestamptz,
    errors jsonb NOT NULL DEFAULT '[]',
    trace_id uuid NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz
);
CREATE UNIQUE INDEX jobs_one_unfinished ON jobs (kind, subject) WHERE state IN ('queued', 'running');
CREATE INDEX jobs_due ON jobs (queue, run_at) WHERE state = 'queued' AND pushed_at IS NULL;
CREATE INDEX jobs_pushed ON jobs (queue, pushed_at) WHERE state = 'queued' AND pushed_at IS NOT NULL;
CREATE INDEX jobs_running ON jobs (queue) WHERE state = 'running';
CREATE INDEX jobs_finished ON jobs (state, finished_at) WHERE finished_at IS NOT NULL;

CREATE TABLE paused_queues (queue text PRIMARY KEY);

CREATE TABLE queue_samples (
    minute timestamptz NOT NULL,
    queue text NOT NULL,
    depth bigint NOT NULL,
    oldest_wait_seconds double precision NOT NULL,
    succeeded bigint NOT NULL,
    failed bigint NOT NULL,
    PRIMARY KEY (minute, queue)
);

CREATE TABLE workers (
    id uuid PRIMARY KEY,
    host text NOT NULL,
    queues text[] NOT NULL,
    -- Identifies the repository cache that it writes to.
    cache_id text NOT NULL,
    -- What it found when it last checked the parts that only workers use.
    diagnoses jsonb,
    started_at timestamptz NOT NULL DEFAULT now(),
    seen_at timestamptz NOT NULL DEFAULT now()
);
