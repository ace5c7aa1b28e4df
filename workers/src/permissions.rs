//! Asks the forge what a user may do, for gateways and jobs that wait to know.

use std::{sync::Arc, time::Duration};

use planloop_domain::{
    access::{Level, RepoAccess},
    job::Queue,
};
use planloop_forge::ForgeError;
use planloop_store::{access::Question, bus::Signal};

use tokio::task::JoinSet;

use crate::Workers;

const AT_A_TIME: usize = 16;
const TICK: Duration = Duration::from_secs(1);
const TIME_LIMIT: Duration = Duration::from_secs(8);

pub(crate) async fn answer_questions(workers: &Arc<Workers>) {
    let access = workers.store.access();
    if access.mode() != RepoAccess::Forge || !workers.settings.queues.contains(&Queue::Forge) {
        return;
    }
    let mut signals = workers.store.bus().signals();
    let mut under_way = JoinSet::new();
    loop {
        let taken = access
            .take_questions(AT_A_TIME - under_way.len(), TIME_LIMIT + TICK)
            .await;
        for question in taken.into_iter().flatten() {
            under_way.spawn(answer(workers.clone(), question));
        }

        let asked = async {
            while signals
                .recv()
                .await
                .is_ok_and(|signal| signal != Signal::AskForge)
            {}
        };
        tokio::select! {
            Some(_) = under_way.join_next() => {}
            _ = tokio::time::timeout(TICK, asked) => {}
        }
    }
}

async fn answer(workers: Arc<Workers>, question: Question) {
    let answer = match tokio::time::timeout(TIME_LIMIT, level(&workers, &question)).await {
        Ok(Ok(level)) => Ok(level),
        // planloop's own credential is shut out of this one repository, which must not hide a user's others.
        Ok(Err(error)) if matches!(error.status(), Some(403 | 404 | 410 | 451)) => {
            tracing::info!(repo = %question.repo, %error, "the forge will not say what a user may do");
            Ok(Level::None)
        }
        Ok(Err(error)) => Err(error.to_string()),
        Err(_) => Err(format!(
            "The forge did not answer within {} seconds.",
            TIME_LIMIT.as_secs()
        )),
    };
    if let Err(error) = workers.store.access().answer(&question, answer).await {
        tracing::warn!(%error, "could not store what a user may do");
    }
}

/// The login is looked up each time: one that was given up may be someone else's by now.
async fn level(
    workers: &Workers,
    Question { account, repo, .. }: &Question,
) -> Result<Level, ForgeError> {
    let forge = &workers.forge;
    let (found, profile) = tokio::try_join!(forge.repository(repo), forge.profile(repo, account))?;
    let Some(profile) = profile else {
        return Ok(Level::None);
    };
    let _ = workers
        .store
        .accounts()
        .note_forge_login(account, &profile.login)
        .await;
    forge.level_of(&found, &profile).await
}
