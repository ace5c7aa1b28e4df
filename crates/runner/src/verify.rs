//! The `verify` commands: whether they can start, and how they end.

use std::{io, time::Duration};

use planloop_domain::{
    run::{Brief, Verification},
    text,
};

use crate::shell::{Finished, Shell};

const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);
const OUTPUT_BYTES: usize = 8_000;

pub(crate) async fn run(brief: &Brief, shell: &Shell) -> io::Result<Vec<Verification>> {
    let mut reports = Vec::new();
    for command in &brief.verify {
        reports.push(report(
            command,
            shell.run(command, TIME_LIMIT).await?,
            brief,
        ));
    }
    Ok(reports)
}

/// A command's output goes into the pull request, where the operator's variables must not.
pub(crate) fn report(command: &str, finished: Finished, brief: &Brief) -> Verification {
    let output = || text::cut_middle(&brief.hide_secrets(&finished.report), OUTPUT_BYTES).into();
    Verification {
        command: command.into(),
        exit_code: finished.exit_code,
        output: (finished.exit_code != Some(0)).then(output),
    }
}

/// What the model is told of those that failed.
pub(crate) fn failures(reports: &[Verification]) -> String {
    reports
        .iter()
        .filter_map(|report| {
            Some(format!(
                "\n$ {}\n{}\n",
                report.command,
                report.output.as_ref()?
            ))
        })
        .collect()
}

/// The programs that the commands begin with, and that the sandbox lacks.
pub(crate) async fn missing_programs(
    commands: &[String],
    shell: &Shell,
) -> io::Result<Vec<String>> {
    let mut programs: Vec<_> = commands
        .iter()
        .filter_map(|command| first_program(command))
        .collect();
    programs.sort_unstable();
    programs.dedup();
    let found = shell.find_programs(&programs).await?;
    Ok(programs
        .into_iter()
        .map(String::from)
        .filter(|program| !found.contains(program))
        .collect())
}

/// `None` where that is not sure without running the command: a file that the plan may create, or a changed `PATH`.
fn first_program(command: &str) -> Option<&str> {
    let first = command
        .split("&&")
        .flat_map(|part| part.split([';', '\n']))
        .map(str::trim)
        .find(|part| !part.is_empty() && !part.starts_with("cd "))?;
    let is_plain = |word: &str| {
        word.chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c))
    };
    let is_variable = |word: &&str| {
        word.contains('=') && !word.starts_with("PATH=") && !word.contains(['"', '\'', '(', '`'])
    };
    let program = first.split_whitespace().find(|word| !is_variable(word))?;
    (is_plain(program) && !command.contains("||")).then_some(program)
}

#[cfg(test)]
mod tests {
    use super::first_program;

    #[test]
    fn the_first_program_is_named_only_where_it_is_sure_to_run() {
        for command in [
            "uv run",
            "cd web && CI=1 uv run",
            "cd web; uv run",
            "cd web\r\n\nuv run",
            "uv; echo",
        ] {
            assert_eq!(first_program(command), Some("uv"), "{command}");
        }
        for command in [
            "./check.sh",
            "PATH=bin uv",
            "uv run || true",
            "cd web",
            "# uv",
        ] {
            assert_eq!(first_program(command), None, "{command}");
        }
    }
}
