//! The model can look at tasks and suggest an action. Only the user's button acts.

use planloop_domain::{
    access::{Level, RepoAccess},
    event::EventBody,
    history::{NoArguments, ToolSpec},
    input::require_text,
    limits, record,
    refusal::Refusal,
    task::{Task, TaskAction},
    text,
};
use planloop_store::{Result, access::Freshness, paging::Cursor, tasks::TaskFilter};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{notes::describe_task, turn::Turn};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Offer {
    task_id: String,
    // `verify` and `merge` have no button.
    #[schemars(extend("enum" = ["start", "answer", "follow_up", "retry", "cancel", "discard", "prove", "steer", "update"]))]
    action: TaskAction,
    /// The answer, the follow-up or the steering, in the user's sense. Required for those three actions.
    text: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ReadTask {
    task_id: String,
    part: Part,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Part {
    Diff,
    Log,
    Checks,
    Runs,
}

pub(super) fn specs() -> [ToolSpec; 3] {
    [
        ToolSpec::new::<ReadTask>(
            "read_task",
            "Read a task's diff (with work that is not pushed), the end of its log, its checks and their output, or what each of its runs was told and said.",
        ),
        ToolSpec::new::<NoArguments>(
            "list_tasks",
            "List the user's tasks, newest first, with their states and links.",
        ),
        ToolSpec::new::<Offer>(
            "offer_task_action",
            "Show the user a button that starts, answers, follows up, retries or cancels a task, discards its kept work, runs its failed proof again, steers its run, or updates its branch with the base. Nothing happens until they press it.",
        ),
    ]
}

pub(super) async fn list(turn: &Turn) -> Result<String> {
    let mut tasks = turn
        .store
        .tasks()
        .list(turn.state.user, TaskFilter::default(), Cursor::parse(None)?)
        .await?
        .items;
    turn.store
        .access()
        .sift(turn.state.user, &mut tasks, |task| task.repo.as_str())
        .await?;
    let readable = tasks.len();
    if let Some(own) = closed_circle(turn).await? {
        tasks.retain(|task| own.contains(&task.repo.key()));
    }
    let elsewhere = (tasks.len() < readable).then(|| {
        "The user has tasks on other repositories too, which the Tasks page shows.".to_owned()
    });

    let repos: Vec<_> = tasks.iter().map(|task| task.repo.key()).collect();
    turn.store
        .conversations()
        .note_repos(turn.conversation(), &repos)
        .await?;
    if readable == 0 {
        return Ok("The user has no tasks.".into());
    }
    Ok(tasks
        .iter()
        .map(|task| describe_task(&task.into()))
        .chain(elsewhere)
        .collect::<Vec<_>>()
        .join("\n"))
}

/// The repositories that a list must keep to. Each further one would shut out whoever may not read it.
async fn closed_circle(turn: &Turn) -> Result<Option<Vec<String>>> {
    if turn.store.access().mode() == RepoAccess::Shared {
        return Ok(None);
    }
    let conversation = turn
        .store
        .conversations()
        .get_for(turn.state.user, turn.conversation())
        .await?;
    let is_at_work = turn
        .store
        .sessions()
        .latest(conversation.id)
        .await?
        .is_some()
        || !turn.store.members().of(conversation.id).await?.is_empty();
    Ok(is_at_work.then_some(conversation.repos))
}

pub(super) async fn own(turn: &Turn, id: &str) -> Result<Task> {
    let id = id.trim().parse().map_err(|_| Refusal::not_found("task"))?;
    bring_in(turn, turn.store.tasks().get_own(turn.state.user, id).await?).await
}

/// Lets the conversation show a task of another one, if its user may. Whoever is to see it then needs that repository too.
async fn bring_in(turn: &Turn, task: Task) -> Result<Task> {
    if task.conversation_id == turn.conversation() {
        return Ok(task);
    }
    if turn.is_for_reviewer().await? {
        return Err(Refusal::not_found("task").into());
    }
    turn.store
        .access()
        .require(turn.state.user, Level::Read, &task.repo, Freshness::Recent)
        .await?;
    turn.store
        .conversations()
        .note_repos(turn.conversation(), &[task.repo.key()])
        .await?;
    Ok(task)
}

/// The user's unfinished task whose pull request `link` leads to.
pub(super) async fn with_pull_at(turn: &Turn, link: &str) -> Result<Option<Task>> {
    let mut after_kind = link
        .split(['/', '#', '?'])
        .skip_while(|part| !matches!(*part, "pull" | "pulls"))
        .skip(1);
    let number = after_kind
        .next()
        .and_then(|number| number.trim().parse().ok());
    let (Some(number), Ok(target)) = (number, turn.assistant.chat.site.parse(link)) else {
        return Ok(None);
    };
    let tasks = turn
        .store
        .tasks()
        .with_open_pull(target.repo.as_str(), Some(number))
        .await?;
    match tasks
        .into_iter()
        .find(|task| task.user_id == turn.state.user)
    {
        Some(task) => bring_in(turn, task).await.map(Some),
        None => Ok(None),
    }
}

pub(super) async fn read(turn: &Turn, ReadTask { task_id, part }: ReadTask) -> Result<String> {
    let store = &turn.store;
    let task = own(turn, &task_id).await?;
    let room = limits::TOOL_OUTPUT_BYTES;
    let found = match part {
        Part::Diff => {
            let pushed = store.tasks().diff(task.id).await?.for_model();
            let kept = store.tasks().kept_diff(&task).await?.for_model();
            let parts = [
                ("Kept work, which is not pushed", kept),
                ("What the branch adds to its base", pushed),
            ];
            let parts: Vec<_> = parts.iter().filter(|(_, diff)| !diff.is_empty()).collect();
            parts
                .iter()
                .map(|(label, diff)| format!("{label}:\n{}\n", text::cut(diff, room / parts.len())))
                .collect()
        }
        Part::Log => store.logs().end(task.id, room).await?,
        Part::Runs => record::runs(&store.runs().of_task(task.id).await?, room),
        Part::Checks => {
            let runs = store.runs().of_task(task.id).await?;
            let verified = runs.iter().rfind(|run| !run.verify.is_empty());
            let failures = task.pull.as_ref().and_then(|pull| pull.failures.as_ref());
            let report = failures
                .map(|failures| text::cut_middle(&failures.report, room / 2))
                .unwrap_or_default();
            let proof = task
                .proof()
                .map(|proof| format!("Proof: {}.\n", proof.verdict()))
                .unwrap_or_default();
            format!(
                "{proof}{report}\n{}",
                record::failed_verify(verified.map_or(&[], |run| &run.verify))
            )
        }
    };

    let waits = store.waits().of(&[task.id.0]).await?.remove(&task.id.0);
    let waits = waits
        .map(|waiting| format!(" It waits: {}", waiting.reason))
        .unwrap_or_default();
    let found = if found.trim().is_empty() && store.tasks().pruned_at(task.id).await?.is_some() {
        "The task finished long ago, and its logs and patches have been deleted."
    } else if found.trim().is_empty() {
        "There is nothing here so far."
    } else {
        found.trim_start_matches('\n')
    };
    Ok(format!(
        "{}{waits}\n\n{found}",
        describe_task(&(&task).into())
    ))
}

pub(super) async fn offer(
    turn: &Turn,
    Offer {
        task_id,
        action,
        text,
    }: Offer,
) -> Result<String> {
    let task = own(turn, &task_id).await?;
    if action == TaskAction::Verify {
        return Err(Refusal::invalid(
            "There is no button for that. The user changes the commands on the task's page.",
        )
        .into());
    }
    if action == TaskAction::Merge {
        return Err(Refusal::invalid("There is no button for that. The user merges on the task's page, where they see the commit.").into());
    }
    task.standing().allow(action)?;
    let takes_text = matches!(
        action,
        TaskAction::Answer | TaskAction::FollowUp | TaskAction::Steer
    );
    if takes_text {
        require_text("text", text.as_deref().unwrap_or_default(), limits::MESSAGE)?;
    }
    let question_id = task
        .stage
        .question()
        .filter(|_| action == TaskAction::Answer)
        .map(|question| question.id);
    let offer = EventBody::ActionOffered {
        task_id: task.id,
        action,
        text: text.filter(|_| takes_text),
        question_id,
    };
    turn.store.events().emit(turn.lease(), &offer).await?;
    Ok("The user now has the button. Nothing has been done yet.".into())
}
