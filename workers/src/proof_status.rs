//! A proof's verdict, as a status of the commit on the forge.

use planloop_domain::task::Task;
use planloop_forge::ForgeError;

use crate::{Workers, failure::Result};

impl Workers {
    /// Of the pull request's head, if there is one. Harmless to repeat.
    pub(crate) async fn show_proof(&self, task: &Task) -> Result<()> {
        let Some(pull) = &task.pull else {
            return Ok(());
        };
        let link = self.link(&format!("tasks/{}", task.id));
        match self
            .forge
            .show_proof(&task.repo, &pull.head, task.proof(), &link)
            .await
        {
            // The description shows the proof too, and `planloop doctor --repo` names the missing permission.
            Err(refusal @ ForgeError::Rejected { .. }) => {
                tracing::warn!(%refusal, "the proof's commit status was refused");
                Ok(())
            }
            shown => Ok(shown?),
        }
    }
}
