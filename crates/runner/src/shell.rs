//! Running one command, with a time limit, bounded output and no process left behind.

use std::{io, path::PathBuf, process::Stdio, time::Duration};

use planloop_domain::{
    environment::search_script, limits::TOOL_OUTPUT_BYTES, run::variables, text,
};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{io::AsyncReadExt, net::unix::pipe, process::Command};

use crate::log::Log;

const HEAD_BYTES: usize = TOOL_OUTPUT_BYTES / 4;
const TAIL_BYTES: usize = TOOL_OUTPUT_BYTES - HEAD_BYTES;
/// This much of a command's output reaches the log as it comes. Of the rest, the end does when the command is over.
const LIVE_BYTES: usize = 128 * 1024;

pub(crate) struct Shell {
    pub folder: PathBuf,
    pub variables: Vec<(String, String)>,
}

pub(crate) struct Finished {
    /// `None` if it timed out or was killed.
    pub exit_code: Option<i32>,
    /// Standard output and error as they came, and a last line that says how the command ended.
    pub report: String,
}

/// Kills a command's process group, also when the future that runs it is dropped.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

/// The start and the end of a command's output.
#[derive(Default)]
struct Output {
    kept: Vec<u8>,
    dropped: usize,
}

impl Output {
    fn push(&mut self, bytes: &[u8]) {
        self.kept.extend_from_slice(bytes);
        let excess = self.kept.len().saturating_sub(HEAD_BYTES + TAIL_BYTES);
        if excess > 0 {
            self.kept.drain(HEAD_BYTES..HEAD_BYTES + excess);
            self.dropped += excess;
        }
    }

    /// What is still held of all that followed the first `bytes`.
    fn after(&self, bytes: usize) -> String {
        let missing = self.kept.len() + self.dropped - bytes;
        let end = String::from_utf8_lossy(&self.kept[self.kept.len() - missing.min(TAIL_BYTES)..]);
        match missing.saturating_sub(TAIL_BYTES) {
            0 => end.into(),
            lost => format!("\n… [cut: {lost} bytes] …\n{end}"),
        }
    }

    fn into_text(mut self) -> String {
        if self.dropped > 0 {
            self.kept.splice(
                HEAD_BYTES..HEAD_BYTES,
                format!("\n… [cut: {} bytes] …\n", self.dropped).into_bytes(),
            );
        }
        // Each byte that is not UTF-8 grows to three.
        text::cut_middle(
            &String::from_utf8_lossy(&self.kept),
            TOOL_OUTPUT_BYTES + 100,
        )
        .into()
    }
}

impl Shell {
    /// Those of `programs` that a command would find.
    pub async fn find_programs(&self, programs: &[&str]) -> io::Result<Vec<String>> {
        if programs.is_empty() {
            return Ok(Vec::new());
        }
        let search = self
            .run(
                &search_script(programs),
                Duration::from_secs(60),
                &Log::default(),
            )
            .await?;
        Ok(search
            .report
            .lines()
            .filter(|line| programs.contains(line))
            .map(Into::into)
            .collect())
    }

    pub async fn run(&self, script: &str, limit: Duration, log: &Log) -> io::Result<Finished> {
        log.line(format!("$ {}", text::cut(script, 2_000)));
        let (reader, writer) = io::pipe()?;
        let shell = ["/bin/bash", "/usr/bin/bash"]
            .into_iter()
            .find(|path| std::path::Path::new(path).exists());
        let mut command = Command::new(shell.unwrap_or("/bin/sh"));
        command
            .args(["-c", script])
            .current_dir(&self.folder)
            .process_group(0)
            .kill_on_drop(true);
        variables::ALL
            .iter()
            .fold(&mut command, |command, name| command.env_remove(name))
            .envs(self.variables.clone());
        let mut child = command
            .stdin(Stdio::null())
            .stderr(writer.try_clone()?)
            .stdout(writer)
            .spawn()?;
        // The command holds copies of the pipe's writing end, which would keep it from ever closing.
        drop(command);
        let group = Group(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));

        let mut reader = pipe::Receiver::from_owned_fd(reader.into())?;
        let mut output = Output::default();
        let mut logged = 0;
        let read = async {
            let mut buffer = vec![0; 32 * 1024];
            while let Ok(length @ 1..) = reader.read(&mut buffer).await {
                output.push(&buffer[..length]);
                if logged < LIVE_BYTES {
                    log.write(&String::from_utf8_lossy(&buffer[..length]));
                    logged += length;
                }
            }
            true
        };
        let status = {
            let mut read = std::pin::pin!(futures::future::maybe_done(read));
            let mut wait = std::pin::pin!(tokio::time::timeout(limit, child.wait()));
            let status = tokio::select! {
                status = &mut wait => status,
                () = &mut read => wait.await,
            };
            drop(group);
            // A process that left the group may hold the pipe open for good.
            let _ = tokio::time::timeout(Duration::from_millis(500), read).await;
            status
        };
        let (exit_code, ending) = match status {
            Ok(status) => status.map(|status| (status.code(), format!("[{status}]")))?,
            Err(_) => (
                None,
                format!(
                    "[timed out after {} seconds, and was killed]",
                    limit.as_secs_f64()
                ),
            ),
        };
        log.write(&output.after(logged));
        log.line(&ending);
        Ok(Finished {
            exit_code,
            report: format!("{}\n{ending}", output.into_text().trim_end())
                .trim_start()
                .into(),
        })
    }
}
