//! libFuzzer's entry. `PARSER` names the check that gets its inputs.

#![no_main]

use std::sync::LazyLock;

use planloop_fuzz::{CHECKS, Check};

static CHOSEN: LazyLock<Check> = LazyLock::new(|| {
    let wanted = std::env::var("PARSER").unwrap_or_default();
    let found = CHECKS.iter().find(|(name, _)| *name == wanted);
    found.expect("PARSER must name a folder of seeds").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| CHOSEN(input));
