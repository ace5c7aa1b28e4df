//! Sends one notification to one target, at least once.

use async_trait::async_trait;
use planloop_domain::{ids::NotificationId, job::Queue};

use planloop_store::access::Freshness;

use super::{Context, Handler, Next, Policy, TimeLimit};
use crate::{
    failure::{Failure, Result},
    notifying,
};

pub(super) struct Notify(pub NotificationId);

#[async_trait]
impl Handler for Notify {
    fn policy(&self) -> Policy {
        Policy {
            queue: Queue::Forge,
            attempts: 10,
            time_limit: TimeLimit::Minutes(1),
        }
    }

    async fn run(&self, context: &Context<'_>) -> Result<Next> {
        let workers = context.workers;
        let notifications = context.store.notifications();
        let outgoing = notifications.outgoing(self.0).await?;
        let notice = &outgoing.notification.notice;

        let repos = Vec::from_iter(notice.repo.clone());
        let permits = context
            .store
            .access()
            .permits(outgoing.user, &repos, Freshness::Recent);
        if !permits.await.map_err(Failure::of_access)?.reads_all(&repos) {
            notifications.withdraw(self.0).await?;
            return Ok(Next::Done);
        }

        let link = workers.link(&notice.page);
        let Err(failure) = notifying::send(&workers.settings.notify_hosts, &outgoing, &link).await
        else {
            notifications.note_sent(self.0).await?;
            return Ok(Next::Done);
        };
        notifications
            .note_failed(self.0, &failure.to_string())
            .await?;
        // Whoever pressed the button is waiting for this verdict. Only a target's user can mend it, so no job dies of it.
        let is_final = matches!(failure, Failure::Permanent(_))
            || context.claim.attempt >= self.policy().attempts;
        if notice.is_test() || is_final {
            Ok(Next::Failed(failure.to_string()))
        } else {
            Err(failure)
        }
    }

    async fn last_words(&self, context: &Context<'_>, error: &str) -> planloop_store::Result<()> {
        context
            .store
            .notifications()
            .note_failed(self.0, error)
            .await
    }
}
