use uuid::Uuid;

use crate::{
    job::{
        Job,
        dead::{Prospect, RunFacts, SessionFacts, Subject},
    },
    run::RunKind,
    session::Phase,
    task::TaskStatus,
};

const UNCHANGED: Subject = Subject {
    exists: true,
    was_done_later: false,
    session: None,
    task: None,
    run: None,
};

fn prospect(kind: &str, subject: Subject) -> Prospect {
    Prospect::of(Job::of(kind, Uuid::nil()).unwrap(), subject)
}

fn of_task(status: TaskStatus) -> Subject {
    Subject {
        task: Some(status),
        ..UNCHANGED
    }
}

#[test]
fn no_retry_approves_merges_or_revives_a_session() {
    let failed = |phase, is_latest| Subject {
        session: Some(SessionFacts {
            phase,
            has_error: true,
            is_latest,
        }),
        ..UNCHANGED
    };
    let cases = [
        (
            "file_issue",
            Subject {
                was_done_later: true,
                ..failed(Some(Phase::Planning), true)
            },
        ),
        ("fetch_repo", failed(None, true)),
        ("merge_pull", of_task(TaskStatus::UnderReview)),
        ("update_branch", of_task(TaskStatus::UnderReview)),
    ];
    for (kind, subject) in cases {
        assert!(
            matches!(prospect(kind, subject), Prospect::NotAnAdmins(_)),
            "{kind}"
        );
    }
    assert_eq!(
        prospect("fetch_repo", failed(None, false)),
        Prospect::Solved
    );
}

#[test]
fn a_job_is_solved_only_once_nothing_is_left_for_it() {
    let run = |kind, status, was_done_later| Subject {
        was_done_later,
        run: Some(RunFacts {
            kind,
            has_started: true,
            has_error: true,
            is_latest: true,
        }),
        ..of_task(status)
    };
    let cases = [
        (
            "execute_run",
            run(RunKind::Repair, TaskStatus::Failed, true),
            Prospect::NewRun(RunKind::Repair),
        ),
        (
            "execute_run",
            run(RunKind::Prove, TaskStatus::UnderReview, true),
            Prospect::NewRun(RunKind::Prove),
        ),
        (
            "execute_run",
            run(RunKind::Repair, TaskStatus::Cancelled, false),
            Prospect::Again,
        ),
        (
            "execute_run",
            run(RunKind::Repair, TaskStatus::Cancelled, true),
            Prospect::Solved,
        ),
        (
            "deliver_run",
            run(RunKind::Repair, TaskStatus::Implementing, false),
            Prospect::Solved,
        ),
        (
            "merge_pull",
            of_task(TaskStatus::Completed),
            Prospect::Solved,
        ),
        (
            "close_task",
            of_task(TaskStatus::Cancelled),
            Prospect::Again,
        ),
        ("compact", UNCHANGED, Prospect::Again),
        (
            "compact",
            Subject {
                exists: false,
                ..UNCHANGED
            },
            Prospect::Solved,
        ),
    ];
    for (kind, subject, expected) in cases {
        assert_eq!(prospect(kind, subject), expected, "{kind} of {subject:?}");
    }
}
