//! Telling an agent that is busy from one that hangs.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use super::lock;

#[derive(Clone)]
pub(super) struct Pulse(Arc<Mutex<State>>);

struct State {
    last_beat: Instant,
    waits: usize,
}

/// While one of these lives, the agent is waiting for planloop, and so is not silent.
pub(super) struct Wait(Pulse);

impl Pulse {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(State {
            last_beat: Instant::now(),
            waits: 0,
        })))
    }

    pub fn beat(&self) {
        lock(&self.0).last_beat = Instant::now();
    }

    pub fn wait(&self) -> Wait {
        lock(&self.0).waits += 1;
        Wait(self.clone())
    }

    pub fn silence(&self) -> Duration {
        match &*lock(&self.0) {
            State {
                last_beat,
                waits: 0,
            } => last_beat.elapsed(),
            _ => Duration::ZERO,
        }
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        self.0.beat();
        lock(&self.0.0).waits -= 1;
    }
}
