//! Sharing a conversation. `{user}` is an id or a name.

use actix_web::{
    HttpResponse, delete, get, put,
    web::{self, Path, Query},
};
use futures::future::join_all;
use planloop_domain::{
    access::Seat,
    conversation::{self, Conversation},
    ids::UserId,
};
use planloop_store::access::Freshness;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_actix_web::service_config::ServiceConfig;
use uuid::Uuid;

use crate::{
    access::Caller,
    extract::{Json, List},
    problem::Result,
};

pub(super) fn configure(app: &mut ServiceConfig) {
    app.service(find_colleagues)
        .service(list_members)
        .service(set_member)
        .service(remove_member);
}

#[derive(Deserialize, IntoParams)]
struct NameSearch {
    /// Part of a name, or of a login on the forge.
    q: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Colleague {
    id: UserId,
    name: String,
    /// Of their linked account.
    forge_login: Option<String>,
}

/// Up to 20 users to share with, by name.
#[utoipa::path(params(NameSearch), responses((status = 200, body = List<Colleague>)))]
#[get("/users")]
async fn find_colleagues(
    caller: Caller,
    search: Query<NameSearch>,
) -> Result<web::Json<List<Colleague>>> {
    let people = caller
        .store
        .users()
        .search(search.q.as_deref().unwrap_or_default())
        .await?;
    let colleagues = people.into_iter().map(|person| Colleague {
        id: person.id,
        name: person.name,
        forge_login: person.on_forge.map(|account| account.login),
    });
    Ok(web::Json(colleagues.collect::<Vec<_>>().into()))
}

#[derive(Serialize, ToSchema)]
struct Member {
    id: UserId,
    name: String,
    role: Seat,
    /// False if the forge keeps them out, or they have linked no account there. They then see nothing of it.
    has_access: bool,
}

async fn members(caller: &Caller, conversation: &Conversation) -> Result<web::Json<List<Member>>> {
    let repos = &conversation.repos;
    let view = async |conversation::Member { id, name, seat }| {
        let permits = caller
            .store
            .access()
            .permits(id, repos, Freshness::Recent)
            .await;
        Member {
            id,
            name,
            role: seat,
            has_access: permits.is_ok_and(|permits| permits.reads_all(repos)),
        }
    };
    let all = caller.store.members().of(conversation.id).await?;
    Ok(web::Json(join_all(all.into_iter().map(view)).await.into()))
}

/// Its viewers and reviewers, by name.
#[utoipa::path(responses((status = 200, body = List<Member>)))]
#[get("/conversations/{id}/members")]
async fn list_members(caller: Caller, id: Path<Uuid>) -> Result<web::Json<List<Member>>> {
    members(&caller, &caller.conversation(*id).await?.0).await
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum MemberRole {
    Viewer,
    Reviewer,
}

#[derive(Deserialize, ToSchema)]
struct Sharing {
    role: MemberRole,
}

/// Shares the whole conversation, and answers with all its members. Each plan that waits is put in a reviewer's inbox.
#[utoipa::path(request_body = Sharing, responses((status = 200, body = List<Member>)))]
#[put("/conversations/{id}/members/{user}")]
async fn set_member(
    caller: Caller,
    path: Path<(Uuid, String)>,
    body: Json<Sharing>,
) -> Result<web::Json<List<Member>>> {
    let (conversation, grant) = caller.conversation(path.0).await?;
    grant.seat.require_owner()?;
    let seat = match body.0.role {
        MemberRole::Viewer => Seat::Viewer,
        MemberRole::Reviewer => Seat::Reviewer,
    };
    let user = caller.store.users().find(&path.1).await?;
    caller
        .store
        .members()
        .set(conversation.id, &user, seat)
        .await?;
    members(&caller, &conversation).await
}

/// For the owner, or for a member who leaves. Neither needs the forge's leave.
#[utoipa::path(responses((status = 204)))]
#[delete("/conversations/{id}/members/{user}")]
async fn remove_member(caller: Caller, path: Path<(Uuid, String)>) -> Result<HttpResponse> {
    let conversation = caller
        .store
        .conversations()
        .get_for(caller.user.id, path.0.into())
        .await?;
    let user = caller.store.users().find(&path.1).await?;
    if user.id != caller.user.id {
        conversation.seat.require_owner()?;
    }
    caller
        .store
        .members()
        .remove(conversation.id, &user)
        .await?;
    Ok(HttpResponse::NoContent().finish())
}
