use proptest::prelude::*;

use crate::{
    ids::{ConversationId, TaskId},
    repo_name::RepoName,
    session::{Phase, Session, SessionEvent, SessionStatus},
};

fn repo() -> RepoName {
    String::from("a/b").try_into().unwrap()
}

fn event() -> impl Strategy<Value = SessionEvent> {
    prop_oneof![
        6 => Just(SessionEvent::Fetched { repo: repo(), branch: "main".into(), commit: "c".into() }),
        1 => Just(SessionEvent::FetchFailed("no".into())),
        4 => Just(SessionEvent::Proposed),
        8 => (0..4).prop_map(|revision| SessionEvent::Approve { revision }),
        3 => Just(SessionEvent::IssueFiled(TaskId::generate())),
        3 => Just(SessionEvent::IssueFailed("no".into())),
        1 => Just(SessionEvent::Cancel),
    ]
}

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn no_order_of_events_breaks_the_rules(events in prop::collection::vec(event(), 0..30)) {
        let (mut session, mut approved) = (Session::new(ConversationId::generate(), repo(), "task".into(), 1), None);
        for event in events {
            let before = session.clone();
            let changed = session.apply(event.clone());
            prop_assert_eq!(changed == Ok(true), session != before, "a refusal or a repeat changes nothing");
            prop_assert!(before.status == SessionStatus::Active || session == before, "an ended session stays as it is");
            prop_assert_eq!(session.phase.is_some(), session.status == SessionStatus::Active);
            prop_assert_eq!(session.task_id.is_some(), session.status == SessionStatus::Approved);
            prop_assert!(session.revision >= before.revision && (before.commit.is_none() || session.commit == before.commit));
            match event {
                SessionEvent::Approve { revision } if changed.is_ok() => approved = Some(revision),
                SessionEvent::IssueFailed(_) if changed.is_ok() => approved = None,
                SessionEvent::Cancel => prop_assert_eq!(changed.is_ok(), before.status != SessionStatus::Approved),
                _ => {}
            }
            if session.status == SessionStatus::Approved || session.phase == Some(Phase::Approving) {
                prop_assert!(approved.is_some() && session.revision == approved, "what is filed is the revision that was approved");
            }
        }
    }
}
