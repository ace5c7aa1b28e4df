use actix_web::{
    HttpResponse, get, post, put,
    web::{self, Data, Path, Query},
};
use chrono::{DateTime, Utc};
use planloop_domain::{
    access::Grant,
    checklist::Checklist,
    checks::NamedCheck,
    conformance::Conformance,
    diff::FileChange,
    ids::ConversationId,
    run::LogChunk,
    task::{
        TaskAction, TaskStatus,
        landing::MergeMethod,
        question::{self, Answer, Choice},
    },
    usage::Usage,
    workflow::task::Command,
};
use planloop_store::tasks::TaskFilter;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_actix_web::service_config::ServiceConfig;
use uuid::Uuid;

use super::agents::AgentChoice;
use crate::{
    Gateway,
    access::Caller,
    extract::{After, Json, List, Page, Sequence},
    problem::{Problem, Result},
    views::{self, PlanText, Run, Task},
};

pub(super) fn configure(app: &mut ServiceConfig) {
    app.service(list_tasks)
        .service(get_task)
        .service(get_progress)
        .service(get_log)
        .service(get_diff);
    app.service(start_task)
        .service(cancel_task)
        .service(retry_task)
        .service(prove_task)
        .service(answer_task)
        .service(follow_up);
    app.service(discard_leftovers)
        .service(change_verify)
        .service(steer_task)
        .service(update_task)
        .service(merge_task);
}

impl Caller {
    async fn obey(&self, id: Uuid, command: Command, plan_text: PlanText) -> Result<Task> {
        let (task, grant) = self.task_for(command.action(), id).await?;
        let task = self.store.tasks().command(task.id, command).await?;
        views::task(&self.store, task, plan_text, &grant).await
    }

    async fn tell(
        &self,
        id: Uuid,
        as_command: fn(String) -> Command,
        TaskText { text, client_id }: TaskText,
        plan_text: PlanText,
    ) -> Result<HttpResponse> {
        let command = as_command(text);
        let (task, grant) = self.task_for(command.action(), id).await?;
        let task = self
            .store
            .tasks()
            .command_once(task.id, command, client_id.as_deref())
            .await?;
        Ok(HttpResponse::Accepted().json(views::task(&self.store, task, plan_text, &grant).await?))
    }

    async fn command(
        &self,
        id: Uuid,
        command: Command,
        plan_text: PlanText,
    ) -> Result<HttpResponse> {
        Ok(HttpResponse::Accepted().json(self.obey(id, command, plan_text).await?))
    }
}

#[derive(Deserialize, IntoParams)]
struct Filter {
    /// `owner/name`.
    repo: Option<String>,
    status: Option<TaskStatus>,
    conversation_id: Option<Uuid>,
    /// Words to look for, in any order, in the title, repository, branch, plan, and issue or pull request number.
    q: Option<String>,
    /// Only those that are in the caller's inbox.
    needs_me: Option<bool>,
}

/// The user's tasks, newest first. With `conversation_id`, also those of a conversation that is shared with them.
#[utoipa::path(params(Filter, Page, PlanText), responses((status = 200, body = List<Task>)))]
#[get("/tasks")]
async fn list_tasks(
    caller: Caller,
    filter: Query<Filter>,
    page: Query<Page>,
    plan_text: Query<PlanText>,
) -> Result<web::Json<List<Task>>> {
    let repo = filter.repo.as_deref().filter(|repo| !repo.is_empty());
    let filter = TaskFilter {
        repo,
        status: filter.status,
        conversation: filter.conversation_id.map(ConversationId),
        search: filter.q.as_deref(),
        needs: (filter.needs_me == Some(true)).then_some(caller.user.id),
    };
    let shared = match filter.conversation {
        Some(id) => caller
            .conversation(id.0)
            .await
            .map(Some)
            .or_else(Problem::unless_not_found)?,
        None => None,
    };
    let owner = shared
        .as_ref()
        .map_or(caller.user.id, |(conversation, _)| conversation.owner_id);
    let mut page = caller
        .store
        .tasks()
        .list(owner, filter, page.cursor()?)
        .await?;
    let permits = caller
        .store
        .access()
        .sift(caller.user.id, &mut page.items, |task| task.repo.as_str())
        .await?;
    let grant = shared.map_or(Grant::of_owner(permits), |(_, grant)| grant);
    Ok(web::Json(List {
        items: views::tasks(&caller.store, &page.items, *plan_text, &grant).await?,
        next: page.next,
    }))
}

#[utoipa::path(params(PlanText), responses((status = 200, body = Task)))]
#[get("/tasks/{id}")]
async fn get_task(
    caller: Caller,
    id: Path<Uuid>,
    plan_text: Query<PlanText>,
) -> Result<web::Json<Task>> {
    let (task, grant) = caller.task(*id).await?;
    views::task(&caller.store, task, *plan_text, &grant)
        .await
        .map(web::Json)
}

#[derive(Serialize, ToSchema)]
struct TaskProgress {
    checklist: Checklist,
    runs: Vec<Run>,
    usage: Usage,
    /// The commands that its runs must pass.
    verify: Vec<String>,
    /// A person has put them in place of the plan's.
    verify_replaced: bool,
    /// Those that the repository or the operator adds to every task, as of its latest run.
    repository_verify: Vec<String>,
    /// Null until there is a pull request.
    conformance: Option<Conformance>,
    /// The repository's checks on the pull request's head, failures first. At most 200.
    checks: Vec<NamedCheck>,
    /// When its log, its diff and its kept work were deleted, as PLANLOOP_RETENTION_DAYS has it.
    pruned_at: Option<DateTime<Utc>>,
}

/// The task's checklist, runs and usage, and how its diff compares with the plan.
#[utoipa::path(responses((status = 200, body = TaskProgress)))]
#[get("/tasks/{id}/progress")]
async fn get_progress(caller: Caller, id: Path<Uuid>) -> Result<web::Json<TaskProgress>> {
    let store = &caller.store;
    let (task, _) = caller.task(*id).await?;
    let runs = store.runs().of_task(task.id).await?;
    let plan = store
        .sessions()
        .revision(task.session_id, task.revision)
        .await?
        .plan;
    Ok(web::Json(TaskProgress {
        verify: task.own_verify(&plan).to_vec(),
        repository_verify: task.environment.required_verify().to_vec(),
        checks: task.named_checks().to_vec(),
        verify_replaced: task.verify.is_some(),
        pruned_at: store.tasks().pruned_at(task.id).await?,
        checklist: store.checklists().of_task(task.id).await?,
        usage: store.usage().of_task(task.id).await?,
        conformance: store.tasks().conformance(&task, &plan, &runs).await?,
        runs: runs.into_iter().map(Run::from).collect(),
    }))
}

/// The log of the task's runs, oldest first.
#[utoipa::path(params(After), responses((status = 200, body = Sequence<LogChunk>)))]
#[get("/tasks/{id}/log")]
async fn get_log(
    caller: Caller,
    id: Path<Uuid>,
    after: Query<After>,
) -> Result<web::Json<Sequence<LogChunk>>> {
    let (items, more) = caller
        .store
        .logs()
        .after(caller.task(*id).await?.0.id, after.get()?)
        .await?;
    Ok(web::Json(Sequence {
        next: items.last().filter(|_| more).map(|chunk| chunk.id),
        items,
    }))
}

#[derive(Serialize, ToSchema)]
struct TaskDiff {
    /// Until there is a pull request, this is the work that a stopped run has kept.
    diff: String,
    /// Every changed file, also those that `diff` leaves out.
    files: Vec<FileChange>,
    /// The largest files are left out of `diff` or `kept`.
    cut: bool,
    /// Whether `diff` is on the task's branch.
    pushed: bool,
    /// Kept work that is not on the pull request yet.
    kept: Option<String>,
    kept_files: Vec<FileChange>,
}

/// What the task's branch adds to its base, whoever pushed it.
#[utoipa::path(responses((status = 200, body = TaskDiff)))]
#[get("/tasks/{id}/diff")]
async fn get_diff(caller: Caller, id: Path<Uuid>) -> Result<web::Json<TaskDiff>> {
    let (task, _) = caller.task(*id).await?;
    let kept = caller.store.tasks().kept_diff(&task).await?;
    let pushed = task.pull.is_some();
    let (diff, kept) = match pushed {
        true => (caller.store.tasks().diff(task.id).await?, kept),
        false => (kept, Default::default()),
    };
    Ok(web::Json(TaskDiff {
        files: diff.files(),
        kept_files: kept.files(),
        cut: diff.is_cut || kept.is_cut,
        pushed,
        diff: diff.text,
        kept: (!kept.is_empty()).then_some(kept.text),
    }))
}

#[derive(Deserialize, ToSchema)]
struct VerifyCommands {
    commands: Vec<String>,
}

/// Replaces the plan's `verify` commands, from the next run on, and proves the pull request again. The pull request says that this was done.
#[utoipa::path(request_body = VerifyCommands, params(PlanText), responses((status = 200, body = Task)))]
#[put("/tasks/{id}/verify")]
async fn change_verify(
    caller: Caller,
    id: Path<Uuid>,
    plan_text: Query<PlanText>,
    body: Json<VerifyCommands>,
) -> Result<web::Json<Task>> {
    caller
        .obey(*id, Command::Verify(body.0.commands), *plan_text)
        .await
        .map(web::Json)
}

/// Queues the first run of a task that is `ready_to_implement`.
#[utoipa::path(request_body = Option<AgentChoice>, params(PlanText), responses((status = 202, body = Task)))]
#[post("/tasks/{id}/start")]
async fn start_task(
    gateway: Data<Gateway>,
    caller: Caller,
    id: Path<Uuid>,
    plan_text: Query<PlanText>,
    payload: web::Payload,
) -> Result<HttpResponse> {
    let agent = AgentChoice::read(&gateway, payload).await?;
    caller
        .command(*id, Command::Start { agent }, *plan_text)
        .await
}

/// Stops the task's run, and closes its pull request and the issue that planloop filed.
#[utoipa::path(
    params(PlanText),
    responses((status = 202, body = Task), (status = 204, description = "It is cancelled, but the forge keeps its owner from seeing it"))
)]
#[post("/tasks/{id}/cancel")]
async fn cancel_task(
    caller: Caller,
    id: Path<Uuid>,
    plan_text: Query<PlanText>,
) -> Result<HttpResponse> {
    let task = caller.store.tasks().get((*id).into()).await?;
    let entered = caller.task_for(TaskAction::Cancel, *id).await;
    let entered = caller.even_unseen(task.conversation_id, entered).await?;

    let task = caller
        .store
        .tasks()
        .command(task.id, Command::Cancel)
        .await?;
    Ok(match entered {
        Some((_, grant)) => HttpResponse::Accepted()
            .json(views::task(&caller.store, task, *plan_text, &grant).await?),
        None => HttpResponse::NoContent().finish(),
    })
}

/// Takes up a failed task, from whatever work it has kept, with the same agent or another.
#[utoipa::path(request_body = Option<AgentChoice>, params(PlanText), responses((status = 202, body = Task)))]
#[post("/tasks/{id}/retry")]
async fn retry_task(
    gateway: Data<Gateway>,
    caller: Caller,
    id: Path<Uuid>,
    plan_text: Query<PlanText>,
    payload: web::Payload,
) -> Result<HttpResponse> {
    let agent = AgentChoice::read(&gateway, payload).await?;
    caller
        .command(*id, Command::Retry { run: None, agent }, *plan_text)
        .await
}

/// Runs a proof that has failed once more, in a fresh sandbox.
#[utoipa::path(params(PlanText), responses((status = 202, body = Task)))]
#[post("/tasks/{id}/prove")]
async fn prove_task(
    caller: Caller,
    id: Path<Uuid>,
    plan_text: Query<PlanText>,
) -> Result<HttpResponse> {
    caller.command(*id, Command::Prove, *plan_text).await
}

/// Throws away the task's kept work and unanswered requests. Its pull request stays as it is.
#[utoipa::path(params(PlanText), responses((status = 202, body = Task)))]
#[post("/tasks/{id}/discard")]
async fn discard_leftovers(
    caller: Caller,
    id: Path<Uuid>,
    plan_text: Query<PlanText>,
) -> Result<HttpResponse> {
    caller.command(*id, Command::Discard, *plan_text).await
}

#[derive(Deserialize, ToSchema)]
struct TaskAnswer {
    /// One of the question's options, or words of one's own.
    text: String,
    /// The question that was shown. Without it, the answer goes to whichever is open.
    question_id: Option<String>,
}

/// Answers the task's question.
#[utoipa::path(request_body = TaskAnswer, params(PlanText), responses((status = 202, body = Task)))]
#[post("/tasks/{id}/answer")]
async fn answer_task(
    gateway: Data<Gateway>,
    caller: Caller,
    id: Path<Uuid>,
    plan_text: Query<PlanText>,
    Json(TaskAnswer { text, question_id }): Json<TaskAnswer>,
) -> Result<HttpResponse> {
    // "Plan again" is a cancel and a message, which is for the owner alone, and takes no write access.
    let plans_again = |question: &question::Question| {
        question.read(&text) == Ok(Answer::Choice(Choice::PlanAgain))
    };
    let (asked, _) = caller.task(*id).await?;
    let action = match asked.stage.question().is_some_and(plans_again) {
        true => TaskAction::Cancel,
        false => TaskAction::Answer,
    };
    let (task, grant) = caller.task_for(action, *id).await?;
    asked.standing().allow(TaskAction::Answer)?;
    let was_shown =
        |open: &&question::Question| question_id.is_none_or(|shown| shown.parse() == Ok(open.id));
    let question = asked
        .stage
        .question()
        .filter(was_shown)
        .ok_or_else(question::stale)?;

    let command = Command::Answer {
        question: question.id,
        answer: question.read(&text)?,
    };
    let task = caller.store.tasks().command(task.id, command).await?;
    // "Plan again" asks for a turn.
    gateway.actors.wake(task.conversation_id);
    Ok(HttpResponse::Accepted().json(views::task(&caller.store, task, *plan_text, &grant).await?))
}

#[derive(Deserialize, ToSchema)]
struct TaskText {
    text: String,
    /// Sending the same one again does nothing.
    client_id: Option<String>,
}

/// Queues a run that makes a further change on the task's pull request.
#[utoipa::path(request_body = TaskText, params(PlanText), responses((status = 202, body = Task)))]
#[post("/tasks/{id}/follow-up")]
async fn follow_up(
    caller: Caller,
    id: Path<Uuid>,
    plan_text: Query<PlanText>,
    body: Json<TaskText>,
) -> Result<HttpResponse> {
    caller
        .tell(*id, Command::FollowUp, body.0, *plan_text)
        .await
}

/// Tells the running implementer something before its next model call. If no run hears it, it is a follow-up.
#[utoipa::path(request_body = TaskText, params(PlanText), responses((status = 202, body = Task)))]
#[post("/tasks/{id}/steer")]
async fn steer_task(
    caller: Caller,
    id: Path<Uuid>,
    plan_text: Query<PlanText>,
    body: Json<TaskText>,
) -> Result<HttpResponse> {
    caller.tell(*id, Command::Steer, body.0, *plan_text).await
}

/// Merges the base into the task's branch. A conflict starts a run of the kind `resolve`.
#[utoipa::path(params(PlanText), responses((status = 202, body = Task)))]
#[post("/tasks/{id}/update")]
async fn update_task(
    caller: Caller,
    id: Path<Uuid>,
    plan_text: Query<PlanText>,
) -> Result<HttpResponse> {
    caller.command(*id, Command::Update, *plan_text).await
}

#[derive(Deserialize, ToSchema)]
struct Merge {
    /// The head that the person has seen.
    commit: String,
    /// The repository's default unless given.
    method: Option<MergeMethod>,
}

/// Queues the merge of the pull request, if `commit` is still its head. The task is then completed, or has a `forge_refusal`.
#[utoipa::path(request_body = Merge, params(PlanText), responses((status = 202, body = Task)))]
#[post("/tasks/{id}/merge")]
async fn merge_task(
    caller: Caller,
    id: Path<Uuid>,
    plan_text: Query<PlanText>,
    Json(Merge { commit, method }): Json<Merge>,
) -> Result<HttpResponse> {
    caller
        .command(*id, Command::Merge { commit, method }, *plan_text)
        .await
}
