//! From the operator's file to the agents, and to the model for each role.

use std::collections::BTreeMap;

use anyhow::Result;
use planloop_agent::{
    provider::Provider,
    roster::{DEFAULT_MODEL, Roster},
};
use planloop_domain::{
    agents::{self, Agent, AgentKind, Agents, Api, BUILTIN, Launch, normal_name},
    text,
};
use toml::Spanned;

use super::{
    Settings,
    config::{AgentTable, ConfigFile},
};

/// Longer than the commands of the known agents may run in the foreground.
const SILENCE_SECONDS: u32 = 900;

struct Reading<'a> {
    settings: &'a Settings,
    file: &'a ConfigFile,
    models: BTreeMap<String, Provider>,
}

impl Settings {
    pub fn roster(&self) -> Result<Roster> {
        let file = self
            .model
            .config
            .as_deref()
            .map(ConfigFile::read)
            .transpose()?
            .unwrap_or_default();
        let mut reading = Reading {
            settings: self,
            file: &file,
            models: BTreeMap::new(),
        };
        for (name, (written, table)) in file.by_name(&file.tables.models)? {
            if name == DEFAULT_MODEL {
                let why = "the model `default` is the one that PLANLOOP_MODEL defines; give this one another name";
                return Err(file.fault(written, why));
            }
            let provider = self.listed_provider(&file, &name, table)?;
            reading.models.insert(name, provider);
        }

        let roles = &file.tables.roles;
        Ok(Roster {
            agents: reading.agents()?,
            chat: reading.model(roles.chat.as_ref())?.1,
            consent: reading.model(roles.consent.as_ref())?.1,
            summary: reading.model(roles.summary.as_ref())?.1,
            models: reading.models,
        })
    }
}

impl Reading<'_> {
    /// The variables need to define a model only if something uses it.
    fn model(&mut self, written: Option<&Spanned<String>>) -> Result<(String, Provider)> {
        let name = written.map_or(DEFAULT_MODEL.into(), |name| normal_name(name.get_ref()));
        if let Some(provider) = self.models.get(&name) {
            return Ok((name, provider.clone()));
        }
        if let Some(written) = written.filter(|_| name != DEFAULT_MODEL) {
            let others = self.models.keys().filter(|name| *name != DEFAULT_MODEL);
            let names = text::list(
                [DEFAULT_MODEL.into()].into_iter().chain(others.cloned()),
                20,
            );
            return Err(self.file.fault(
                written,
                format!("there is no model named `{name}`; use one of {names}"),
            ));
        }
        let provider = self.settings.default_provider()?;
        self.models.insert(name.clone(), provider.clone());
        Ok((name, provider))
    }

    fn agents(&mut self) -> Result<Agents> {
        let file = self.file;
        let mut all = Vec::new();
        for (name, (_, table)) in file.by_name(&file.tables.agents)? {
            all.push(self.agent(name, table)?);
        }
        if all.iter().all(|agent| agent.name != BUILTIN) {
            let (model, provider) = self.model(None)?;
            all.push(Agent {
                name: BUILTIN.into(),
                model,
                model_id: provider.name(),
                launch: None,
                image: None,
            });
        }
        all.sort_by_key(|agent| agent.name != BUILTIN);

        let mut agents = Agents {
            all,
            default: BUILTIN.into(),
        };
        if let Some(written) = &file.tables.default_agent {
            agents.default = normal_name(written.get_ref());
            if agents.get(&agents.default).is_err() {
                return Err(file.fault(written, agents::no_such(&agents.default, &agents.names())));
            }
        }
        Ok(agents)
    }

    fn agent(&mut self, name: String, table: &AgentTable) -> Result<Agent> {
        let file = self.file;
        let (model, provider) = self.model(table.model.as_ref())?;
        let kind = *table.kind.get_ref();
        if name == BUILTIN && kind != AgentKind::Builtin {
            return Err(file.fault(
                &table.kind,
                "the agent `builtin` is of the kind builtin; give this one another name",
            ));
        }
        if let Some(needed) = kind.only_api().filter(|api| *api != provider.settings.api) {
            let prefix = if needed == Api::Anthropic {
                "anthropic"
            } else {
                "openai-responses"
            };
            let why = format!(
                "the agent `{name}` is {}, which speaks only {needed}, but the model `{model}` ({}) speaks {}; give it \
                 a model whose id starts with {prefix}/",
                kind.label(),
                provider.name(),
                provider.settings.api
            );
            return Err(match &table.model {
                Some(written) => file.fault(written, why),
                None => file.fault(&table.kind, why),
            });
        }
        let is_word =
            |image: &str| !image.is_empty() && image.bytes().all(|byte| byte.is_ascii_graphic());
        if let Some(image) = table
            .image
            .as_ref()
            .filter(|image| !is_word(image.get_ref()))
        {
            return Err(file.fault(image, "an image's name is one word"));
        }

        Ok(Agent {
            launch: self.launch(&name, table, &provider)?,
            image: table.image.clone().map(Spanned::into_inner),
            name,
            model,
            model_id: provider.name(),
        })
    }

    fn launch(
        &self,
        name: &str,
        table: &AgentTable,
        provider: &Provider,
    ) -> Result<Option<Launch>> {
        let file = self.file;
        let AgentTable {
            kind,
            command,
            image,
            env,
            own_files,
            silence_seconds,
            ..
        } = table;
        if *kind.get_ref() == AgentKind::Builtin {
            let is_bare = command.is_none()
                && image.is_none()
                && env.is_none()
                && own_files.is_none()
                && silence_seconds.is_none();
            return match is_bare {
                true => Ok(None),
                false => Err(file.fault(kind, "an agent of the kind builtin takes only `model`")),
            };
        }

        let usual = || {
            kind.get_ref()
                .usual_command()
                .iter()
                .map(|word| word.to_string())
                .collect()
        };
        let launch = Launch {
            name: name.into(),
            kind: *kind.get_ref(),
            command: command.clone().map_or_else(usual, Spanned::into_inner),
            env: env.clone().map(Spanned::into_inner).unwrap_or_default(),
            own_files: own_files
                .clone()
                .map(Spanned::into_inner)
                .unwrap_or_default(),
            silence_seconds: silence_seconds
                .as_ref()
                .map_or(SILENCE_SECONDS, |seconds| seconds.get_ref().get())
                .into(),
            model: provider.settings.card(),
        };

        let program = launch.command.first().map_or("", |program| program.trim());
        let is_relative = program.contains('/') && !program.starts_with('/');
        if program.is_empty() || is_relative || !program.starts_with('/') && program.contains(' ') {
            let rule = r#"`command` is a list of words that starts with a program's name or whole path, as in ["opencode", "acp"]"#;
            return Err(match command {
                Some(command) => file.fault(command, rule),
                None => file.fault(
                    kind,
                    format!("an agent of the kind acp needs a command; {rule}"),
                ),
            });
        }
        let is_name = |name: &String| !name.is_empty() && !name.contains(['=', '\0']);
        if let Some(env) = env
            .as_ref()
            .filter(|env| !env.get_ref().keys().all(is_name))
        {
            return Err(file.fault(env, "a key of `env` cannot be a variable's name"));
        }
        if let (Some(written), Err(error)) = (own_files, launch.own_files()) {
            return Err(file.fault(written, error));
        }
        Ok(Some(launch))
    }
}
