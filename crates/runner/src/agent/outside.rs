//! An outside agent's turns: its calls of planloop's tools, and checkpoints between them.

use planloop_agent::{summary, tool_loop::Ending};
use planloop_domain::{
    history::{Block, Entry},
    text,
};
use tokio_util::sync::CancellationToken;

use super::{Agent, PROMPT, RESUMING, SUMMARISED};
use crate::acp::{Event, Outside, PendingCall, append_within};

const FOR_OUTSIDE: &str = include_str!("../../prompts/outside.md");
const EARLIER_BYTES: usize = 48 * 1024;

impl Agent<'_> {
    /// An agent's own sessions end with its sandbox, so each run opens a new one and tells it what has been done.
    pub(super) fn opening_prompt(&self) -> String {
        // Of what it was told, only a summary is not in the assignment again.
        let own_doings = self.history.iter().filter_map(|entry| match entry {
            Entry::User { text, .. } => Some(Entry::user(text.rsplit_once(SUMMARISED)?.1)),
            other => Some(other.clone()),
        });
        let earlier = match summary::transcript(&own_doings.collect::<Vec<_>>()).trim() {
            "" => String::new(),
            earlier => format!(
                "{RESUMING} This is what you said and did before:\n<earlier>\n{}\n</earlier>\n\n",
                text::cut_middle(earlier, EARLIER_BYTES.min(self.brief.context_tokens / 4))
            ),
        };
        let assignment = &self.assignment;
        format!(
            "{PROMPT}\n{FOR_OUTSIDE}\n{}\n\n{earlier}{}",
            assignment.setting, assignment.purpose
        )
    }

    /// Unless it is done, the agent has stopped when this returns.
    pub(super) async fn follow(
        &mut self,
        outside: &mut Outside,
        out_of_time: &CancellationToken,
    ) -> Ending {
        let ending = loop {
            let event = out_of_time.run_until_cancelled(outside.next()).await;
            match event.unwrap_or(Event::Ended(Ending::Stopped)) {
                Event::Working => self.keep_up_with(outside).await,
                Event::Call(PendingCall { call, answer }) => {
                    let output = self.tools.call(&call).await;
                    let arguments = call.input.to_string();
                    outside.transcript().note(&format!(
                        "> {} {}",
                        call.name,
                        text::cut(&arguments, 4_000)
                    ));
                    if self.tools.question.get().is_some() {
                        // With an answer to its call, the agent would go back to its model.
                        outside.stop().await;
                        break Ending::Paused;
                    }
                    self.keep_up_with(outside).await;
                    let _ = answer.send(output);
                }
                Event::Steered => self.steer(outside).await,
                Event::Ended(ending) => break ending,
            }
        };
        if ending != Ending::Done {
            outside.stop().await;
        }
        outside.end_leftovers();
        self.take_news(outside);
        ending
    }

    /// ACP takes words only between turns. The agent waits for its model, so ending this one breaks off no command.
    async fn steer(&mut self, outside: &mut Outside) {
        if !outside.interrupt().await {
            let name = self.brief.agent.as_ref().map_or("", |launch| &launch.name);
            return self.tools.log.line(format!(
                "The agent `{name}` cannot be interrupted. It gets your message when its turn ends."
            ));
        }
        self.take_news(outside);
        let words = self.hear().await.unwrap_or_default();
        let prompt =
            format!("{words}\n\nYou were interrupted only for that. Go on with your work.")
                .trim_start()
                .to_owned();
        outside.prompt(prompt.clone());
        self.tell(prompt);
    }

    async fn keep_up_with(&mut self, outside: &Outside) {
        self.take_news(outside);
        self.save_checkpoint_if_due().await;
    }

    /// The history gets one entry for each turn, which planloop's own implementer can also go on from.
    fn take_news(&mut self, outside: &Outside) {
        let mut transcript = outside.transcript();
        for file in transcript.take_written() {
            let root = &self.tools.tree.root;
            if let Ok((path, _)) = self
                .tools
                .tree
                .locate(&file.strip_prefix(root).unwrap_or(&file).to_string_lossy())
            {
                self.tools.ledger.get_mut().note_written(&path);
            }
        }

        let news = transcript.take_account();
        if news.is_empty() {
            return;
        }
        let so_far = self
            .history
            .pop_if(|last| matches!(last, Entry::Assistant { .. }));
        let mut account = so_far.map(|entry| entry.spoken()).unwrap_or_default();
        append_within(&mut account, &news, EARLIER_BYTES);
        self.history.push(Entry::Assistant {
            blocks: vec![Block::Text { text: account }],
        });
    }
}
