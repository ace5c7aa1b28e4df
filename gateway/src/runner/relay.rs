//! The model calls of outside agents, in the provider's format, streamed and several at a time.

use std::{convert::Infallible, time::Duration};

use actix_web::{
    HttpRequest, HttpResponse, ResponseError,
    http::StatusCode,
    web::{Bytes, Data, Path, Payload},
};
use http::{HeaderMap, HeaderName, HeaderValue};
use planloop_agent::{
    model::{OnProgress, Progress},
    provider::{Provider, Rejection},
    relay::{self, Answer, Asked, Route},
};
use planloop_domain::{
    limits,
    refusal::{Refusal, RefusalKind},
    run::{RELAY_STEERABLE, RELAY_VERDICT, RelayVerdict},
};
use planloop_store::runs::{STEERED, run_of};
use tokio::sync::{Semaphore, mpsc, oneshot};

use super::metering::{metered, model_failed};
use crate::{
    Gateway,
    access::bearer,
    extract::read_body,
    problem::{Problem, Result},
};

/// Calls under way are not yet counted against the budget of tokens, so this bounds by how much a run can pass it.
const CALLS_AT_ONCE: usize = 8;
const WAITING_EVENTS: usize = 64;
/// A quiet answer gets a comment this often, which also shows whether anyone still listens.
const KEEP_ALIVE: Duration = Duration::from_secs(5);
/// A caller that takes nothing for this long has hung up.
const READ_LIMIT: Duration = Duration::from_secs(120);

/// The calls that one run has under way on this gateway.
pub(crate) struct Slots(Semaphore);

impl Default for Slots {
    fn default() -> Self {
        Self(Semaphore::new(CALLS_AT_ONCE))
    }
}

/// Takes the response, once.
struct Responder(Option<oneshot::Sender<HttpResponse>>);

impl Responder {
    fn send(&mut self, response: HttpResponse) {
        if let Some(sender) = self.0.take() {
            let _ = sender.send(response);
        }
    }
}

/// What is held back until a call has been counted, so that the next one finds the budget up to date.
enum Rest<'a> {
    Response(HttpResponse),
    LastEvent(Bytes, Box<Answer<'a>>),
    Nothing,
}

pub(super) async fn call(
    gateway: Data<Gateway>,
    path: Path<String>,
    request: HttpRequest,
    payload: Payload,
) -> HttpResponse {
    let (sender, response) = oneshot::channel();
    actix_web::rt::spawn(async move {
        let mut responder = Responder(Some(sender));
        if let Err(problem) = serve(&gateway, &path, &request, payload, &mut responder).await {
            responder.send(refusal(&problem));
        }
    });
    response
        .await
        .unwrap_or_else(|error| refusal(&Problem::internal(error)))
}

async fn serve(
    gateway: &Gateway,
    path: &str,
    request: &HttpRequest,
    payload: Payload,
    responder: &mut Responder,
) -> Result<()> {
    let route = Route::at(path).ok_or_else(|| Refusal::not_found("route in the relay"))?;
    let token = bearer(request)?;
    let runs = gateway.store.runs();
    // First, so that a call which has had to wait meets the budget as it is then.
    let slots = run_of(&token)
        .map(|run| gateway.relay_slots.get(run))
        .unwrap_or_default();
    let _slot = slots.0.acquire().await.map_err(Problem::internal)?;

    if route == Route::CountTokens {
        let run = runs.authenticate(&token).await?.run;
        let model = model_of(gateway, run.agent())?;
        let call = model
            .vet(read(route, request, payload).await?)
            .map_err(invalid)?;
        responder.send(match model.count_tokens(&call).await {
            Ok(mut answer) => whole(&mut answer).await?,
            Err(rejection) => rejected(rejection),
        });
        return Ok(());
    }

    // The body is read while Postgres works, and no further once the token is refused.
    let (pass, asked) = tokio::try_join!(
        biased;
        runs.admit_call(&token, gateway.chat.daily_tokens, request.headers().contains_key(RELAY_STEERABLE)),
        async { Ok(read(route, request, payload).await) },
    )?;
    let model = model_of(gateway, &pass.agent)?;
    let call = model.vet(asked?).map_err(invalid)?;

    // The sender outlives the call, so that a stream which is cut short also ends only once it is counted.
    let (events, waiting) = mpsc::channel(WAITING_EVENTS);
    let rest = metered(gateway, &pass, async |on_progress| {
        match model.open(&call, on_progress).await {
            Ok(answer) if answer.is_streamed() => {
                responder.send(event_stream(waiting));
                Ok(pass_on(answer, &events, on_progress).await)
            }
            Ok(mut answer) => {
                let response = whole(&mut answer).await?;
                on_progress(Progress::Used(answer.usage()));
                Ok(Rest::Response(response))
            }
            Err(rejection) => Ok(Rest::Response(rejected(rejection))),
        }
    });
    match rest.await? {
        Rest::Response(response) => responder.send(response),
        Rest::LastEvent(last, answer) => {
            let _ = events.send_timeout(last, READ_LIMIT).await;
            drop(events);
            answer.finish().await;
        }
        Rest::Nothing => {}
    }
    Ok(())
}

fn model_of<'a>(gateway: &'a Gateway, agent: &str) -> Result<&'a Provider> {
    let (agent, model) = gateway.chat.roster.agent(agent).map_err(model_failed)?;
    if agent.launch.is_none() {
        let message = "This route is for outside agents.";
        return Err(Refusal::new(RefusalKind::Forbidden, "not_for_builtin", message).into());
    }
    Ok(model)
}

async fn read(route: Route, request: &HttpRequest, payload: Payload) -> Result<Asked> {
    let body = read_body(payload.into_inner(), limits::RELAYED_BYTES).await?;
    Asked::read(route, passed_headers(request), &body).map_err(invalid)
}

fn invalid(why: String) -> Problem {
    Problem::new(StatusCode::BAD_REQUEST, "invalid_request_error", why)
}

fn passed_headers(request: &HttpRequest) -> HeaderMap {
    let values_of = |name: &'static str| {
        let values = request.headers().get_all(name);
        let values = values.flat_map(|value| HeaderValue::from_bytes(value.as_bytes()));
        values.map(move |value| (HeaderName::from_static(name), value))
    };
    relay::HEADERS.into_iter().flat_map(values_of).collect()
}

fn event_stream(mut waiting: mpsc::Receiver<Bytes>) -> HttpResponse {
    let body = futures::stream::poll_fn(move |context| {
        waiting
            .poll_recv(context)
            .map(|event| event.map(Ok::<_, Infallible>))
    });
    HttpResponse::Ok()
        .content_type("text/event-stream")
        .streaming(body)
}

async fn pass_on<'a>(
    mut answer: Answer<'a>,
    events: &mpsc::Sender<Bytes>,
    on_progress: OnProgress<'_>,
) -> Rest<'a> {
    loop {
        let event = tokio::time::timeout(KEEP_ALIVE, answer.next()).await;
        let event = event.unwrap_or(Bytes::from_static(b": keep-alive\n\n"));
        on_progress(Progress::Used(answer.usage()));
        if answer.is_over() {
            return Rest::LastEvent(event, answer.into());
        }
        if events.send_timeout(event, READ_LIMIT).await.is_err() {
            return Rest::Nothing;
        }
    }
}

async fn whole(answer: &mut Answer<'_>) -> Result<HttpResponse> {
    let broke_off = |error| Problem::new(StatusCode::BAD_GATEWAY, "api_error", format!("{error}"));
    let body = answer.whole().await.map_err(broke_off)?;
    Ok(HttpResponse::Ok()
        .content_type("application/json")
        .body(body))
}

/// Agents read a provider's own words to learn that a request is too long, or has a field that the model lacks.
fn rejected(
    Rejection {
        error, of_request, ..
    }: Rejection,
) -> HttpResponse {
    match of_request {
        Some((status, body)) => {
            let status = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST);
            error_response(status, RelayVerdict::Refused, body)
        }
        None => refusal(&model_failed(error)),
    }
}

fn refusal(problem: &Problem) -> HttpResponse {
    let status = problem.status_code();
    let verdict = match status {
        _ if problem.code == STEERED => RelayVerdict::Steered,
        StatusCode::PAYMENT_REQUIRED => RelayVerdict::OverBudget,
        StatusCode::FAILED_DEPENDENCY | StatusCode::UNAUTHORIZED => RelayVerdict::Failed,
        StatusCode::SERVICE_UNAVAILABLE | StatusCode::REQUEST_TIMEOUT => RelayVerdict::Unavailable,
        _ => RelayVerdict::Refused,
    };
    error_response(
        status,
        verdict,
        relay::error_body(problem.code, &problem.detail).to_string(),
    )
}

fn error_response(status: StatusCode, verdict: RelayVerdict, body: String) -> HttpResponse {
    HttpResponse::build(status)
        .insert_header((RELAY_VERDICT, <&str>::from(verdict)))
        .content_type("application/json")
        .body(body)
}
