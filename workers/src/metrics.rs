use planloop_domain::job::Queue;
use prometheus_client::{
    metrics::{counter::Counter, family::Family},
    registry::Registry,
};

/// Counts this process's attempts, for Prometheus and for the dashboard's samples.
#[derive(Default)]
pub struct Metrics {
    attempts: Family<[(&'static str, &'static str); 2], Counter>,
}

impl Metrics {
    pub fn register(registry: &mut Registry) -> Self {
        let metrics = Self::default();
        registry.register(
            "planloop_job_attempts",
            "Attempts at jobs that this process finished",
            metrics.attempts.clone(),
        );
        metrics
    }

    pub(crate) fn attempts(&self, queue: Queue, succeeded: bool) -> Counter {
        let outcome = if succeeded { "succeeded" } else { "failed" };
        self.attempts
            .get_or_create(&[("queue", queue.into()), ("outcome", outcome)])
            .clone()
    }
}
