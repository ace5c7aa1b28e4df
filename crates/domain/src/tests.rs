mod accounts;
mod dead_jobs;
mod description;
mod egress;
mod fixtures;
mod house_rules;
mod markers;
mod plan_check;
mod plan_diff;
mod repo_file;
mod repo_name;
mod session;
mod task;
mod text;
mod told;

/// The same cases on every run.
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(2026);
    proptest::test_runner::Config {
        cases: 2_000,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
