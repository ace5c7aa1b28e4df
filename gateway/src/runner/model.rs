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

use super::{
    HISTORY_BYTES, Implementing,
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
            .admit_call(&token, gateway.chat.daily_tokens)
            .await?;
        metered(&gateway, &call, async |on_progress| {
            let request: Request =
                parse_json(&read_body(payload.into_inner(), HISTORY_BYTES).await?)?;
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
