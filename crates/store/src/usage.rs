//! What each user, turn and task has spent on the model.

use planloop_domain::{
    ids::{ConversationId, RunId, TaskId, UserId},
    usage::{Usage, require_daily_budget},
};

use crate::{Result, Store};

/// What a model call was for.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// Part of the turn that the message with this `seq` began.
    Turn(ConversationId, i64),
    Summary(ConversationId),
    Run(TaskId, RunId),
}

/// A checked query for the sum of the rows that fit a condition.
macro_rules! sum_where {
    ($condition:literal $(, $argument:expr)*) => {
        sqlx::query_as!(
            Usage,
            r#"SELECT coalesce(sum(input_tokens), 0)::bigint AS "input_tokens!",
                   coalesce(sum(cache_read_tokens), 0)::bigint AS "cache_read_tokens!",
                   coalesce(sum(cache_write_tokens), 0)::bigint AS "cache_write_tokens!",
                   coalesce(sum(output_tokens), 0)::bigint AS "output_tokens!", sum(cost) AS cost
               FROM usage WHERE "# + $condition
            $(, $argument)*
        )
    };
}

#[derive(Clone, Copy)]
pub struct Ledger<'a>(pub(crate) &'a Store);

impl Ledger<'_> {
    /// It takes no lease: what was spent counts, whoever has taken over since.
    pub async fn record(self, user: UserId, purpose: Purpose, usage: Usage) -> Result<()> {
        let (conversation, turn, task, run) = match purpose {
            Purpose::Turn(conversation, seq) => (Some(conversation.0), Some(seq), None, None),
            Purpose::Summary(conversation) => (Some(conversation.0), None, None, None),
            Purpose::Run(task, run) => (None, None, Some(task.0), Some(run.0)),
        };
        sqlx::query!(
            "WITH spent AS (UPDATE runs SET tokens = tokens + $11, cost = coalesce(cost + $9, cost, $9) WHERE id = $10)
             INSERT INTO usage (user_id, conversation_id, turn_seq, task_id,
                 input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, cost)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
            user.0,
            conversation,
            turn,
            task,
            usage.input_tokens,
            usage.cache_read_tokens,
            usage.cache_write_tokens,
            usage.output_tokens,
            usage.cost,
            run,
            usage.total()
        )
        .execute(&self.0.pool)
        .await?;
        Ok(())
    }

    /// Since midnight, UTC.
    pub async fn today(self, user: UserId) -> Result<Usage> {
        let usage = sum_where!(
            "user_id = $1 AND at >= date_trunc('day', now(), 'UTC')",
            user.0
        );
        Ok(usage.fetch_one(&self.0.pool).await?)
    }

    /// Refused once the user has had `limit` tokens today.
    pub async fn require_daily_budget(self, user: UserId, limit: Option<i64>) -> Result<()> {
        if limit.is_none() {
            return Ok(());
        }
        let tokens = sqlx::query_scalar!(
            "SELECT tokens FROM daily_usage WHERE user_id = $1 AND day = (now() AT TIME ZONE 'UTC')::date",
            user.0
        );
        Ok(require_daily_budget(
            tokens.fetch_optional(&self.0.pool).await?.unwrap_or(0),
            limit,
        )?)
    }

    pub async fn of_task(self, task: TaskId) -> Result<Usage> {
        let usage = sum_where!("task_id = $1", task.0);
        Ok(usage.fetch_one(&self.0.pool).await?)
    }

    /// The usage of up to `limit` turns after message `after`, by the `seq` of the message that began each.
    pub async fn by_turn(
        self,
        conversation: ConversationId,
        after: i64,
        limit: i64,
    ) -> Result<Vec<(i64, Usage)>> {
        let rows = sqlx::query!(
            r#"SELECT turn_seq AS "seq!", sum(input_tokens)::bigint AS "input!", sum(cache_read_tokens)::bigint AS "read!",
                   sum(cache_write_tokens)::bigint AS "write!", sum(output_tokens)::bigint AS "output!", sum(cost) AS cost
               FROM usage WHERE conversation_id = $1 AND turn_seq > $2 GROUP BY turn_seq ORDER BY turn_seq LIMIT $3"#,
            conversation.0,
            after,
            limit
        );
        let turns = rows.fetch_all(&self.0.pool).await?.into_iter().map(|row| {
            let usage = Usage {
                input_tokens: row.input,
                cache_read_tokens: row.read,
                cache_write_tokens: row.write,
                output_tokens: row.output,
                cost: row.cost,
            };
            (row.seq, usage)
        });
        Ok(turns.collect())
    }
}
