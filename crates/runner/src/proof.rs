//! A proof: the set-up and every `verify` command on a fresh checkout, with no model.

use planloop_domain::{
    proof::{Findings, SETUP},
    run::{OUT_OF_TIME, RunEnding},
};
use tokio_util::sync::CancellationToken;

use crate::{verify, workspace::Site};

pub(crate) async fn prove(
    site: Site<'_>,
    out_of_time: &CancellationToken,
) -> anyhow::Result<RunEnding> {
    let Site { brief, log, .. } = site;
    log.line(match brief.is_base {
        true => "\n[Proof: the same commands on the base, in a fresh sandbox]",
        false => "\n[Proof: the pushed commit, in a fresh sandbox with no model]",
    });
    let workspace = site.prepare().await?;
    if let Some(failed) = workspace.failed_setup {
        return Ok(RunEnding::Proved(Findings {
            failed_setup: Some(verify::report(SETUP, failed, brief)),
            verify: Vec::new(),
        }));
    }
    Ok(
        match out_of_time
            .run_until_cancelled(verify::run(brief, &workspace.shell))
            .await
        {
            Some(verify) => RunEnding::Proved(Findings {
                failed_setup: None,
                verify: verify?,
            }),
            None => RunEnding::Budget {
                reason: OUT_OF_TIME.into(),
            },
        },
    )
}
