//! Probes and Prometheus metrics, and the headers that every answer carries.

use std::{
    sync::atomic::AtomicU64,
    time::{Duration, Instant},
};

use actix_web::{
    HttpResponse,
    body::MessageBody,
    dev::{ServiceRequest, ServiceResponse},
    http::{
        StatusCode,
        header::{self, HeaderValue},
    },
    middleware::{Next, from_fn},
    web,
    web::Data,
};
use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use crate::{
    Gateway,
    access::{require_admin, require_user},
    problem::{Problem, Result},
};

type Labels = [(&'static str, &'static str); 2];

pub(crate) struct Metrics {
    registry: Registry,
    requests: Family<[(&'static str, u16); 1], Counter>,
    latency: Histogram,
    pub sockets: Gauge,
    turns: Gauge,
    jobs: Family<Labels, Gauge>,
    oldest_wait: Family<[(&'static str, &'static str); 1], Gauge<f64, AtomicU64>>,
}

impl Metrics {
    pub fn new(mut registry: Registry) -> Self {
        fn add<M: prometheus_client::registry::Metric + Clone>(
            registry: &mut Registry,
            name: &str,
            help: &str,
            metric: M,
        ) -> M {
            registry.register(format!("planloop_{name}"), help, metric.clone());
            metric
        }
        Self {
            requests: add(
                &mut registry,
                "http_requests",
                "Requests answered",
                Family::default(),
            ),
            latency: add(
                &mut registry,
                "http_request_seconds",
                "Time to answer",
                Histogram::new(exponential_buckets(0.001, 4.0, 8)),
            ),
            sockets: add(
                &mut registry,
                "open_sockets",
                "WebSockets open on this gateway",
                Gauge::default(),
            ),
            turns: add(
                &mut registry,
                "running_turns",
                "Turns running on this gateway",
                Gauge::default(),
            ),
            jobs: add(
                &mut registry,
                "queue_jobs",
                "Jobs in each queue, across all workers",
                Family::default(),
            ),
            oldest_wait: add(
                &mut registry,
                "queue_oldest_wait_seconds",
                "How long the oldest due job has waited",
                Family::default(),
            ),
            registry,
        }
    }
}

pub(crate) fn configure(app: &mut web::ServiceConfig) {
    app.route("/healthz", web::get().to(|| async { "ok\n" }))
        .route("/readyz", web::get().to(ready));
    app.service(
        web::resource("/metrics")
            .wrap(from_fn(require_admin))
            .wrap(from_fn(require_user))
            .get(metrics),
    );
}

/// Ready means that Postgres answers. Without Redis, commands are still stored and only take longer.
async fn ready(gateway: Data<Gateway>) -> Result<&'static str> {
    match tokio::time::timeout(Duration::from_secs(2), gateway.store.ping()).await {
        Ok(Ok(_)) => Ok("ok\n"),
        _ => Err(Problem::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "unavailable",
            "Postgres is not answering.",
        )),
    }
}

async fn metrics(gateway: Data<Gateway>) -> Result<HttpResponse> {
    let metrics = &gateway.metrics;
    metrics.turns.set(gateway.actors.running_turns() as i64);
    for status in gateway.store.queues().statuses().await? {
        let queue = ("queue", status.queue.into());
        for (state, count) in [
            ("due", status.depth),
            ("scheduled", status.scheduled),
            ("running", status.running),
            ("dead", status.dead),
        ] {
            metrics
                .jobs
                .get_or_create(&[queue, ("state", state)])
                .set(count);
        }
        metrics
            .oldest_wait
            .get_or_create(&[queue])
            .set(status.oldest_wait_seconds);
    }
    Ok(render_metrics(&metrics.registry))
}

pub fn render_metrics(registry: &Registry) -> HttpResponse {
    let mut text = String::new();
    let _ = prometheus_client::encoding::text::encode(&mut text, registry);
    HttpResponse::Ok()
        .content_type("application/openmetrics-text; version=1.0.0; charset=utf-8")
        .body(text)
}

pub(crate) async fn observe(
    gateway: Data<Gateway>,
    request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> actix_web::Result<ServiceResponse<impl MessageBody>> {
    let start = Instant::now();
    let mut answer = next.call(request).await;
    let status = answer.as_ref().map_or_else(
        |error| error.as_response_error().status_code(),
        ServiceResponse::status,
    );
    gateway
        .metrics
        .requests
        .get_or_create(&[("status", status.as_u16())])
        .inc();
    gateway
        .metrics
        .latency
        .observe(start.elapsed().as_secs_f64());
    if let Ok(response) = &mut answer {
        let headers = response.headers_mut();
        headers.insert(
            header::X_CONTENT_TYPE_OPTIONS,
            HeaderValue::from_static("nosniff"),
        );
        if !headers.contains_key(header::CACHE_CONTROL) {
            headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
        }
    }
    answer
}
