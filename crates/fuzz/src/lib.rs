//! What must hold of planloop's own parsers, for any input. Each check panics if it does not.
//!
//! `make fuzz` searches for such inputs, starting from those in `seeds/`. Put what it finds there, and `make test`
//! runs it from then on.

mod handed_in;
mod model_stream;
mod proxy_host;
mod relay_filter;
mod repo_name;

pub type Check = fn(&[u8]);

/// By the name of its folder in `seeds/`.
pub const CHECKS: [(&str, Check); 6] = [
    ("model-stream", model_stream::check),
    ("patch", handed_in::check_patch),
    ("proxy-host", proxy_host::check),
    ("relay-filter", relay_filter::check),
    ("repo-name", repo_name::check),
    ("run-result", handed_in::check_result),
];

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    #[test]
    fn every_seed_and_finding_passes_its_check() {
        for (name, check) in super::CHECKS {
            // Cargo runs a test in its crate's folder. A path fixed at compile time could name another checkout
            // that shares the target folder.
            let folder = Path::new("seeds").join(name);
            for seed in fs::read_dir(folder).unwrap() {
                let path = seed.unwrap().path();
                println!("{}", path.display());
                check(&fs::read(path).unwrap());
            }
        }
    }
}
