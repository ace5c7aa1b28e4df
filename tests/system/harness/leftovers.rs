//! When a test ends, its jobs must be well, unless it has said which are not.

use sqlx::{Connection, PgConnection};

use super::World;

/// Each row is a kind of job, and what is wrong with it.
const TROUBLE: &str = "
    SELECT kind, format('is dead: %s', errors -> -1 ->> 'error') FROM jobs WHERE state = 'dead'
    UNION ALL SELECT kind, format('is failing: %s', waiting_for) FROM jobs
        WHERE state = 'queued' AND waiting_for IS NOT NULL
    UNION ALL SELECT kind, 'is stuck: nobody takes it' FROM jobs
        WHERE state IN ('queued', 'running') AND coalesce(lease_until, run_at) < now() - interval '30 seconds'
            AND queue NOT IN (SELECT queue FROM paused_queues)
    UNION ALL SELECT 'run', format('is stuck: it is %s, and has no job', state) FROM runs r
        WHERE state <> 'ended' AND NOT EXISTS (SELECT FROM jobs WHERE subject = r.id AND state IN ('queued', 'running'))";

impl World {
    /// Allows jobs of this kind to be dead or failing when the test ends.
    pub fn expect_trouble_with(&self, kind: &'static str) {
        self.expected_trouble.lock().unwrap().push(kind);
    }
}

async fn trouble(database_url: &str) -> sqlx::Result<Vec<(String, String)>> {
    let mut connection = PgConnection::connect(database_url).await?;
    let is_migrated = sqlx::query_scalar("SELECT to_regclass('jobs') IS NOT NULL")
        .fetch_one(&mut connection)
        .await?;
    if is_migrated {
        sqlx::query_as(TROUBLE).fetch_all(&mut connection).await
    } else {
        Ok(Vec::new())
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        // The test's own runtime cannot be waited on from inside it.
        let look = || {
            tokio::runtime::Runtime::new()
                .unwrap()
                .block_on(trouble(&self.database_url))
                .unwrap()
        };
        let mut found = std::thread::scope(|scope| scope.spawn(look).join().unwrap());
        let expected = self.expected_trouble.lock().unwrap();
        found.retain(|(kind, _)| !expected.contains(&kind.as_str()));
        assert!(
            found.is_empty(),
            "the test left jobs in trouble: {found:#?}"
        );
    }
}

async fn leave_a_job(state: &str) {
    let world = World::new().await;
    assert!(world.run(&["migrate"]).await.0);
    let values = format!(
        "gen_random_uuid(), 'forge', 'close_task', gen_random_uuid(), '{state}', now() - interval '1 hour'"
    );
    let columns = "id, queue, kind, subject, state, run_at, trace_id";
    world
        .sql(&format!(
            "INSERT INTO jobs ({columns}) VALUES ({values}, gen_random_uuid()) RETURNING 1"
        ))
        .await;
}

#[tokio::test]
#[should_panic = "is dead"]
async fn a_test_that_leaves_a_dead_job_fails() {
    leave_a_job("dead").await;
}

#[tokio::test]
#[should_panic = "is stuck"]
async fn a_test_that_leaves_a_stuck_job_fails() {
    leave_a_job("queued").await;
}
