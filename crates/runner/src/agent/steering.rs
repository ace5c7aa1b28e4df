//! What the user says to a run while it works.

use planloop_domain::task::reason::Steer;

use super::Agent;

impl Agent<'_> {
    /// What the implementer is still to be told, if anything. The caller must tell it.
    pub(super) async fn hear(&mut self) -> Option<String> {
        // If the gateway has not handed it over, the task keeps it as a follow-up.
        let mut said = self.tools.gateway.steering().await.ok()?;
        said.retain(|steer| !self.heard.contains(steer));
        self.heard.extend(said.iter().cloned());

        // A runner that has taken the run over finds some in its checkpoint.
        said.retain(|steer| {
            !self
                .history
                .iter()
                .any(|entry| entry.tells(&steer.opening()))
        });
        (!said.is_empty()).then(|| in_words(&said))
    }

    /// All of it, for an agent whose session is new.
    pub(super) async fn hear_all(&mut self) -> String {
        if let Some(new) = self.hear().await {
            self.tell(new);
        }
        in_words(&self.heard)
    }
}

pub(super) fn in_words(said: &[Steer]) -> String {
    said.iter()
        .map(Steer::to_string)
        .collect::<Vec<_>>()
        .join("\n\n")
}
