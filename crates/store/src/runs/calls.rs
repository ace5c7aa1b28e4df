//! Letting a run call its model. The call waits for this, so it is one statement.

use chrono::Utc;
use planloop_domain::{
    agents::BUILTIN,
    ids::{ConversationId, RunId, TaskId, UserId},
    refusal::Refusal,
    usage::{self, Budget},
};
use secrecy::SecretString;
use sqlx::types::Json;

use super::{
    Runs,
    pass::{prove_token, run_of},
};
use crate::{Result, tokens::hash};

/// The code with which a call is refused that must wait for steering.
pub const STEERED: &str = "steered";

/// Shows that one model call of a run has been counted, and is within its budgets.
#[derive(Clone)]
pub struct CallPass {
    pub run: RunId,
    pub task: TaskId,
    pub user: UserId,
    pub conversation: ConversationId,
    pub agent: String,
    token_hash: Vec<u8>,
}

impl Runs<'_> {
    /// Counts one model call against the budget of the token's run, or refuses it. A call that `is_steerable` is
    /// also refused, at no cost, while the user has said something that the run has not heard.
    pub async fn admit_call(
        self,
        token: &SecretString,
        daily_tokens: Option<i64>,
        is_steerable: bool,
    ) -> Result<CallPass> {
        let token_hash = hash(token);
        // It does not wait for the disk: recording the call's usage flushes both.
        let counted = sqlx::query!(
            r#"UPDATE runs r SET rounds = rounds + 1 FROM tasks t
               WHERE r.id = $1 AND r.state = 'running' AND $2 = ANY(token_hashes) AND r.kind <> 'prove'
                   AND t.id = r.task_id AND rounds < (budget ->> 'rounds')::int
                AND NOT ($3 AND t.backlog @> '[{"type": "steer", "taken": false}]')
               RETURNING r.id, r.task_id, t.user_id, t.conversation_id, r.implementer ->> 'agent' AS agent, r.tokens,
                   r.budget AS "budget!: Json<Budget>", r.started_at AS "started_at!",
                   (SELECT tokens FROM daily_usage
                       WHERE user_id = t.user_id AND day = (now() AT TIME ZONE 'UTC')::date) AS tokens_today,
                   (SELECT daily_tokens FROM users WHERE id = t.user_id) AS own_daily_tokens,
                   set_config('synchronous_commit', 'off', true)"#,
            run_of(token).map(|id| id.0),
            token_hash,
            is_steerable
        );
        let Some(row) = counted.fetch_optional(&self.0.pool).await? else {
            let run = self.authenticate(token).await?.run;
            run.require_implementing()?;
            if is_steerable && run.budget.is_some_and(|budget| run.rounds < budget.rounds) {
                return Err(Refusal::conflict(
                    STEERED,
                    "The user has a message for the agent, which comes first.",
                )
                .into());
            }
            return Err(run.out_of_rounds().into());
        };

        let limit = usage::daily_limit(row.own_daily_tokens, daily_tokens);
        usage::require_daily_budget(row.tokens_today.unwrap_or(0), limit)?;
        row.budget
            .require(row.tokens, Utc::now() - row.started_at)?;
        Ok(CallPass {
            run: row.id.into(),
            task: row.task_id.into(),
            user: row.user_id.into(),
            conversation: row.conversation_id.into(),
            agent: row.agent.unwrap_or_else(|| BUILTIN.into()),
            token_hash,
        })
    }

    /// Refused once the run has ended, or another runner has taken it over.
    pub async fn confirm(self, call: &CallPass) -> Result<()> {
        prove_token(&self.0.pool, call.run, &call.token_hash).await
    }
}
