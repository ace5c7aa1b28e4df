//! Jobs as an admin reads them: each with whose it is, and what can be done about it.

use chrono::{DateTime, Utc};
use planloop_domain::{
    ids::JobId,
    job::{
        About, Job, JobError, JobRecord, JobState, Queue,
        dead::{Prospect, RunFacts, SessionFacts, Subject},
    },
};
use sqlx::types::Json;
use uuid::Uuid;

use super::Queues;
use crate::{
    Entity, Error, Result,
    error::decode,
    paging::{Cursor, PAGE, Paged},
};

pub(super) struct Examined {
    pub record: JobRecord,
    /// `None` unless it is dead.
    pub prospect: Option<Prospect>,
}

#[derive(Default)]
pub(super) struct Selection {
    pub id: Option<JobId>,
    pub before: Option<JobId>,
    pub state: Option<JobState>,
    pub queue: Option<Queue>,
}

struct JobRow {
    id: Uuid,
    queue: String,
    kind: String,
    subject: Uuid,
    state: String,
    attempts: i32,
    run_at: DateTime<Utc>,
    errors: Json<Vec<JobError>>,
    failure: Option<String>,
    trace_id: Uuid,
    created_at: DateTime<Utc>,
    finished_at: Option<DateTime<Utc>>,
    retried_at: Option<DateTime<Utc>>,
    next_attempt: Option<Uuid>,
    user: Option<String>,
    repo: Option<String>,
    task_id: Option<Uuid>,
    title: Option<String>,
    conversation_id: Option<Uuid>,
    can_open: bool,
    url: Option<String>,
    subject_exists: bool,
    was_done_later: bool,
    session_id: Option<Uuid>,
    session_phase: Option<String>,
    task_status: Option<String>,
    run_kind: Option<String>,
    has_started: bool,
    has_error: bool,
    is_latest: bool,
}

/// The `state` column of a job that is shown in this state.
fn stored_as(state: JobState) -> JobState {
    match state {
        JobState::Failed => JobState::Done,
        JobState::Retried | JobState::Solved => JobState::Discarded,
        other => other,
    }
}

impl Queues<'_> {
    /// Newest first.
    pub async fn jobs(
        self,
        state: Option<JobState>,
        queue: Option<Queue>,
        cursor: Cursor,
    ) -> Result<Paged<JobRecord>> {
        let selection = Selection {
            before: Some(cursor.id.into()),
            state,
            queue,
            ..Selection::default()
        };
        let jobs = self.examine(selection, PAGE + 1).await?;
        let records = jobs.into_iter().map(|job| job.record).collect();
        Ok(Paged::new(records, |job: &JobRecord| Cursor {
            time: job.created_at,
            id: job.id.0,
        }))
    }

    pub async fn job(self, id: JobId) -> Result<JobRecord> {
        Ok(self.examine_one(id).await?.record)
    }

    pub(super) async fn examine_one(self, id: JobId) -> Result<Examined> {
        let selection = Selection {
            id: Some(id),
            ..Selection::default()
        };
        let mut found = self.examine(selection, 1).await?;
        found.pop().ok_or(Error::NotFound(Entity::Job))
    }

    /// Newest first. No two tables share an id, so a job's subject joins at most one of them.
    pub(super) async fn examine(self, selection: Selection, limit: i64) -> Result<Vec<Examined>> {
        let rows = sqlx::query_as!(
            JobRow,
            r#"WITH j AS (
                   SELECT * FROM jobs, coalesce(verdict, CASE WHEN state = 'done' AND failure IS NOT NULL THEN 'failed' END, state) shown
                   WHERE id >= coalesce($1, $2::uuid) AND id <= coalesce($1, $3::uuid) AND id <> $3
                       AND ($4::text IS NULL OR state = $5 AND shown = $4) AND ($6::text IS NULL OR queue = $6)
                       -- This lets the index of finished jobs find the few dead ones.
                       AND ($4 IS DISTINCT FROM 'dead' OR state = 'dead' AND finished_at IS NOT NULL)
                   ORDER BY id DESC LIMIT $7
               )
               SELECT j.id, j.queue, j.kind, j.subject, shown AS "state!", j.run_at, errors AS "errors: _", failure,
                   greatest(attempts, failed_attempts + (j.state IN ('running', 'done'))::int) AS "attempts!",
                   j.trace_id, j.created_at, finished_at, retried_at, next_attempt,
                   u.name AS "user?", coalesce(t.repo, s.repo, i.repo, m.repo, n.notice ->> 'repo') AS repo,
                   t.id AS "task_id?", c.id AS "conversation_id?",
                   coalesce(t.title, (
                       SELECT plan ->> 'title' FROM revisions WHERE session_id = s.id AND revision = s.revision
                   )) AS title,
                   coalesce(c.user_id = $8, false)
                       OR EXISTS (SELECT FROM members WHERE conversation_id = c.id AND user_id = $8) AS "can_open!",
                   coalesce(t.pr_url, t.issue_url, s.issue_url, m.issue_url) AS url,
                   coalesce(c.id, m.id, n.id) IS NOT NULL AS "subject_exists!",
                   j.state = 'dead' AND EXISTS (
                       SELECT FROM jobs later WHERE later.subject = j.subject AND later.kind = j.kind AND later.id > j.id
                           AND later.failure IS NULL AND (
                               later.state = 'done'
                               -- A poll that has worked, and waits for the next.
                               OR later.state = 'queued' AND later.claim > later.failed_attempts AND later.waiting_for IS NULL
                           )
                   ) AS "was_done_later!",
                   s.id AS "session_id?", s.phase AS session_phase, t.status AS "task_status?", r.kind AS "run_kind?",
                   r.started_at IS NOT NULL AS "has_started!", coalesce(r.error, s.error) IS NOT NULL AS "has_error!",
                   NOT EXISTS (SELECT FROM sessions WHERE conversation_id = s.conversation_id AND created_at > s.created_at)
                       AND NOT EXISTS (
                           SELECT FROM runs WHERE task_id = r.task_id AND (kind = 'prove') = (r.kind = 'prove')
                               AND created_at > r.created_at
                       ) AS "is_latest!"
               FROM j
               LEFT JOIN runs r ON r.id = j.subject
               LEFT JOIN tasks t ON t.id = coalesce(r.task_id, j.subject)
               LEFT JOIN sessions s ON s.id = j.subject
               LEFT JOIN issue_reads i ON i.id = j.subject
               LEFT JOIN mentions m ON m.id = j.subject
               LEFT JOIN notifications n ON n.id = j.subject
               LEFT JOIN notification_targets target ON target.id = n.target_id
               LEFT JOIN conversations c
                   ON c.id = coalesce(t.conversation_id, s.conversation_id, i.conversation_id, m.conversation_id, j.subject)
               LEFT JOIN users u ON u.id = coalesce(c.user_id, target.user_id)
               ORDER BY j.id DESC"#,
            selection.id.map(|id| id.0),
            Uuid::nil(),
            selection.before.map_or(Uuid::max(), |id| id.0),
            selection.state.map(|state| state.to_string()),
            selection.state.map(|state| stored_as(state).to_string()),
            selection.queue.map(|queue| queue.to_string()),
            limit,
            self.0.actor.as_ref().map(|user| user.id.0)
        );
        let rows = rows.fetch_all(&self.0.pool).await?;
        rows.into_iter().map(Examined::try_from).collect()
    }
}

impl JobRow {
    fn subject(&self) -> Result<Subject> {
        let phase = self.session_phase.as_deref();
        let phase = phase
            .map(|phase| decode("sessions.phase", phase))
            .transpose()?;
        let status = self.task_status.as_deref();
        let run_kind = self.run_kind.as_deref();
        let run_kind = run_kind.map(|kind| decode("runs.kind", kind)).transpose()?;
        Ok(Subject {
            exists: self.subject_exists,
            was_done_later: self.was_done_later,
            session: self.session_id.map(|_| SessionFacts {
                phase,
                has_error: self.has_error,
                is_latest: self.is_latest,
            }),
            task: status
                .map(|status| decode("tasks.status", status))
                .transpose()?,
            run: run_kind.map(|kind| RunFacts {
                kind,
                has_started: self.has_started,
                has_error: self.has_error,
                is_latest: self.is_latest,
            }),
        })
    }
}

impl TryFrom<JobRow> for Examined {
    type Error = Error;

    fn try_from(row: JobRow) -> Result<Self> {
        let state = decode("jobs.state", &row.state)?;
        let job = Job::of(&row.kind, row.subject);
        let prospect = match (state, job) {
            (JobState::Dead, Some(job)) => Some(Prospect::of(job, row.subject()?)),
            // A newer release's worker will know what to do with it.
            (JobState::Dead, None) => Some(Prospect::Again),
            _ => None,
        };

        let mut errors = row.errors.0;
        if let (JobState::Failed, Some(error), Some(at)) = (state, row.failure, row.finished_at) {
            errors.push(JobError {
                attempt: row.attempts,
                at,
                error,
            });
        }
        let record = JobRecord {
            id: row.id.into(),
            queue: decode("jobs.queue", &row.queue)?,
            kind: row.kind,
            subject: row.subject,
            state,
            attempts: row.attempts,
            run_at: row.run_at,
            errors,
            trace_id: row.trace_id,
            created_at: row.created_at,
            finished_at: row.finished_at,
            retried_at: row.retried_at,
            next_attempt: row.next_attempt.map(Into::into),
            retry_refusal: prospect.and_then(Prospect::retry_refusal).map(Into::into),
            if_discarded: prospect.map(|prospect| prospect.if_discarded(job).into()),
            about: About {
                user: row.user,
                repo: row.repo,
                task_id: row.task_id.map(Into::into),
                title: row.title,
                conversation_id: row.conversation_id.map(Into::into),
                can_open: row.can_open,
                url: row.url,
            },
        };
        Ok(Self { record, prospect })
    }
}
