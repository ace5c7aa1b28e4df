//! Runs the runner as a Kubernetes Job.
//!
//! Nothing is held between two looks at the Job, so any worker can take the next one, even after all were down.

mod manifest;
mod verdict;

use std::time::Duration;

use async_trait::async_trait;
use k8s_openapi::api::{
    batch::v1::Job,
    core::v1::{Event, Pod, Secret},
};
use kube::{
    Api, Client, ResourceExt,
    api::{DeleteParams, ListParams, PostParams},
};
use planloop_domain::{
    agents::{Agents, Launch},
    environment::{Environments, Sandbox},
    ids::RunId,
    job::Diagnosis,
    run::Run,
    task::Task,
    text,
    workflow::task::RunNews,
};
use planloop_store::{Store, jobs::Claim};
use url::Url;

use self::verdict::Verdict;
use super::{AGENT_TRIAL, Executor, GATEWAY_FIX, Probe, Progress};
use crate::failure::{Failure, Result};

const POLL: Duration = Duration::from_secs(2);
const TRIAL_TIME: Duration = Duration::from_secs(60);
const TIMEOUT: Duration = Duration::from_secs(20);

pub struct KubernetesSettings {
    /// Holds `planloop-runner`. It is also the image of runs whose repository has none of its own.
    pub image: String,
    /// By default, the one that the kubeconfig or the service account names.
    pub namespace: Option<String>,
    pub gateway_url: Url,
    pub pull_policy: Option<String>,
    pub pull_secrets: Vec<String>,
    pub runtime_class: Option<String>,
    pub cpu: String,
    pub memory: String,
    pub disk: String,
    pub environments: Environments,
    pub agents: Agents,
}

pub struct Kubernetes {
    settings: KubernetesSettings,
    namespace: String,
    client: Client,
}

fn failure(error: kube::Error) -> Failure {
    match error {
        kube::Error::Api(status) => {
            let message = format!("Kubernetes answered {}: {}", status.code, status.message);
            let is_final = matches!(status.code, 400 | 403 | 404 | 422)
                && !status.message.contains("exceeded quota");
            if is_final {
                Failure::Permanent(message)
            } else {
                Failure::Passing(message)
            }
        }
        error => Failure::Passing(format!(
            "Kubernetes could not be reached: {}",
            text::error_chain(&error)
        )),
    }
}

fn has_code(error: &kube::Error, code: u16) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == code)
}

impl Kubernetes {
    /// Uses `KUBECONFIG`, or the Pod's service account.
    pub async fn new(settings: KubernetesSettings) -> anyhow::Result<Self> {
        let mut config = kube::Config::infer().await?;
        config.connect_timeout = Some(TIMEOUT);
        config.read_timeout = Some(TIMEOUT);
        config.write_timeout = Some(TIMEOUT);
        let namespace = settings
            .namespace
            .clone()
            .unwrap_or_else(|| config.default_namespace.clone());
        Ok(Self {
            settings,
            namespace,
            client: config.try_into()?,
        })
    }

    fn api<K: kube::Resource<Scope = k8s_openapi::NamespaceResourceScope, DynamicType = ()>>(
        &self,
    ) -> Api<K> {
        Api::namespaced(self.client.clone(), &self.namespace)
    }

    /// Creates the Job and then its Secret, which names the Job as its owner and so goes when that does.
    async fn launch(&self, store: &Store, claim: &Claim, run: &Run, task: &Task) -> Result<()> {
        let jobs = self.api::<Job>();
        if run.restarts > 0 {
            self.delete(&manifest::name(run.id, run.restarts - 1))
                .await?;
        }
        let name = manifest::name(run.id, run.restarts);
        let job = match jobs
            .create(
                &PostParams::default(),
                &manifest::job(&self.settings, run, task)?,
            )
            .await
        {
            Err(error) if has_code(&error, 409) => jobs.get(&name).await,
            created => created,
        };
        let job = job.map_err(failure)?;
        if !manifest::is_for(&job, run.id) {
            return Err(Failure::Permanent(format!(
                "A Job named {name} exists that planloop did not create."
            )));
        }
        // A Secret from an earlier attempt may be in use, so its token stays valid.
        let secret = manifest::secret(&job, run.id, &store.runs().add_token(claim, run).await?)?;
        match self
            .api::<Secret>()
            .create(&PostParams::default(), &secret)
            .await
        {
            Err(error) if !has_code(&error, 409) => Err(failure(error)),
            _ => Ok(store.runs().report(claim, run, RunNews::Launched).await?),
        }
    }

    /// Runs a Job whose runner only asks for the gateway, or only starts `agent`.
    async fn trial(&self, agent: Option<&Launch>, limit: Duration) -> Result<()> {
        let trial = RunId::generate();
        let ended = tokio::time::timeout(limit, self.see_through(trial, agent)).await;
        let _ = self.delete(&manifest::name(trial, 0)).await;
        ended.map_err(|_| {
            Failure::Passing(format!(
                "The trial Job did not end in {} seconds.",
                limit.as_secs()
            ))
        })?
    }

    async fn see_through(&self, trial: RunId, agent: Option<&Launch>) -> Result<()> {
        let job = manifest::trial_job(&self.settings, trial, agent)?;
        self.api::<Job>()
            .create(&PostParams::default(), &job)
            .await
            .map_err(failure)?;
        loop {
            match self
                .observe(&manifest::name(trial, 0))
                .await
                .map_err(failure)?
            {
                Verdict::Over(reason) if reason == verdict::ENDED_WELL => return Ok(()),
                Verdict::Over(reason) | Verdict::Lost(reason) => {
                    return Err(Failure::Permanent(reason));
                }
                Verdict::Running | Verdict::Waiting(_) => tokio::time::sleep(POLL / 2).await,
            }
        }
    }

    async fn delete(&self, job: &str) -> Result<()> {
        // Without a propagation policy the API would leave the Pod and the Secret behind.
        match self
            .api::<Job>()
            .delete(job, &DeleteParams::background())
            .await
        {
            Err(error) if !has_code(&error, 404) => Err(failure(error)),
            _ => Ok(()),
        }
    }

    async fn observe(&self, name: &str) -> Result<Verdict, kube::Error> {
        // Pods first: one that the deadline removed must be seen with the Job's word on that.
        let of_run = ListParams::default().labels(&manifest::pods_of(name));
        let mut pods = self.api::<Pod>().list(&of_run).await?.items;
        let job = self.api::<Job>().get_opt(name).await?;
        // One that began and ended between the two requests has the real reason.
        if pods.is_empty() && job.as_ref().and_then(verdict::ending).is_some() {
            pods = self.api::<Pod>().list(&of_run).await?.items;
        }
        let events = match job
            .as_ref()
            .and_then(ResourceExt::uid)
            .filter(|_| pods.is_empty())
        {
            Some(uid) => {
                self.api::<Event>()
                    .list(
                        &ListParams::default()
                            .fields(&format!("involvedObject.uid={uid}"))
                            .limit(50),
                    )
                    .await?
                    .items
            }
            None => Vec::new(),
        };
        Ok(verdict::of(
            job.as_ref(),
            &pods,
            &events,
            chrono::Utc::now().timestamp(),
        ))
    }
}

#[async_trait]
impl Executor for Kubernetes {
    async fn advance(
        &self,
        store: &Store,
        claim: &Claim,
        run: &Run,
        task: &Task,
    ) -> Result<Progress> {
        if !run.is_launched {
            self.launch(store, claim, run, task).await?;
        }
        let waiting_for = match self
            .observe(&manifest::name(run.id, run.restarts))
            .await
            .map_err(failure)
        {
            Ok(Verdict::Over(reason)) => return Ok(Progress::Over(reason)),
            Ok(Verdict::Lost(reason)) => return Ok(Progress::Lost(reason)),
            Ok(Verdict::Running) => None,
            Ok(Verdict::Waiting(reason)) => Some(reason),
            // The run needs only the gateway, so it may well finish while the API server is away.
            Err(Failure::Passing(reason))
                if run.seconds_left(chrono::Utc::now()) > -super::UPLOAD_SECONDS =>
            {
                Some(reason)
            }
            Err(failure) => return Err(failure),
        };
        if waiting_for != run.waiting_for || !run.is_launched {
            store
                .runs()
                .report(claim, run, RunNews::WaitingFor(waiting_for))
                .await?;
        }
        Ok(Progress::CheckAfter(POLL))
    }

    async fn clean_up(&self, run: &Run) -> Result<()> {
        // A run can end between losing one Job and getting the next.
        for restarts in (run.restarts - 1).max(0)..=run.restarts {
            self.delete(&manifest::name(run.id, restarts)).await?;
        }
        Ok(())
    }

    async fn try_agent(&self, launch: &Launch) -> Result<Option<String>> {
        self.trial(Some(launch), AGENT_TRIAL).await.map(|()| None)
    }

    async fn describe(&self) -> Sandbox {
        let network = "whatever the cluster's network policy allows.".into();
        Sandbox {
            image: Some(self.settings.image.clone()),
            network,
            tools: None,
        }
    }

    async fn diagnose(&self, probe: Probe) -> Diagnosis {
        let dry_run = PostParams {
            dry_run: true,
            ..PostParams::default()
        };
        let allowed = async {
            self.api::<Job>()
                .create(
                    &dry_run,
                    &manifest::trial_job(&self.settings, RunId::generate(), None)?,
                )
                .await
                .map_err(failure)?;
            self.api::<Pod>()
                .list(&ListParams::default().limit(1))
                .await
                .map_err(failure)
        };
        let found = allowed.await.map(|_| {
            format!(
                "Runs are Kubernetes Jobs in the namespace {}.",
                self.namespace
            )
        });
        let fix = "Check KUBECONFIG and PLANLOOP_RUNNER_NAMESPACE, and give the worker the Role from the Helm chart.";
        let (Ok(runs), Probe::Always) = (&found, probe) else {
            return Diagnosis::new(
                "executor",
                found.map_err(|failure| failure.to_string()),
                fix,
            );
        };

        let found = match self.trial(None, TRIAL_TIME).await {
            Ok(()) => Ok(format!("{runs} A trial Job reached the gateway.")),
            Err(failure) => Err(format!(
                "A trial Job did not reach {}. {failure}",
                self.settings.gateway_url
            )),
        };
        Diagnosis::new("executor", found, GATEWAY_FIX)
    }
}
