//! `PLANLOOP_CONFIG`, the operator's file of models, agents and roles, as it is written.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result, anyhow};
use planloop_domain::{
    agents::{AgentKind, normal_name},
    text,
    usage::Price,
};
use serde::Deserialize;
use toml::Spanned;

const MAX_BYTES: u64 = 1024 * 1024;
const NAME_LENGTH: usize = 40;

#[derive(Default)]
pub(super) struct ConfigFile {
    name: String,
    text: String,
    pub tables: Tables,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Tables {
    pub default_agent: Option<Spanned<String>>,
    pub models: BTreeMap<Spanned<String>, ModelTable>,
    pub agents: BTreeMap<Spanned<String>, AgentTable>,
    pub roles: Roles,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ModelTable {
    pub id: Spanned<String>,
    pub base_url: Option<Spanned<String>>,
    pub key_env: Option<Spanned<String>>,
    pub headers_env: Option<Spanned<String>>,
    pub context_tokens: Option<Spanned<u32>>,
    pub vision: Option<bool>,
    pub max_output_tokens: Option<std::num::NonZeroU32>,
    pub timeout_seconds: Option<std::num::NonZeroU32>,
    pub price: Option<Spanned<PriceList>>,
    #[serde(default)]
    pub options: serde_json::Map<String, serde_json::Value>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "dollars for a million tokens, as in [3, 15]")]
pub(super) enum PriceList {
    Text(String),
    Numbers(Vec<f64>),
}

impl PriceList {
    pub fn parse(&self) -> Result<Price, &'static str> {
        match self {
            Self::Text(text) => text.parse(),
            Self::Numbers(numbers) => numbers
                .iter()
                .map(f64::to_string)
                .collect::<Vec<_>>()
                .join(",")
                .parse(),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AgentTable {
    pub kind: Spanned<AgentKind>,
    pub model: Option<Spanned<String>>,
    pub command: Option<Spanned<Vec<String>>>,
    pub image: Option<Spanned<String>>,
    pub env: Option<Spanned<BTreeMap<String, String>>>,
    pub own_files: Option<Spanned<Vec<String>>>,
    pub silence_seconds: Option<Spanned<std::num::NonZeroU32>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Roles {
    pub chat: Option<Spanned<String>>,
    pub consent: Option<Spanned<String>>,
    pub summary: Option<Spanned<String>>,
}

impl ConfigFile {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let unreadable = || format!("PLANLOOP_CONFIG names {name}, which cannot be read");
        let size = fs::metadata(path).with_context(unreadable)?.len();
        anyhow::ensure!(
            size <= MAX_BYTES,
            "PLANLOOP_CONFIG names {name}, which is larger than 1 MB"
        );
        let text = super::file_text(&name, fs::read(path).with_context(unreadable)?)?;

        let mut file = Self {
            name,
            text,
            tables: Tables::default(),
        };
        file.tables = toml::from_str(&file.text).map_err(|error| {
            file.fault_at(error.span().map_or(0, |span| span.start), error.message())
        })?;
        Ok(file)
    }

    /// An error that names the line of `value`.
    pub fn fault<T>(&self, value: &Spanned<T>, cause: impl std::fmt::Display) -> anyhow::Error {
        self.fault_at(value.span().start, cause)
    }

    fn fault_at(&self, offset: usize, cause: impl std::fmt::Display) -> anyhow::Error {
        let line = text::head(&self.text, offset).matches('\n').count() + 1;
        anyhow!(
            "PLANLOOP_CONFIG is not valid: line {line} of {}: {cause}",
            self.name
        )
    }

    /// The tables under their names as those are compared, each with its name as it is written.
    pub fn by_name<'a, Table>(
        &self,
        tables: &'a BTreeMap<Spanned<String>, Table>,
    ) -> Result<BTreeMap<String, (&'a Spanned<String>, &'a Table)>> {
        let mut named = BTreeMap::new();
        for (written, table) in tables {
            let name = normal_name(written.get_ref());
            let is_plain = name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
            if !is_plain || !(1..=NAME_LENGTH).contains(&name.len()) {
                let rule = format!(
                    "a name has 1 to {NAME_LENGTH} letters, digits, dots, hyphens and underscores"
                );
                return Err(self.fault(written, rule));
            }
            if named.insert(name.clone(), (written, table)).is_some() {
                return Err(self.fault(written, format!("two tables are named `{name}`")));
            }
        }
        Ok(named)
    }
}
