//! A session and a task to start from, made by the workflow itself.

use chrono::DateTime;
use uuid::Uuid;

use crate::{
    approval::Person,
    plan::{Author, Plan, Revision},
    repo_name::{BranchChoice, RepoRef},
    session::Session,
    task::Link,
    workflow::{
        Effect, Moment,
        session::{self, Approve, Command, Input, NewSession, News, Proposal},
        task,
    },
};

/// Each number gives another time and another id.
pub fn moment(number: usize) -> Moment {
    Moment {
        now: DateTime::from_timestamp(number as i64, 0).unwrap(),
        fresh_id: Uuid::from_u128(number as u128),
        next_seq: 1,
        trace: Uuid::nil(),
    }
}

pub fn link(number: i64) -> Link {
    Link {
        number,
        url: format!("https://forge.example/a/b/issues/{number}"),
    }
}

pub fn plan() -> Plan {
    let steps =
        [1, 2, 3].map(|number| serde_json::json!({ "description": format!("Step {number}") }));
    serde_json::from_value(
        serde_json::json!({ "title": "Title", "summary": "Summary", "steps": steps }),
    )
    .unwrap()
}

pub fn new_session() -> Session {
    let target = RepoRef {
        repo: "a/b".parse().unwrap(),
        branch: BranchChoice::Default,
        issue: None,
    };
    let new = NewSession {
        target,
        description: "task".into(),
        replace: false,
        call_key: None,
    };
    session::begin(Uuid::nil().into(), person(0), new, 1, moment(0)).state
}

/// Number 0 owns the session.
pub fn person(number: u128) -> Person {
    Person {
        id: Uuid::from_u128(number).into(),
        name: format!("user{number}"),
        on_forge: None,
    }
}

pub fn approval(by: Person, revision: i32) -> Input {
    Input::Command(Command::Approve(Box::new(Approve {
        by,
        revision,
        start: false,
        agent: None,
        needed: None,
    })))
}

pub fn fetched(approvals_needed: i32) -> Input {
    let repo = "a/b".parse().unwrap();
    Input::News(News::Fetched {
        agent: "builtin".into(),
        approvals_needed,
        unknown_agent: None,
        issue_url: None,
        repo,
        branch: "main".into(),
        commit: "base".into(),
        briefing: String::new(),
        repo_file: crate::environment::repo_file::RepoFile::Absent.into(),
    })
}

pub fn proposal(seen: Option<i32>) -> Input {
    Input::Proposal(Proposal {
        plan: plan(),
        author: Author::Model,
        seen,
        call_key: None,
    })
}

pub fn issue_filed(revision: i32) -> Input {
    let approved = Revision {
        session_id: Uuid::nil().into(),
        revision,
        plan: plan(),
        text: plan().to_text(),
        author: Author::Model,
        seq: 1,
        created_at: moment(0).now,
    };
    Input::News(News::IssueFiled {
        approved,
        issue: link(1),
        comment: None,
    })
}

pub fn new_task() -> task::State {
    let approving = [fetched(1), proposal(None), approval(person(0), 1)]
        .into_iter()
        .fold(new_session(), |state, input| {
            session::decide(&state, input, moment(0)).unwrap().state
        });
    let mut effects = session::decide(&approving, issue_filed(1), moment(0))
        .unwrap()
        .effects
        .into_iter();
    let created = |effect| match effect {
        Effect::CreateTask(state) => Some(*state),
        _ => None,
    };
    effects.find_map(created).unwrap()
}
