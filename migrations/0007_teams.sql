ALTER TABLE users
    ADD disabled boolean NOT NULL DEFAULT false,
    -- In place of PLANLOOP_DAILY_TOKENS. 0 is no limit.
    ADD daily_tokens bigint,
    -- Null until they have first come.
    ADD seen_at timestamptz;
UPDATE users SET seen_at = created_at;

ALTER TABLE tokens
    DROP CONSTRAINT tokens_kind_check,
    ADD CHECK (kind IN ('setting', 'api', 'mcp', 'browser', 'link')),
    ADD name text,
    -- The User-Agent of a browser's session.
    ADD client text,
    ADD used_at timestamptz;
CREATE INDEX ON tokens (user_id);

-- Who a user is to the forge, or to the OpenID provider.
CREATE TABLE accounts (
    provider text NOT NULL,
    issuer text NOT NULL,
    subject text NOT NULL,
    user_id uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    -- As last seen. Only `subject` identifies anyone.
    login text NOT NULL,
    -- Verified ones, in lower case, where the allow-list goes by them.
    addresses text[] NOT NULL,
    -- The login that it had when it created its user. Null if it was linked to one.
    joined_as text,
    PRIMARY KEY (provider, issuer, subject),
    UNIQUE (user_id, provider)
);

-- A user as approvals and commits name them.
CREATE FUNCTION person(who uuid) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object('id', id, 'name', name, 'on_forge', (
        SELECT jsonb_build_object('id', subject, 'login', login) FROM accounts WHERE user_id = who AND provider = 'forge'
    )) FROM users WHERE id = who
$$;

CREATE FUNCTION linked_accounts(who uuid) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT coalesce(jsonb_agg(
        jsonb_build_object('provider', provider, 'login', login, 'joined', joined_as IS NOT NULL) ORDER BY provider
    ), '[]') FROM accounts WHERE user_id = who
$$;

CREATE FUNCTION usage_since(who uuid, since timestamptz) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object(
        'input_tokens', coalesce(sum(input_tokens), 0), 'cache_read_tokens', coalesce(sum(cache_read_tokens), 0),
        'cache_write_tokens', coalesce(sum(cache_write_tokens), 0), 'output_tokens', coalesce(sum(output_tokens), 0),
        'cost', sum(cost)
    ) FROM usage WHERE user_id = who AND at >= since
$$;

-- What the forge has lately said that an account may do, and the questions that wait for a worker.
CREATE TABLE permissions (
    account text NOT NULL,
    repo text NOT NULL,
    level text,
    -- When the question that gave `level` was begun.
    checked_at timestamptz,
    error text,
    failed_at timestamptz,
    wanted boolean NOT NULL DEFAULT true,
    wanted_at timestamptz NOT NULL DEFAULT now(),
    taken_until timestamptz,
    PRIMARY KEY (account, repo)
);
CREATE INDEX permissions_wanted ON permissions (wanted_at) WHERE wanted;

-- The repositories that it has shown anything of, by their names in lower case.
ALTER TABLE conversations ADD repos text[] NOT NULL DEFAULT '{}';
UPDATE conversations c SET repos = shown.repos FROM (
    SELECT conversation_id, array_agg(repo) AS repos FROM (
        SELECT conversation_id, lower(repo) AS repo FROM sessions WHERE commit IS NOT NULL
        UNION SELECT conversation_id, lower(repo) FROM tasks
    ) named GROUP BY 1
) shown WHERE c.id = shown.conversation_id;

CREATE TABLE members (
    conversation_id uuid NOT NULL REFERENCES conversations ON DELETE CASCADE,
    user_id uuid NOT NULL REFERENCES users ON DELETE CASCADE,
    role text NOT NULL CHECK (role IN ('viewer', 'reviewer')),
    -- Of the item that asks them for a review.
    inbox_id uuid NOT NULL DEFAULT gen_random_uuid(),
    PRIMARY KEY (conversation_id, user_id)
);
CREATE INDEX ON members (user_id);

ALTER TABLE sessions
    -- Of the newest revision.
    ADD approvals jsonb NOT NULL DEFAULT '[]',
    ADD approvals_needed integer NOT NULL DEFAULT 1;
-- Until now, only a session's own user could approve it.
UPDATE sessions SET approvals = jsonb_build_array(jsonb_build_object(
    'by', person(user_id), 'revision', revision, 'at', coalesce(issue_requested_at, created_at), 'starts', start_when_approved
)) WHERE status = 'approved' OR phase = 'approving';

ALTER TABLE tasks
    -- Who asked and who approved. Null if its issue was filed without that.
    ADD credits jsonb,
    -- When its logs, patches and histories were deleted.
    ADD pruned_at timestamptz;
CREATE INDEX tasks_unpruned ON tasks (updated_at) WHERE pruned_at IS NULL AND status IN ('completed', 'cancelled');

-- It refers to nothing, so that nothing that is deleted takes a line of it along.
CREATE TABLE audit (
    id uuid PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    user_id uuid,
    user_name text,
    action text NOT NULL,
    repo text,
    details jsonb NOT NULL
);
CREATE INDEX ON audit (at DESC, id DESC);
CREATE INDEX ON audit (lower(user_name), at DESC);
CREATE INDEX ON audit (lower(repo), at DESC);

INSERT INTO audit
SELECT gen_random_uuid(), coalesce(s.issue_requested_at, s.created_at), u.id, u.name, 'plan.approve', s.repo,
    jsonb_build_object(
        'conversation_id', s.conversation_id, 'session_id', s.id, 'revision', s.revision, 'title', r.plan ->> 'title',
        'commit', s.commit, 'asked_by', u.name
    )
FROM sessions s JOIN users u ON u.id = s.user_id JOIN revisions r ON r.session_id = s.id AND r.revision = s.revision
WHERE s.approvals <> '[]';
