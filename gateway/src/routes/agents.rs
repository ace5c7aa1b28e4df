use actix_web::{
    get,
    web::{self, Data, Payload, Query},
};
use chrono::{DateTime, TimeDelta, Utc};
use planloop_domain::{agents::AgentKind, outcomes::Tallies, refusal::Refusal, user::Role};
use planloop_store::outcomes::OutcomeFilter;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_actix_web::service_config::ServiceConfig;

use crate::{
    Gateway,
    access::Caller,
    extract::{List, parse_json, read_body},
    problem::{Problem, Result},
};

const USUAL_DAYS: i64 = 90;
const MOST_DAYS: i64 = 3_650;

pub(super) fn configure(app: &mut ServiceConfig) {
    app.service(list_agents).service(get_outcomes);
}

#[derive(Deserialize, ToSchema)]
pub(super) struct AgentChoice {
    /// The name of the agent that is to implement the plan from now on.
    agent: Option<String>,
}

impl AgentChoice {
    /// Release 1 ignored the body of the routes that take this, so one that is no object is still no error.
    pub async fn read(gateway: &Gateway, payload: Payload) -> Result<Option<String>> {
        let body = read_body(payload.into_inner(), gateway.settings.max_body_bytes).await?;
        if !body.contains(&b'{') {
            return Ok(None);
        }
        Ok(gateway.chosen_agent(parse_json::<Self>(&body)?.agent)?)
    }
}

impl Gateway {
    /// The name as it is stored, if there is such an agent.
    pub(super) fn chosen_agent(&self, name: Option<String>) -> Result<Option<String>, Refusal> {
        let agents = &self.chat.roster.agents;
        name.map(|name| Ok(agents.get(&name)?.name.clone()))
            .transpose()
    }
}

#[derive(Serialize, ToSchema)]
struct Agent {
    name: String,
    kind: AgentKind,
    /// Its model's name in the operator's file.
    model: String,
    /// As `provider/id`.
    model_id: String,
    /// It implements, unless a repository or a person chooses another.
    default: bool,
}

/// The agents that can implement a plan.
#[utoipa::path(responses((status = 200, body = List<Agent>)))]
#[get("/agents")]
async fn list_agents(gateway: Data<Gateway>) -> web::Json<List<Agent>> {
    let agents = &gateway.chat.roster.agents;
    let views = agents.all.iter().map(|agent| Agent {
        name: agent.name.clone(),
        kind: agent.kind(),
        model: agent.model.clone(),
        model_id: agent.model_id.clone(),
        default: agent.name == agents.default,
    });
    web::Json(views.collect::<Vec<_>>().into())
}

#[derive(Deserialize, IntoParams)]
struct Period {
    /// From 1 to 3650; 90 by default.
    days: Option<i64>,
    /// `owner/name`.
    repo: Option<String>,
    /// For an admin: only their own tasks.
    mine: Option<bool>,
}

#[derive(Serialize, ToSchema)]
struct Outcomes {
    /// Tasks that have started a run since then count, with all of their runs.
    since: DateTime<Utc>,
    /// Whether the tasks of all users count, as they do for an admin.
    everyone: bool,
    /// Only the newest 20,000 tasks count.
    cut: bool,
    #[serde(flatten)]
    tallies: Tallies,
}

/// What became of tasks, and what their runs took and cost.
#[utoipa::path(params(Period), responses((status = 200, body = Outcomes)))]
#[get("/outcomes")]
async fn get_outcomes(caller: Caller, period: Query<Period>) -> Result<web::Json<Outcomes>> {
    let days = period.days.unwrap_or(USUAL_DAYS);
    if !(1..=MOST_DAYS).contains(&days) {
        return Err(Refusal::invalid(format!("`days` must be from 1 to {MOST_DAYS}.")).into());
    }
    let since = Utc::now() - TimeDelta::days(days);
    let everyone = caller.user.role == Role::Admin && period.mine != Some(true);

    let filter = OutcomeFilter {
        since,
        user: (!everyone).then_some(caller.user.id),
        repo: period
            .repo
            .as_deref()
            .map(str::trim)
            .filter(|repo| !repo.is_empty()),
    };
    let (mut stints, cut) = caller.store.outcomes().stints(filter).await?;
    if !everyone {
        caller
            .store
            .access()
            .sift(caller.user.id, &mut stints, |stint| &stint.repo)
            .await?;
    }
    let tallies = web::block(move || Tallies::of(&stints));
    Ok(web::Json(Outcomes {
        since,
        everyone,
        cut,
        tallies: tallies.await.map_err(Problem::internal)?,
    }))
}
