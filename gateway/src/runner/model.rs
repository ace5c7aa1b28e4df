//! The model calls of planloop's own implementer, in planloop's own format and one at a time.

use actix_web::{
    HttpRequest,
    http::StatusCode,
    web::{Data, Json, Payload},
};
use planloop_agent::{
    model::{ModelError, Reply, Request},
    patience::Patience,
};

use planloop_domain::history::Entry;
use planloop_store::runs::RunPass;

use super::{
    HISTORY_BYTES, Implementing, cited,
    metering::{metered, model_failed},
};
use crate::{
    Gateway,
    access::bearer,
    extract::{parse_json, read_body},
    problem::{Problem, Result},
};

pub(super) async fn call(
    gateway: Data<Gateway>,
    Implementing(pass): Implementing,
    request: HttpRequest,
    payload: Payload,
) -> Result<Json<Reply>> {
    let token = bearer(&request)?;
    let turns = gateway.model_turns.get(pass.run.id);
    let counted = actix_web::rt::spawn(async move {
        let (agent, model) = gateway.chat.roster.agent(pass.run.agent())?;
        if agent.launch.is_some() {
            let message = format!(
                "This run is for the agent `{}`, which this runner is too old to start. Update PLANLOOP_RUNNER_IMAGE.",
                agent.name
            );
            return Err(Problem::new(
                StatusCode::FORBIDDEN,
                "only_for_builtin",
                message,
            ));
        }
        let _turn = turns.lock().await;
        let call = gateway
            .store
            .runs()
            .admit_call(&token, gateway.chat.daily_tokens, false)
            .await?;
        metered(&gateway, &call, async |on_progress| {
            let mut request: Request =
                parse_json(&read_body(payload.into_inner(), HISTORY_BYTES).await?)?;
            load_images(&gateway, &pass, &mut request).await?;
            let reply = model.reply_with(Patience::LONG, &request, on_progress);
            reply.await.map_err(|error| match error {
                ModelError::ContextTooLong => Problem::new(
                    StatusCode::FAILED_DEPENDENCY,
                    "context_too_long",
                    error.to_string(),
                ),
                error => model_failed(error),
            })
        })
        .await
    });
    counted.await.map_err(Problem::internal)?.map(Json)
}

/// A run names images by their ids. It gets each one that its plan cites once, and no other.
async fn load_images(gateway: &Gateway, pass: &RunPass, request: &mut Request<'_>) -> Result<()> {
    if request
        .entries
        .iter()
        .all(|entry| entry.images().is_empty())
    {
        return Ok(());
    }
    let (conversation, mut unused) = cited(gateway, pass).await?;
    let entries = request.entries.to_mut();
    for entry in entries.iter_mut() {
        let Entry::User { images, .. } = entry else {
            continue;
        };
        images.retain(|image| {
            let found = unused
                .iter()
                .position(|attachment| attachment.id == image.id && attachment.is_image());
            found.map(|index| unused.swap_remove(index)).is_some()
        });
    }
    Ok(gateway
        .store
        .attachments()
        .load_images(conversation, entries)
        .await?)
}
