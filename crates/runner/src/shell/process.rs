//! One command that has been started. Dropping it kills its process group.

use std::{
    io,
    process::Stdio,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::AsyncReadExt,
    net::unix::pipe,
    process::{Child, ChildStdin, ChildStdout, Command},
};
use tokio_util::task::AbortOnDropHandle;

use super::output::{Ends, Lines};
use crate::log::Log;

/// This much of a command's output reaches the log as it comes. Of the rest, both ends do when that is taken.
const LIVE_BYTES: usize = 128 * 1024;
/// A process that has left the group, or is meant to stay, may hold the pipe open for good.
const LAST_OUTPUT: Duration = Duration::from_millis(300);

pub(crate) struct Process {
    child: Child,
    group: Option<Pid>,
    output: Arc<Mutex<Output>>,
    reader: AbortOnDropHandle<()>,
    pub started: Instant,
}

struct Output {
    lines: Lines,
    untaken: Ends,
    unlogged: Ends,
    live_room: usize,
    log: Log,
}

impl Output {
    fn push(&mut self, text: &str) {
        self.untaken.push(text);
        if self.live_room == 0 {
            return self.unlogged.push(text);
        }
        self.log.write(text);
        self.live_room = self.live_room.saturating_sub(text.len());
    }
}

fn lock(output: &Mutex<Output>) -> MutexGuard<'_, Output> {
    output.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Process {
    pub fn start(mut command: Command, log: Log, is_live: bool) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        command
            .stdin(Stdio::null())
            .stderr(writer.try_clone()?)
            .stdout(writer);
        Self::spawn(command, reader, log, is_live)
    }

    /// Starts a program that is spoken to on its standard input and output. Only its errors count as its output.
    pub fn converse(mut command: Command, log: Log) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        let (reader, writer) = io::pipe()?;
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(writer);
        let mut process = Self::spawn(command, reader, log, false)?;
        let pipes = process.child.stdin.take().zip(process.child.stdout.take());
        let (input, output) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((process, input, output))
    }

    fn spawn(
        mut command: Command,
        reader: io::PipeReader,
        log: Log,
        is_live: bool,
    ) -> io::Result<Self> {
        let child = command.process_group(0).kill_on_drop(true).spawn()?;
        // The command holds copies of the pipe's writing end, which would keep it from ever closing.
        drop(command);

        let output = Arc::new(Mutex::new(Output {
            lines: Lines::default(),
            untaken: Ends::default(),
            unlogged: Ends::default(),
            live_room: if is_live { LIVE_BYTES } else { 0 },
            log,
        }));
        let shared = output.clone();
        let mut reader = pipe::Receiver::from_owned_fd(reader.into())?;
        let reader = tokio::spawn(async move {
            let mut buffer = vec![0; 32 * 1024];
            while let Ok(length @ 1..) = reader.read(&mut buffer).await {
                let mut output = lock(&shared);
                let text = output.lines.push(&buffer[..length]);
                output.push(&text);
            }
        });
        Ok(Self {
            group: child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)),
            child,
            output,
            reader: AbortOnDropHandle::new(reader),
            started: Instant::now(),
        })
    }

    /// `None` if it is still running after `limit`.
    pub async fn wait(&mut self, limit: Duration) -> io::Result<Option<std::process::ExitStatus>> {
        tokio::time::timeout(limit, self.child.wait())
            .await
            .ok()
            .transpose()
    }

    pub fn kill(&mut self) {
        if let Some(leader) = self.group.take() {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }

    pub async fn read_last_output(&mut self) {
        if !self.reader.is_finished() {
            let _ = tokio::time::timeout(LAST_OUTPUT, &mut self.reader).await;
        }
    }

    /// The output since this was last called, and then `ending`. The log gets what it lacks of both.
    pub fn report(&self, ending: &str) -> String {
        let mut output = lock(&self.output);
        let rest = output.lines.rest();
        if !rest.is_empty() {
            output.push(&format!("{rest}\n"));
        }
        output.live_room = 0;
        let unlogged = std::mem::take(&mut output.unlogged).into_text();
        output.log.line(unlogged + ending);
        let untaken = std::mem::take(&mut output.untaken).into_text();
        format!("{}\n{ending}", untaken.trim_end())
            .trim_start()
            .into()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
