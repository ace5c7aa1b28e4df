//! Finds or builds the web UI that the gateway embeds.
//!
//! `make` builds it first and names the result in `PLANLOOP_UI_DIR`. A plain `cargo install` has no such step, so
//! the UI is then built here, in a copy, since the sources may be read-only.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
};

const NOT_SOURCES: [&str; 4] = ["node_modules", "dist", "test-results", "playwright-report"];

fn main() -> Result<(), String> {
    println!("cargo::rerun-if-env-changed=PLANLOOP_UI_DIR");
    let built = match env::var_os("PLANLOOP_UI_DIR") {
        Some(built) => PathBuf::from(built),
        None => build().map_err(|error| {
            format!("the web UI could not be built, which needs Node 20 or later and npm: {error}")
        })?,
    };
    if env::var("PROFILE").as_deref() == Ok("release") {
        // A debug build reads the files when it runs; a release build holds them.
        println!(
            "cargo::rerun-if-changed={}",
            built.join("index.html").display()
        );
    }
    println!("cargo::rustc-env=PLANLOOP_EMBEDDED_UI={}", built.display());
    Ok(())
}

fn build() -> io::Result<PathBuf> {
    let copy = Path::new(&env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?).join("frontend");
    let _ = fs::remove_dir_all(&copy);
    fs::create_dir_all(&copy)?;
    for entry in fs::read_dir("../frontend")? {
        let entry = entry?;
        if !NOT_SOURCES.iter().any(|name| entry.file_name() == *name) {
            println!("cargo::rerun-if-changed={}", entry.path().display());
            run(Command::new("cp").arg("-R").arg(entry.path()).arg(&copy))?;
        }
    }
    run(Command::new("npm")
        .args(["ci", "--include=dev"])
        .current_dir(&copy))?;
    run(Command::new("npm")
        .args(["run", "build"])
        .current_dir(&copy))?;
    fs::remove_dir_all(copy.join("node_modules"))?;
    Ok(copy.join("dist"))
}

fn run(command: &mut Command) -> io::Result<()> {
    let status = command.stdout(io::stderr()).status()?;
    if status.success() {
        Ok(())
    } else {
        Err(io::Error::other(format!("{command:?} ended with {status}")))
    }
}
