use actix_web::{
    HttpResponse, delete, get, patch, post,
    web::Data,
    web::{self, Path, Query},
};
use planloop_domain::{
    conversation::NewMessage, event::Event, job::Job, refusal::Refusal, usage::Usage,
};
use planloop_store::paging::PAGE;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_actix_web::service_config::ServiceConfig;
use uuid::Uuid;

use crate::{
    Gateway,
    access::Caller,
    extract::{After, Json, List, Page, Sequence},
    problem::Result,
    views::{self, Conversation, PlanText, Session},
};

const EVENTS: i64 = 200;
const MAX_EVENTS: i64 = 1_000;

pub(super) fn configure(app: &mut ServiceConfig) {
    app.service(create_conversation)
        .service(list_conversations)
        .service(get_conversation);
    app.service(rename_conversation)
        .service(delete_conversation)
        .service(send_message)
        .service(list_events);
    app.service(stop_turn)
        .service(retry_turn)
        .service(compact)
        .service(list_sessions)
        .service(list_turn_usage);
}

#[derive(Deserialize, ToSchema)]
struct NewConversation {
    /// Sending the same one again gives the same conversation.
    client_id: Option<String>,
}

/// Starts a conversation.
#[utoipa::path(request_body = NewConversation, responses((status = 201, body = Conversation)))]
#[post("/conversations")]
async fn create_conversation(caller: Caller, body: Json<NewConversation>) -> Result<HttpResponse> {
    let created = caller
        .store
        .conversations()
        .create(caller.user.id, body.0.client_id.as_deref())
        .await?;
    Ok(HttpResponse::Created().json(views::conversation(&caller.store, created).await?))
}

#[derive(Deserialize, IntoParams)]
struct Search {
    /// Words to look for, in any order, in titles, messages, plans and the names of repositories.
    q: Option<String>,
}

/// The user's conversations and those shared with them, latest first.
#[utoipa::path(params(Search, Page), responses((status = 200, body = List<Conversation>)))]
#[get("/conversations")]
async fn list_conversations(
    caller: Caller,
    search: Query<Search>,
    page: Query<Page>,
) -> Result<web::Json<List<Conversation>>> {
    let mut page = caller
        .store
        .conversations()
        .list(caller.user.id, search.q.as_deref(), page.cursor()?)
        .await?;
    let repos: Vec<_> = page
        .items
        .iter()
        .flat_map(|one| one.repos.clone())
        .collect();
    let permits = caller
        .store
        .access()
        .permits_for_list(caller.user.id, &repos)
        .await?;
    page.items.retain(|one| permits.reads_all(&one.repos));
    Ok(web::Json(List {
        items: views::conversations(&caller.store, page.items).await?,
        next: page.next,
    }))
}

#[utoipa::path(responses((status = 200, body = Conversation)))]
#[get("/conversations/{id}")]
async fn get_conversation(caller: Caller, id: Path<Uuid>) -> Result<web::Json<Conversation>> {
    views::conversation(&caller.store, caller.conversation(*id).await?.0)
        .await
        .map(web::Json)
}

#[derive(Deserialize, ToSchema)]
struct Rename {
    title: String,
}

#[utoipa::path(request_body = Rename, responses((status = 200, body = Conversation)))]
#[patch("/conversations/{id}")]
async fn rename_conversation(
    caller: Caller,
    id: Path<Uuid>,
    body: Json<Rename>,
) -> Result<web::Json<Conversation>> {
    let id = caller.own_conversation(*id).await?;
    let renamed = caller
        .store
        .conversations()
        .rename(caller.user.id, id, &body.0.title)
        .await?;
    views::conversation(&caller.store, renamed)
        .await
        .map(web::Json)
}

/// Deletes a conversation with its sessions and finished tasks. Refused while it has an unfinished task.
#[utoipa::path(responses((status = 204)))]
#[delete("/conversations/{id}")]
async fn delete_conversation(caller: Caller, id: Path<Uuid>) -> Result<HttpResponse> {
    // One can be rid of a conversation whose repository one may no longer read.
    let conversation = caller
        .store
        .conversations()
        .get_for(caller.user.id, (*id).into())
        .await?;
    conversation.seat.require_owner()?;
    caller.store.conversations().delete(conversation.id).await?;
    Ok(HttpResponse::NoContent().finish())
}

#[derive(Serialize, ToSchema)]
pub(super) struct Accepted {
    pub seq: i64,
}

/// Stores a message. Its turn follows those of earlier messages.
#[utoipa::path(request_body = NewMessage, responses((status = 202, body = Accepted)))]
#[post("/conversations/{id}/messages")]
async fn send_message(
    gateway: Data<Gateway>,
    caller: Caller,
    id: Path<Uuid>,
    body: Json<NewMessage>,
) -> Result<HttpResponse> {
    let id = caller.own_conversation(*id).await?;
    let seq = caller
        .store
        .conversations()
        .post_message(caller.user.id, id, body.0)
        .await?;
    gateway.actors.wake(id);
    Ok(HttpResponse::Accepted().json(Accepted { seq }))
}

#[derive(Deserialize, IntoParams)]
struct Window {
    /// Instead of `after`: give the newest events before this `seq`.
    before: Option<i64>,
    /// 200 by default, and at most 1000.
    limit: Option<i64>,
}

/// A page of events, oldest first.
#[utoipa::path(params(After, Window, PlanText), responses((status = 200, body = Sequence<Event>)))]
#[get("/conversations/{id}/events")]
async fn list_events(
    caller: Caller,
    id: Path<Uuid>,
    after: Query<After>,
    window: Query<Window>,
    plan_text: Query<PlanText>,
) -> Result<HttpResponse> {
    let (conversation, grant) = caller.conversation(*id).await?;
    let id = conversation.id;
    let limit = Some(window.limit.unwrap_or(EVENTS)).filter(|limit| *limit > 0);
    let limit = limit
        .ok_or_else(|| Refusal::invalid("`limit` must be at least 1."))?
        .min(MAX_EVENTS);
    let page = match window.before {
        Some(before) => caller.store.events().before(id, before, limit).await?,
        None => caller.store.events().after(id, after.get()?, limit).await?,
    };
    let edge = if window.before.is_some() {
        page.events.first()
    } else {
        page.events.last()
    };
    let next = edge.filter(|_| page.more).map(|event| event.seq);
    Ok(HttpResponse::Ok().json(Sequence {
        items: views::events(&caller.store, &page.events, *plan_text, &grant).await?,
        next,
    }))
}

/// Ends the running turn.
#[utoipa::path(responses((status = 202)))]
#[post("/conversations/{id}/stop")]
async fn stop_turn(caller: Caller, id: Path<Uuid>) -> Result<HttpResponse> {
    caller
        .store
        .conversations()
        .request_stop(caller.own_conversation(*id).await?)
        .await?;
    Ok(HttpResponse::Accepted().json(serde_json::json!({})))
}

/// Takes up a turn that was stopped, failed or reached a limit.
#[utoipa::path(responses((status = 202)))]
#[post("/conversations/{id}/retry")]
async fn retry_turn(
    gateway: Data<Gateway>,
    caller: Caller,
    id: Path<Uuid>,
) -> Result<HttpResponse> {
    let id = caller.own_conversation(*id).await?;
    caller.store.conversations().request_retry(id).await?;
    gateway.actors.wake(id);
    Ok(HttpResponse::Accepted().json(serde_json::json!({})))
}

/// Has the model's history summarised. A notice follows when that is done.
#[utoipa::path(responses((status = 202)))]
#[post("/conversations/{id}/compact")]
async fn compact(caller: Caller, id: Path<Uuid>) -> Result<HttpResponse> {
    let id = caller.own_conversation(*id).await?;
    caller.store.jobs().enqueue(id, Job::Compact(id)).await?;
    Ok(HttpResponse::Accepted().json(serde_json::json!({})))
}

/// The conversation's planning sessions, oldest first.
#[utoipa::path(responses((status = 200, body = List<Session>)))]
#[get("/conversations/{id}/sessions")]
async fn list_sessions(caller: Caller, id: Path<Uuid>) -> Result<web::Json<List<Session>>> {
    let (conversation, grant) = caller.conversation(*id).await?;
    let sessions = caller.store.sessions().list(conversation.id).await?;
    Ok(web::Json(
        views::sessions(&caller.store, sessions, &grant)
            .await?
            .into(),
    ))
}

#[derive(Serialize, ToSchema)]
struct TurnUsage {
    /// The message that began the turn.
    seq: i64,
    usage: Usage,
}

/// What each turn spent, oldest first.
#[utoipa::path(params(After), responses((status = 200, body = Sequence<TurnUsage>)))]
#[get("/conversations/{id}/usage")]
async fn list_turn_usage(
    caller: Caller,
    id: Path<Uuid>,
    after: Query<After>,
) -> Result<web::Json<Sequence<TurnUsage>>> {
    let turns = caller
        .store
        .usage()
        .by_turn(caller.conversation(*id).await?.0.id, after.get()?, PAGE)
        .await?;
    let next = turns.get(PAGE as usize - 1).map(|(seq, _)| *seq);
    Ok(web::Json(Sequence {
        items: turns
            .into_iter()
            .map(|(seq, usage)| TurnUsage { seq, usage })
            .collect(),
        next,
    }))
}
