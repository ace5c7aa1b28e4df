use std::collections::BTreeSet;

use proptest::prelude::*;

use super::fixtures::{approval, fetched, issue_filed, moment, new_session, person, proposal};
use crate::{
    event::{EventBody, SessionSnapshot},
    job::Job,
    session::{Phase, SessionStatus},
    workflow::{
        Decision, Effect,
        session::{Command, Input, News, decide},
    },
};

fn input() -> impl Strategy<Value = Input> {
    prop_oneof![
        6 => (1..3).prop_map(fetched),
        1 => Just(Input::News(News::FetchFailed("no".into()))),
        8 => prop::option::of(1..3).prop_map(proposal),
        16 => (0..3u128, 0..4).prop_map(|(who, revision)| approval(person(who), revision)),
        6 => (1..4).prop_map(issue_filed),
        3 => Just(Input::News(News::IssueFailed("no".into()))),
        1 => Just(Input::Command(Command::Cancel)),
        1 => any::<bool>().prop_map(|replace| Input::Successor { replace }),
    ]
}

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn no_order_of_inputs_breaks_the_rules(inputs in prop::collection::vec(input(), 0..30)) {
        let mut before = new_session();
        let mut approved = None;
        let mut approvers = BTreeSet::new();
        for (number, input) in inputs.into_iter().enumerate() {
            let decision = decide(&before, input.clone(), moment(number));
            if input == Input::Command(Command::Cancel) {
                prop_assert_eq!(decision.is_ok(), before.status != SessionStatus::Approved);
            }
            let Ok(Decision { state: session, effects }) = decision else { continue };

            let announcement = Effect::Emit(EventBody::SessionUpdated { session: SessionSnapshot::from(&session).into() });
            prop_assert_eq!(effects.contains(&announcement), session != before, "each change is announced");
            prop_assert!(session != before || effects.is_empty(), "a repeat does nothing");
            prop_assert!(before.status == SessionStatus::Active || session == before, "an ended session stays as it is");
            prop_assert_eq!(session.phase.is_some(), session.status == SessionStatus::Active);
            prop_assert_eq!(session.task_id.is_some(), session.status == SessionStatus::Approved);
            prop_assert!(session.revision >= before.revision && (before.commit.is_none() || session.commit == before.commit));

            match input {
                Input::Command(Command::Approve(approve)) => {
                    approved = Some(approve.revision);
                    approvers.insert((approve.revision, approve.by.id));
                }
                Input::News(News::IssueFailed(_)) => approved = None,
                Input::Proposal(proposal) => prop_assert_eq!(proposal.seen, before.revision, "no revision is overwritten unseen"),
                _ => {}
            }
            if session.status == SessionStatus::Approved || session.phase == Some(Phase::Approving) {
                prop_assert!(approved.is_some() && session.revision == approved, "what is filed is the revision that was approved");
                let people = approvers.iter().filter(|(revision, _)| Some(*revision) == approved).count();
                prop_assert!(people >= session.approvals_needed as usize, "by enough different people");
            }
            if session.phase == Some(Phase::Approving) && before.phase != session.phase {
                let files = |effect: &Effect| matches!(effect, Effect::Enqueue { job: Job::FileIssue(_), .. });
                prop_assert!(effects.iter().any(files));
            }
            before = session;
        }
    }
}
