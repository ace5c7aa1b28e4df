//! A conversation's WebSocket: the stored events after a point, then the live ones, each once and in order.

use std::time::{Duration, Instant};

use actix_web::{
    HttpRequest, HttpResponse, get,
    http::StatusCode,
    web::Data,
    web::{Path, Payload, Query},
};
use actix_ws::{AggregatedMessage, AggregatedMessageStream, CloseCode, Session};
use planloop_domain::{
    access::{Grant, Permits},
    conversation::NewMessage,
    event::Delta,
    ids::ConversationId,
};
use planloop_store::{
    bus::{Signal, Update},
    events::RawEvent,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    Gateway,
    access::Caller,
    extract::{After, parse_json},
    problem::{Problem, Result},
    views::{self, PlanText},
};

const PING: Duration = Duration::from_secs(20);
const SILENCE: Duration = Duration::from_secs(70);
/// A client that takes nothing for this long is dropped. It catches up from the log when it reconnects.
const SLOW_CLIENT: Duration = Duration::from_secs(10);
/// How often it is checked that the caller may still see the conversation.
const RECHECK: Duration = Duration::from_secs(5);
const CATCH_UP_PAGE: i64 = 200;

/// What a socket carries besides events.
#[derive(Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Frame {
    Delta(Delta),
    /// A frame from the client was refused.
    Error {
        code: &'static str,
        detail: String,
        client_id: Option<String>,
    },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Command {
    Send(NewMessage),
    Stop,
}

/// The socket cannot go on. The client reconnects, and is then refused if it may no longer see the conversation.
struct Closed;

struct Socket {
    gateway: Data<Gateway>,
    caller: Caller,
    conversation: ConversationId,
    grant: Grant,
    session: Session,
    plan_text: PlanText,
    /// The last event sent, and the last that ended a reply.
    sent: i64,
    reply_ended: i64,
    /// The stream being passed on, and how many of its characters have been taken.
    stream: (String, usize),
    /// Text that waits while more is arriving, to go out as one frame.
    unsent: Option<Delta>,
    replay_asked: Option<Instant>,
}

/// Opens the WebSocket. Sends events and `Frame`s; takes `{type: "send", …NewMessage}` and `{type: "stop"}`.
#[utoipa::path(params(After, PlanText), responses((status = 101)))]
#[get("/conversations/{id}/ws")]
pub(crate) async fn open_socket(
    gateway: Data<Gateway>,
    caller: Caller,
    id: Path<Uuid>,
    after: Query<After>,
    plan_text: Query<PlanText>,
    request: HttpRequest,
    payload: Payload,
) -> Result<HttpResponse> {
    let (conversation, grant) = caller.conversation(*id).await?;
    let sent = after.get()?;
    let (response, session, incoming) = actix_ws::handle(&request, payload).map_err(|error| {
        Problem::new(
            StatusCode::BAD_REQUEST,
            "not_a_websocket",
            format!("This route takes a WebSocket: {error}."),
        )
    })?;
    let limit = gateway.settings.max_body_bytes;
    let incoming = incoming
        .max_frame_size(limit)
        .aggregate_continuations()
        .max_continuation_size(limit);
    let socket = Socket {
        gateway,
        caller,
        conversation: conversation.id,
        grant,
        session,
        plan_text: *plan_text,
        sent,
        reply_ended: 0,
        stream: Default::default(),
        unsent: None,
        replay_asked: None,
    };
    actix_web::rt::spawn(socket.serve(incoming, conversation.busy));
    Ok(response)
}

impl Socket {
    async fn serve(mut self, incoming: AggregatedMessageStream, busy: bool) {
        let gateway = self.gateway.clone();
        let revoked = gateway.sockets.get(self.caller.token);
        gateway.metrics.sockets.inc();
        let code = tokio::select! {
            code = self.relay(incoming, busy) => code.unwrap_or(CloseCode::Again),
            () = revoked.cancelled() => CloseCode::Policy,
            () = gateway.closing.cancelled() => CloseCode::Restart,
        };
        gateway.metrics.sockets.dec();
        let _ = tokio::time::timeout(SLOW_CLIENT, self.session.close(Some(code.into()))).await;
    }

    async fn relay(
        &mut self,
        mut incoming: AggregatedMessageStream,
        busy: bool,
    ) -> Result<CloseCode, Closed> {
        // Subscribing before reading leaves no gap between the log and the live updates.
        let mut updates = self.gateway.store.bus().subscribe(self.conversation);
        self.catch_up().await?;
        if busy {
            self.ask_for_replay();
        }
        let mut pings = tokio::time::interval_at((Instant::now() + PING).into(), PING);
        let mut rechecks = tokio::time::interval_at((Instant::now() + RECHECK).into(), RECHECK);
        rechecks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let mut heard = Instant::now();
        loop {
            tokio::select! {
                update = updates.next() => {
                    self.pass_on(&update).await?;
                    if !updates.has_more() {
                        self.flush().await?;
                    }
                }
                message = incoming.recv() => {
                    heard = Instant::now();
                    match message {
                        Some(Ok(AggregatedMessage::Text(text))) => Box::pin(self.obey(text.as_bytes())).await?,
                        Some(Ok(AggregatedMessage::Binary(bytes))) => Box::pin(self.obey(&bytes)).await?,
                        Some(Ok(AggregatedMessage::Ping(bytes))) => in_time(self.session.pong(&bytes)).await?,
                        Some(Ok(AggregatedMessage::Pong(_))) => {}
                        Some(Ok(AggregatedMessage::Close(_))) | None => return Ok(CloseCode::Normal),
                        Some(Err(actix_ws::ProtocolError::Overflow)) => return Ok(CloseCode::Size),
                        Some(Err(_)) => return Ok(CloseCode::Protocol),
                    }
                }
                _ = rechecks.tick(), if self.can_lose_access() => self.recheck().await?,
                _ = pings.tick() => {
                    if heard.elapsed() > SILENCE {
                        return Err(Closed);
                    }
                    in_time(self.session.ping(b"")).await?;
                }
            }
        }
    }

    fn can_lose_access(&self) -> bool {
        self.grant != Grant::of_owner(Permits::Everything)
    }

    async fn recheck(&mut self) -> Result<(), Closed> {
        let entered = Box::pin(self.caller.conversation(self.conversation.0)).await;
        self.grant = entered.map_err(|_| Closed)?.1;
        Ok(())
    }

    async fn pass_on(&mut self, update: &Update) -> Result<(), Closed> {
        match update {
            Update::Events(events)
                if events
                    .first()
                    .is_some_and(|first| first.seq <= self.sent + 1) =>
            {
                self.send_events(events).await
            }
            Update::Advanced(seq) if *seq <= self.sent => Ok(()),
            Update::Events(_) | Update::Advanced(_) => self.catch_up().await,
            Update::Delta { after, delta } => {
                if *after > self.sent {
                    self.catch_up().await?;
                }
                // Reading the log can overtake a reply's text, which is then of no more use.
                if *after >= self.reply_ended {
                    self.take_delta(delta).await
                } else {
                    Ok(())
                }
            }
        }
    }

    async fn catch_up(&mut self) -> Result<(), Closed> {
        loop {
            let page = Box::pin(self.gateway.store.events().after(
                self.conversation,
                self.sent,
                CATCH_UP_PAGE,
            ))
            .await
            .map_err(|_| Closed)?;
            self.send_events(&page.events).await?;
            if !page.more {
                return Ok(());
            }
        }
    }

    async fn send_events(&mut self, events: &[RawEvent]) -> Result<(), Closed> {
        self.flush().await?;
        // These very events may be the first of a repository that the caller may not read.
        if self.can_lose_access() {
            self.recheck().await?;
        }
        let rendered = Box::pin(views::events(
            &self.gateway.store,
            events,
            self.plan_text,
            &self.grant,
        ))
        .await
        .map_err(|_| Closed)?;
        for (event, json) in events.iter().zip(rendered) {
            if event.seq > self.sent {
                in_time(self.session.text(json.get())).await?;
                self.sent = event.seq;
                self.reply_ended = if event.ends_reply() {
                    event.seq
                } else {
                    self.reply_ended
                };
            }
        }
        Ok(())
    }

    /// A client gets each stream from its start, with no gap and no overlap.
    async fn take_delta(&mut self, delta: &Delta) -> Result<(), Closed> {
        if delta.stream != self.stream.0 {
            self.flush().await?;
            self.stream = (delta.stream.clone(), 0);
            if delta.text.is_empty() && delta.offset == 0 {
                return self.send(&Frame::Delta(delta.clone())).await;
            }
        }
        let taken = self.stream.1;
        let Some(overlap) = taken.checked_sub(delta.offset) else {
            self.ask_for_replay();
            return Ok(());
        };
        if let Some((start, _)) = delta.text.char_indices().nth(overlap) {
            let unsent = self.unsent.get_or_insert_with(|| Delta {
                stream: delta.stream.clone(),
                offset: taken,
                text: String::new(),
            });
            unsent.text.push_str(&delta.text[start..]);
            self.stream.1 += delta.text[start..].chars().count();
        }
        Ok(())
    }

    fn ask_for_replay(&mut self) {
        if self
            .replay_asked
            .is_none_or(|asked| asked.elapsed() > Duration::from_millis(500))
        {
            self.replay_asked = Some(Instant::now());
            self.gateway
                .store
                .bus()
                .signal(Signal::Replay(self.conversation));
        }
    }

    async fn flush(&mut self) -> Result<(), Closed> {
        match self.unsent.take() {
            Some(delta) => self.send(&Frame::Delta(delta)).await,
            None => Ok(()),
        }
    }

    async fn send(&mut self, frame: &Frame) -> Result<(), Closed> {
        in_time(
            self.session
                .text(serde_json::to_string(frame).map_err(|_| Closed)?),
        )
        .await
    }

    async fn obey(&mut self, frame: &[u8]) -> Result<(), Closed> {
        let user = self.caller.user.id;
        let store = self.gateway.store.traced(Uuid::new_v4());
        let done = async {
            self.gateway.count_request(user)?;
            self.grant.seat.require_owner()?;
            match parse_json(frame)? {
                Command::Send(message) => store
                    .conversations()
                    .post_message(user, self.conversation, message)
                    .await
                    .map(|_| self.gateway.actors.wake(self.conversation))?,
                Command::Stop => {
                    store
                        .conversations()
                        .request_stop(self.conversation)
                        .await?
                }
            }
            Ok(())
        };
        let Err(Problem { code, detail, .. }) = done.await else {
            return Ok(());
        };
        let client_id = parse_json::<Value>(frame)
            .ok()
            .and_then(|frame| Some(frame["client_id"].as_str()?.to_owned()));
        self.send(&Frame::Error {
            code,
            detail,
            client_id,
        })
        .await
    }
}

async fn in_time(send: impl Future<Output = Result<(), actix_ws::Closed>>) -> Result<(), Closed> {
    tokio::time::timeout(SLOW_CLIENT, send)
        .await
        .map_err(|_| Closed)?
        .map_err(|_| Closed)
}
