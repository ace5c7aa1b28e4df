//! Commands that go on while the model does other things.

use std::{collections::BTreeMap, io, time::Duration};

use super::{Shell, process::Process};

const AT_A_TIME: usize = 16;

#[derive(Default)]
pub(super) struct Background {
    started: u32,
    processes: BTreeMap<u32, Process>,
}

fn unknown(id: u32) -> io::Error {
    io::Error::other(format!(
        "there is no background command {id}; it may have ended or been stopped"
    ))
}

impl Shell {
    /// Returns the id to read and stop it by.
    pub async fn start_in_background(&self, script: &str) -> io::Result<u32> {
        let mut background = self.background.lock().await;
        if background.processes.len() == AT_A_TIME {
            return Err(io::Error::other(format!(
                "{AT_A_TIME} are in the background already; stop one"
            )));
        }
        let process = self.start(script, self.log.clone(), false)?;
        background.started += 1;
        let id = background.started;
        background.processes.insert(id, process);
        self.log.line(format!("[in the background, as {id}]"));
        Ok(id)
    }

    /// Its new output, once it has ended or `wait` is over. What it has started itself goes on until it is stopped.
    pub async fn read_background(&self, id: u32, wait: Duration) -> io::Result<String> {
        let mut background = self.background.lock().await;
        let process = background
            .processes
            .get_mut(&id)
            .ok_or_else(|| unknown(id))?;
        let ending = match process.wait(wait).await? {
            Some(status) => {
                process.read_last_output().await;
                format!("[{status}]")
            }
            None => format!(
                "[still running after {:.1} seconds]",
                process.started.elapsed().as_secs_f32()
            ),
        };
        Ok(process.report(&ending))
    }

    /// Returns its last output.
    pub async fn stop_background(&self, id: u32) -> io::Result<String> {
        let mut process = self
            .background
            .lock()
            .await
            .processes
            .remove(&id)
            .ok_or_else(|| unknown(id))?;
        process.kill();
        process.read_last_output().await;
        Ok(process.report(&format!("[background command {id} is stopped]")))
    }

    pub async fn stop_all_background(&self) {
        let ids: Vec<_> = self
            .background
            .lock()
            .await
            .processes
            .keys()
            .copied()
            .collect();
        for id in ids {
            let _ = self.stop_background(id).await;
        }
    }
}
