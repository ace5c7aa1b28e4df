//! Redis is disposable, and the dashboard tells the truth about the job rows.

use redis::AsyncCommands;
use reqwest::Method;
use rustix::process::Signal;

use crate::harness::*;

/// Jobs whose subjects do not exist, which finish at once.
async fn add_jobs(world: &World, count: usize) {
    let values =
        "gen_random_uuid(), 'forge', 'close_task', gen_random_uuid(), now(), gen_random_uuid()";
    world.sql(&format!("INSERT INTO jobs (id, queue, kind, subject, run_at, trace_id) SELECT {values} FROM generate_series(1, {count}) RETURNING 1")).await;
}

async fn connect(world: &World) -> redis::aio::MultiplexedConnection {
    redis::Client::open(world.settings["REDIS_URL"].as_str())
        .unwrap()
        .get_multiplexed_async_connection()
        .await
        .unwrap()
}

#[tokio::test]
async fn jobs_survive_a_flush_a_restart_and_garbage_in_redis_and_leave_nothing_there() {
    let mut world = World::new().await;
    let mut redis = world.redis().await;
    let _worker = world.worker(&["--queues", "forge"]).await;
    let queue = format!(
        "planloop:{}:forge",
        world.sql("SELECT id FROM installation").await[0]
            .text()
            .replace('-', "")
    );
    let done = async |world: &World| {
        world
            .sql("SELECT count(*) FROM jobs WHERE state = 'done' AND claim = 1")
            .await[0]
            .as_u64()
            .unwrap()
    };

    add_jobs(&world, 600).await;
    until("the first jobs", async || done(&world).await > 0).await;
    let mut connection = connect(&world).await;
    assert!(
        connection
            .llen::<_, usize>(format!("{queue}:active"))
            .await
            .unwrap()
            <= 256
    );
    redis::cmd("FLUSHALL")
        .exec_async(&mut connection)
        .await
        .unwrap();
    until("each job to be done once", async || {
        done(&world).await == 600
    })
    .await;

    redis.stop(Signal::KILL).await;
    add_jobs(&world, 20).await;
    let _redis = world.redis().await;
    until("the jobs from the outage", async || {
        done(&world).await == 620
    })
    .await;

    let mut connection = connect(&world).await;
    let foreign = "01ARZ3NDEKTSV4RRFFQ69G5FAV";
    let mut garbage = redis::pipe();
    garbage
        .hset(format!("{queue}:data"), foreign, r#"{"not":"an id"}"#)
        .hset(format!("{queue}:meta:{foreign}"), "attempts", 0);
    garbage.hset_multiple(
        format!("{queue}:meta:{foreign}"),
        &[("max_attempts", "1"), ("status", "Pending")],
    );
    garbage
        .rpush(format!("{queue}:active"), foreign)
        .exec_async(&mut connection)
        .await
        .unwrap();
    add_jobs(&world, 20).await;
    until("the jobs behind the garbage", async || {
        done(&world).await == 640
    })
    .await;
    until("Redis to be clean", async || {
        connection
            .keys::<_, Vec<String>>(format!("{queue}:[adm]*"))
            .await
            .unwrap()
            .is_empty()
    })
    .await;
}

#[tokio::test]
async fn a_job_whose_worker_is_gone_does_not_go_to_the_back_of_a_busy_queue() {
    let mut world = World::new().await;
    world.set("PLANLOOP_CONCURRENCY", "1");
    let _redis = world.redis().await;
    let _worker = world.worker(&["--queues", "forge"]).await;
    world
        .execute(
            "CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS $$
             BEGIN
                 PERFORM pg_sleep(0.3) WHERE NOT EXISTS (SELECT FROM jobs WHERE claim = 2);
                 RETURN new;
             END $$;
             CREATE TRIGGER dawdle BEFORE UPDATE ON jobs
                 FOR EACH ROW WHEN (new.claim > old.claim) EXECUTE FUNCTION dawdle()",
        )
        .await;
    let count = async |condition: &str| {
        let statement = format!("SELECT count(*) FROM jobs WHERE {condition}");
        world.sql(&statement).await[0].as_u64().unwrap()
    };
    add_jobs(&world, 100).await;
    until("the queue to move", async || {
        count("state = 'done'").await > 0
    })
    .await;

    world
        .execute(
            "INSERT INTO jobs (id, queue, kind, subject, run_at, trace_id, state, claim, attempts, lease_until)
             VALUES (gen_random_uuid(), 'forge', 'close_task', gen_random_uuid(), now(), gen_random_uuid(), 'running', 1, 1, now())",
        )
        .await;
    until("every job", async || count("state = 'done'").await == 101).await;

    assert_eq!(count("claim > 1").await, 1);
    let passed = count("finished_at > (SELECT finished_at FROM jobs WHERE claim = 2)").await;
    assert!(passed > 0, "it waited for the whole queue");
}

#[tokio::test]
async fn a_dead_job_shows_its_errors_and_can_be_retried_or_discarded() {
    let (world, app) = World::up().await;
    let api = &app.api;
    let chat = app.api.planned().await;
    world
        .standins
        .script(
            "summary",
            vec![json!({ "status": 400, "error": "No such model" }); 2],
        )
        .await;
    for dead in 1..=2 {
        chat.post("compact", json!({})).await;
        until("the job to die", async || {
            api.items("/admin/jobs?state=dead").await.len() == dead
        })
        .await;
    }
    chat.events_of("notice").await[0]["text"]
        .holds("could not be summarised")
        .holds("No such model");
    let jobs = api.items("/admin/jobs?state=dead&queue=summaries").await;
    jobs[0]["errors"][0]["error"].holds("No such model");
    let metrics = api
        .request(Method::GET, "/metrics")
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    json!(metrics)
        .holds(r#"planloop_queue_jobs{queue="summaries",state="dead"} 2"#)
        .holds(r#"attempts_total{queue="summaries",outcome="failed"} 2"#);

    let [retried, discarded] =
        [0, 1].map(|index| format!("/admin/jobs/{}", jobs[index]["id"].text()));
    api.post("/admin/queues/summaries/pause", json!({})).await;
    api.post(&format!("{retried}/retry"), json!({})).await;
    api.post(&format!("{discarded}/discard"), json!({})).await;
    let sampled = async || {
        api.items("/admin/queues/history")
            .await
            .into_iter()
            .filter(|sample| sample["queue"] == "summaries")
            .collect::<Vec<_>>()
    };
    until("a sample of the paused queue", async || {
        sampled().await.iter().any(|sample| sample["depth"] == 1)
    })
    .await;
    // That sample may be the gateway's, and only the worker counts failures.
    let counted = async || {
        let failed = |sample: &Value| sample["failed"].as_i64().unwrap();
        Some(sampled().await.iter().map(failed).sum::<i64>()).filter(|failed| *failed >= 2)
    };
    assert_eq!(eventually("the failures to be counted", counted).await, 2);
    assert_eq!(api.get(&retried).await["state"], "queued");
    api.post("/admin/queues/summaries/resume", json!({})).await;
    until("the retry", async || {
        api.get(&retried).await["state"] == "done"
    })
    .await;
    api.refused(&format!("{discarded}/retry"), json!({}), 409)
        .await
        .holds("discarded");
    assert_eq!(
        api.items("/admin/workers").await[0]["queues"],
        json!(["repos", "forge", "runs", "summaries"])
    );
}

#[tokio::test]
async fn json_logs_carry_one_id_from_a_message_through_its_jobs() {
    let (world, app) = World::up_with(&[("PLANLOOP_LOG_FORMAT", "json")]).await;
    let chat = app.api.planned().await;
    let seq = chat.send("Looks good, go ahead and start").await;
    chat.task().await.becomes("under_review").await;
    app.api.idle().await;
    let trace = world
        .sql(&format!("SELECT trace_id FROM events WHERE seq = {seq}"))
        .await
        .remove(0);
    let lines: Vec<Value> = app
        .process
        .log()
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect();
    let traced: Vec<_> = lines
        .iter()
        .map(|line| &line["span"])
        .filter(|span| span["trace"] == trace)
        .collect();
    assert!(traced.iter().any(|span| span["name"] == "turn"));
    for kind in ["file_issue", "prepare_run", "execute_run", "deliver_run"] {
        assert!(traced.iter().any(|span| span["kind"] == kind), "{kind}");
    }
    assert!(
        traced.iter().all(|span| span["kind"] != "fetch_repo"),
        "that was the first message's"
    );
}
