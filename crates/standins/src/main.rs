//! The stand-ins as a process, for tests and benchmarks. Prints its URL, and exits when standard input closes.

use std::{net::TcpListener, time::Duration};

use anyhow::Context;
use planloop_standins::Options;

#[actix_web::main]
async fn main() -> anyhow::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let folder = arguments
        .next()
        .context("usage: planloop-standins FOLDER [ADDRESS] [--no-control]")?
        .into();
    let (flags, address): (Vec<_>, Vec<_>) =
        arguments.partition(|argument| argument == "--no-control");
    let listener = TcpListener::bind(address.first().map_or("127.0.0.1:0", String::as_str))?;
    println!("http://{}", listener.local_addr()?);
    std::thread::spawn(|| {
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        std::process::exit(0);
    });
    let options = Options {
        folder,
        model_key: "test-model-key".into(),
        forge_token: "test-forge-token".into(),
        pace: Duration::ZERO,
        control: flags.is_empty(),
        sample_repo: None,
    };
    Ok(planloop_standins::start(listener, options)?.await?)
}
