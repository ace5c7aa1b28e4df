//! Running commands, with time limits, bounded output, and no process that outlives the run.

mod background;
mod output;
mod process;

use std::{
    ffi::OsStr,
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use planloop_domain::{environment::search_script, run::variables, text};
use tokio::{process::Command, sync::Mutex};

use self::background::Background;
pub(crate) use self::process::Process;
use crate::log::Log;

pub(crate) struct Shell {
    folder: PathBuf,
    variables: Vec<(String, String)>,
    log: Log,
    /// Held so that the servers which it has started stay.
    setup: Option<Process>,
    background: Mutex<Background>,
}

pub(crate) struct Finished {
    /// `None` if it timed out or was killed.
    pub exit_code: Option<i32>,
    /// Standard output and error as they came, and a last line that says how the command ended.
    pub report: String,
}

impl Shell {
    pub fn new(folder: PathBuf, variables: Vec<(String, String)>, log: Log) -> Self {
        Self {
            folder,
            variables,
            log,
            setup: None,
            background: Mutex::default(),
        }
    }

    /// Those of `programs` that a command would find.
    pub async fn find_programs(&self, programs: &[&str]) -> io::Result<Vec<String>> {
        if programs.is_empty() {
            return Ok(Vec::new());
        }
        let mut search = self.start(&search_script(programs), Log::default(), false)?;
        let found = finish(&mut search, Duration::from_secs(60), false)
            .await?
            .report;
        Ok(found
            .lines()
            .filter(|line| programs.contains(line))
            .map(Into::into)
            .collect())
    }

    /// Whatever the command has started ends with it.
    pub async fn run(&self, script: &str, limit: Duration) -> io::Result<Finished> {
        finish(
            &mut self.start(script, self.log.clone(), true)?,
            limit,
            false,
        )
        .await
    }

    /// Whatever the script has started stays for as long as this shell does.
    pub async fn set_up(&mut self, script: &str, limit: Duration) -> io::Result<Finished> {
        let process = self.start(script, self.log.clone(), true)?;
        finish(self.setup.insert(process), limit, true).await
    }

    fn start(&self, script: &str, log: Log, is_live: bool) -> io::Result<Process> {
        log.line(format!("$ {}", text::cut(script, 2_000)));
        let bash = ["/bin/bash", "/usr/bin/bash"]
            .into_iter()
            .find(|path| Path::new(path).exists());
        let mut command = self.command(bash.unwrap_or("/bin/sh"));
        command.args(["-c", script]);
        Process::start(command, log, is_live)
    }

    /// In the checkout, with the repository's variables and none of the runner's.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for name in variables::ALL {
            command.env_remove(name);
        }
        command
            .envs(self.variables.clone())
            .current_dir(&self.folder);
        command
    }
}

async fn finish(
    process: &mut Process,
    limit: Duration,
    children_stay: bool,
) -> io::Result<Finished> {
    let status = process.wait(limit).await?;
    if status.is_none() || !children_stay {
        process.kill();
    }
    process.read_last_output().await;
    let ending = match status {
        Some(status) => format!("[{status}]"),
        None => format!(
            "[timed out after {} seconds, and was killed]",
            limit.as_secs_f64()
        ),
    };
    Ok(Finished {
        exit_code: status.and_then(|status| status.code()),
        report: process.report(&ending),
    })
}
