//! One actor for each conversation. It runs the turns one after another, and its mailbox stays open meanwhile.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use actix::prelude::*;
use planloop_domain::ids::ConversationId;

use crate::{
    Registry,
    history::History,
    turn::{self, Controls},
};

const IDLE: Duration = Duration::from_secs(30);

#[derive(Message)]
#[rtype(result = "()")]
pub(crate) enum Command {
    Wake,
    Stop,
    Replay,
}

pub(crate) struct ConversationActor {
    id: ConversationId,
    registry: Registry,
    running: Option<Arc<Controls>>,
    /// A wake-up arrived during the turn.
    again: bool,
    /// Kept between turns to save reading it again. It is checked against Postgres before each use.
    history: Option<History>,
    idle_since: Instant,
}

impl ConversationActor {
    pub fn new(id: ConversationId, registry: Registry) -> Self {
        Self {
            id,
            registry,
            running: None,
            again: false,
            history: None,
            idle_since: Instant::now(),
        }
    }

    fn run_turn(&mut self, context: &mut Context<Self>) {
        let controls = Arc::new(Controls::new(
            self.id,
            self.registry.assistant.chat.store.bus().clone(),
        ));
        self.running = Some(controls.clone());
        self.again = false;
        let Registry {
            assistant,
            hand_over,
            turns,
            ..
        } = self.registry.clone();
        let turn = turns.track_future(turn::run(
            assistant,
            controls,
            self.history.take(),
            hand_over,
        ));
        context.spawn(
            turn.into_actor(self)
                .map(|(history, more), actor, context| {
                    actor.running = None;
                    actor.history = history;
                    actor.idle_since = Instant::now();
                    if (more || actor.again) && !actor.registry.turns.is_closed() {
                        actor.run_turn(context);
                    }
                }),
        );
    }
}

impl Actor for ConversationActor {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        context.run_interval(IDLE, |actor, context| {
            if actor.running.is_none() && actor.idle_since.elapsed() >= IDLE {
                actor.registry.forget(actor.id);
                context.stop();
            }
        });
    }
}

impl Handler<Command> for ConversationActor {
    type Result = ();

    fn handle(&mut self, command: Command, context: &mut Context<Self>) {
        match (command, &self.running) {
            (Command::Wake, None) => self.run_turn(context),
            (Command::Wake, Some(_)) => self.again = true,
            (Command::Stop, Some(turn)) => turn.check_for_stop(),
            (Command::Replay, Some(turn)) => turn.replay(),
            (Command::Stop | Command::Replay, None) => {}
        }
    }
}
