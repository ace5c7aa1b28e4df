//! A local run that takes too much ends with that reason. Each load here is bounded, and stops by itself.

use crate::{harness::*, runs::bash};

/// With cgroups where this machine gives them, and without.
async fn ends_with(limit: (&str, &str), load: &str, reason: &str) {
    for cgroups in ["true", "false"] {
        let (world, app) = World::up_with(&[limit, ("PLANLOOP_RUN_CGROUPS", cgroups)]).await;
        let task = world
            .work(
                &app,
                &["new.txt"],
                &[],
                [bash(&format!("{load}\nsleep 120"))],
            )
            .await;
        task.becomes("failed").await["error"]
            .holds(reason)
            .holds(limit.0);

        app.api.settled().await;
        assert_eq!(
            std::fs::read_dir(world.path("data/runs")).unwrap().count(),
            0
        );
        app.api.started().await.becomes("under_review").await;
    }
}

#[tokio::test]
async fn tests_that_fork_on_and_on() {
    let load =
        "tree() { [ $1 = 0 ] || { tree $(($1 - 1)) & tree $(($1 - 1)) & }; sleep 60; }; tree 7";
    ends_with(
        ("PLANLOOP_RUN_PROCESSES", "100"),
        load,
        "too many processes",
    )
    .await;
}

#[tokio::test]
async fn tests_that_fill_the_memory() {
    let load = "for n in 1 2 3 4; do head -c 100M /dev/zero | tail -c 100M | sleep 60 & done";
    ends_with(("PLANLOOP_RUN_MEMORY_MB", "300"), load, "ran out of memory").await;
}

#[tokio::test]
async fn tests_that_fill_the_disk_wherever_they_write() {
    let load =
        "for place in . ~ /tmp /var/tmp /dev/shm; do head -c 9M /dev/urandom > $place/filler; done";
    ends_with(("PLANLOOP_RUN_DISK_MB", "40"), load, "filled its disk").await;
}

#[tokio::test]
async fn a_proof_that_passes_a_limit_says_so_and_starts_no_repair() {
    let (world, app) = World::up_with(&[("PLANLOOP_RUN_DISK_MB", "20")]).await;
    let verify = "test -e ~/model || { head -c 30M /dev/urandom > large; sleep 120; }";
    let task = world
        .work(
            &app,
            &["new.txt"],
            &[verify],
            [bash("touch new.txt ~/model"), say("Done.")],
        )
        .await;
    task.proof("failed").await["error"].holds("filled its disk");
    let task = task.when("checks", "inconclusive").await;
    assert!(
        task["actions"].list().contains(&"prove".into())
            && task["repairs"] == 0
            && world.is_draft().await
    );
}

#[tokio::test]
async fn the_sandbox_has_a_seccomp_filter_and_no_place_to_write_that_is_not_counted() {
    let (world, app) = World::up().await;
    world.deliver(&app, "grep Seccomp: /proc/self/status /proc/1/status; unshare --user true; touch /x /dev/x /run/x").await;
    let printed = world.printed().await;
    printed
        .holds("self/status:Seccomp:\t2")
        .holds("1/status:Seccomp:\t2")
        .holds("unshare failed: Function not implemented");
    assert_eq!(printed.text().matches("Read-only file system").count(), 3);
}

#[tokio::test]
async fn doctor_says_how_runs_are_limited() {
    let mut world = World::new().await;
    let means = |said: String| {
        said.split("limited by ")
            .nth(1)
            .unwrap()
            .split('.')
            .next()
            .unwrap()
            .to_owned()
    };
    let usual = means(world.run(&["doctor"]).await.1);
    world.set("PLANLOOP_RUN_CGROUPS", "false");
    assert_eq!(
        means(world.run(&["doctor"]).await.1),
        "rlimits and counting, with no cgroup"
    );

    world.set("PLANLOOP_RUN_CGROUPS", "");
    let app = world.start("up").await;
    world.deliver(&app, "ulimit -u").await;
    assert_eq!(
        world.printed().await.text().starts_with("8192\n"),
        !usual.starts_with("cgroups"),
        "{usual}"
    );
}
