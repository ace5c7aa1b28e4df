//! `submit_plan`: a plan from an editor, which then waits for a person like any other.

use std::time::Duration;

use planloop_domain::{
    access::Level, ids::UserId, plan::Plan, refusal::Refusal, repo_name::BranchChoice,
    session::SessionStatus,
};
use planloop_store::{Result, access::Freshness};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Toolbox;

/// Less than the minute after which MCP clients give up.
const CHECK_WAIT: Duration = Duration::from_secs(50);

#[derive(Deserialize, JsonSchema, ToSchema)]
pub(crate) struct SubmitPlan {
    /// A URL, a git remote or owner/name. With the link of an issue, the approved plan goes on that issue.
    repo_url: String,
    /// The repository's default branch unless given.
    base_branch: Option<String>,
    plan: Plan,
}

#[derive(Serialize, JsonSchema, ToSchema)]
pub(crate) struct Submitted {
    conversation_id: String,
    session_id: String,
    revision: i32,
    /// Where the user approves it.
    url: String,
}

impl Toolbox {
    pub(super) async fn submit_plan(
        &self,
        user: UserId,
        SubmitPlan {
            repo_url,
            base_branch,
            plan,
        }: SubmitPlan,
    ) -> Result<Submitted> {
        let mut target = self.site.parse(&repo_url)?;
        if let Some(branch) = base_branch.filter(|branch| !branch.trim().is_empty()) {
            target.branch = BranchChoice::Named(branch.trim().into());
        }
        plan.validate()?;
        self.store
            .access()
            .require(user, Level::Read, &target.repo, Freshness::Now)
            .await?;

        let sessions = self.store.sessions();
        let begun = sessions.submit(user, target, &plan).await?;
        let conversation = begun.conversation_id;
        let url = self.link(&format!("conversations/{conversation}"));
        let is_checked = || async {
            let session = sessions.get(begun.id).await?;
            Ok(Some(session).filter(|session| {
                session.revision.is_some() || session.status != SessionStatus::Active
            }))
        };
        let Some(session) = self
            .store
            .events()
            .wait_for(conversation, CHECK_WAIT, is_checked)
            .await?
        else {
            let message = format!(
                "The repository is still being fetched. Submit the same plan again to go on waiting, or see {url}"
            );
            return Err(Refusal::conflict("still_fetching", message).into());
        };

        let Some(revision) = session.revision else {
            // An agent may need several tries, and its user has no use for the failed ones.
            self.store.conversations().delete(conversation).await?;
            return Err(Refusal::invalid(
                session
                    .error
                    .unwrap_or_else(|| "The user cancelled it.".into()),
            )
            .into());
        };
        Ok(Submitted {
            conversation_id: conversation.to_string(),
            session_id: session.id.to_string(),
            revision,
            url,
        })
    }
}
