//! A chat's requests for an issue. A gateway holds no credential for the forge, so a worker answers them.

use std::time::Duration;

use planloop_domain::{
    ids::{ConversationId, IssueReadId},
    job::Job,
    refusal::Refusal,
    repo_name::RepoName,
    text,
};

use crate::{Result, Store, error::decode, tx::Writer};

#[derive(Clone, Copy)]
pub struct IssueReads<'a>(pub(crate) &'a Store);

impl IssueReads<'_> {
    pub async fn ask(
        self,
        conversation: ConversationId,
        repo: &RepoName,
        number: i64,
    ) -> Result<IssueReadId> {
        let id = IssueReadId::generate();
        let mut tx = self.0.begin(conversation, Writer::Request).await?;
        sqlx::query!(
            "INSERT INTO issue_reads VALUES ($1, $2, $3, $4)",
            id.0,
            conversation.0,
            repo.as_str(),
            number
        )
        .execute(tx.db())
        .await?;
        tx.enqueue(Job::ReadIssue(id), Duration::ZERO).await?;
        tx.commit().await?;
        Ok(id)
    }

    /// The repository and the issue's number, unless the request is gone.
    pub async fn asked(self, id: IssueReadId) -> Result<Option<(RepoName, i64)>> {
        let row = sqlx::query!("SELECT repo, number FROM issue_reads WHERE id = $1", id.0);
        let row = row.fetch_optional(&self.0.pool).await?;
        row.map(|row| Ok((decode("issue_reads.repo", &row.repo)?, row.number)))
            .transpose()
    }

    pub async fn answer(self, id: IssueReadId, answer: Result<&str, &str>) -> Result<()> {
        let (Ok(words) | Err(words)) = answer;
        sqlx::query!(
            "UPDATE issue_reads SET answer = $2, failed = $3 WHERE id = $1",
            id.0,
            text::storable(words),
            answer.is_err()
        )
        .execute(&self.0.pool)
        .await?;
        Ok(())
    }

    /// `None` until a worker has answered. Its failure is a refusal.
    pub async fn answered(self, id: IssueReadId) -> Result<Option<String>> {
        let row = sqlx::query!("SELECT answer, failed FROM issue_reads WHERE id = $1", id.0);
        let row = row.fetch_one(&self.0.pool).await?;
        match row.answer {
            Some(why) if row.failed => Err(Refusal::conflict("issue_unavailable", why).into()),
            answer => Ok(answer),
        }
    }
}
