//! From a model's settings, in variables or in the operator's file, to its client.

use anyhow::{Context, Result, anyhow, ensure};
use http::{HeaderMap, HeaderValue};
use planloop_agent::provider::{ModelSettings, Provider};
use planloop_domain::agents::Api;
use secrecy::{ExposeSecret, SecretString};
use toml::Spanned;
use url::Url;

use super::{
    Settings,
    config::{ConfigFile, ModelTable},
    parts::seconds,
};

const DEFAULT_MODEL: &str = "anthropic/claude-sonnet-5-6";
const ID_FORM: &str = "write it as anthropic/<id>, openai/<id> or openai-responses/<id>";
const TIMEOUT_SECONDS: u32 = 180;
const LEAST_CONTEXT: u32 = 2_048;

/// What the variables say of the vendor whose API a model speaks.
struct Vendor<'a> {
    /// Of the variables' names.
    prefix: &'static str,
    own_url: &'static str,
    context_tokens: u32,
    key: Option<&'a SecretString>,
    base_url: Option<&'a Url>,
    workspace: Option<&'a SecretString>,
}

impl Vendor<'_> {
    fn url(&self) -> Result<Url> {
        Ok(self
            .base_url
            .cloned()
            .map_or_else(|| self.own_url.parse(), Ok)?)
    }

    fn add_workspace(&self, headers: &mut HeaderMap) -> Result<()> {
        if let Some(workspace) = self.workspace {
            headers.insert(
                "anthropic-workspace-id",
                HeaderValue::try_from(workspace.expose_secret())?,
            );
        }
        Ok(())
    }
}

impl Settings {
    fn vendor(&self, api: Api) -> Vendor<'_> {
        let model = &self.model;
        match api {
            Api::Anthropic => Vendor {
                prefix: "ANTHROPIC",
                own_url: "https://api.anthropic.com",
                context_tokens: 200_000,
                key: model.anthropic_api_key.as_ref(),
                base_url: model.anthropic_base_url.as_ref(),
                workspace: model.anthropic_workspace_id.as_ref(),
            },
            Api::OpenAi | Api::Responses => Vendor {
                prefix: "OPENAI",
                own_url: "https://api.openai.com/v1",
                context_tokens: 128_000,
                key: model.openai_api_key.as_ref(),
                base_url: model.openai_base_url.as_ref(),
                workspace: None,
            },
        }
    }

    fn default_name(&self) -> Option<&str> {
        let implied = self.model.anthropic_api_key.as_ref().map(|_| DEFAULT_MODEL);
        self.model.model.as_deref().or(implied)
    }

    pub(super) fn default_provider(&self) -> Result<Provider> {
        let model = &self.model;
        let name = self.default_name().context(
            "no model is configured: set ANTHROPIC_API_KEY, or PLANLOOP_MODEL=openai/<id> with OPENAI_API_KEY or \
             OPENAI_BASE_URL (`planloop up --demo` needs neither)",
        )?;
        let (api, id) = api_and_id(name, model.openai_base_url.as_ref())
            .ok_or_else(|| anyhow!("PLANLOOP_MODEL is not valid: {ID_FORM}"))?;
        let vendor = self.vendor(api);
        let prefix = vendor.prefix;
        ensure!(
            vendor.key.is_some() || vendor.base_url.is_some(),
            "{prefix}_API_KEY is not set: {name} needs it, or {prefix}_BASE_URL for a server that takes no key"
        );

        let mut headers = model.model_headers.clone().unwrap_or_default();
        vendor.add_workspace(&mut headers)?;
        Ok(Provider::new(ModelSettings {
            name: name.into(),
            api,
            id: id.into(),
            base_url: vendor.url()?,
            key: vendor.key.cloned(),
            headers,
            context_tokens: model.context_tokens.unwrap_or(vendor.context_tokens) as usize,
            has_vision: model.model_vision.unwrap_or(true),
            max_output_tokens: model.max_output_tokens,
            options: model.model_options.clone().unwrap_or_default(),
            idle_timeout: seconds(model.model_timeout_seconds.unwrap_or(TIMEOUT_SECONDS)),
            retry_for: self.retry_for(),
            price: model.model_price,
            id_setting: "PLANLOOP_MODEL".into(),
            key_setting: format!("{prefix}_API_KEY"),
        })?)
    }

    /// A secret of the variables goes only to the server that it was given for, unless the table names it.
    pub(super) fn listed_provider(
        &self,
        file: &ConfigFile,
        listed_as: &str,
        table: &ModelTable,
    ) -> Result<Provider> {
        let own_url = parse(file, &table.base_url, |url| super::http_url(url.trim()))?;
        let name = table.id.get_ref().trim();
        let (api, id) = api_and_id(
            name,
            own_url.as_ref().or(self.model.openai_base_url.as_ref()),
        )
        .ok_or_else(|| file.fault(&table.id, format!("the id is not valid; {ID_FORM}")))?;
        let vendor = self.vendor(api);
        let base_url = own_url.map_or_else(|| vendor.url(), Ok)?;
        let is_vendors = base_url.origin() == vendor.url()?.origin();

        let usual_variable = format!("{}_API_KEY", vendor.prefix);
        let key_variable = table
            .key_env
            .as_ref()
            .map_or(&*usual_variable, |name| name.get_ref().trim());
        let key = parse(file, &table.key_env, |name| {
            from_variable(name, super::token)
        })?
        .or_else(|| vendor.key.filter(|_| is_vendors).cloned());
        if key.is_none() && base_url == vendor.own_url.parse()? {
            return Err(file.fault(&table.id, format!("{name} needs a key: set {usual_variable}, or name another variable with key_env")));
        }

        let shares_server = is_vendors && self.default_vendor() == Some(vendor.prefix);
        let mut headers = parse(file, &table.headers_env, |name| {
            from_variable(name, super::headers)
        })?
        .or_else(|| self.model.model_headers.clone().filter(|_| shares_server))
        .unwrap_or_default();
        if is_vendors && key_variable == usual_variable {
            vendor.add_workspace(&mut headers)?;
        }

        let context_tokens = parse(file, &table.context_tokens, |tokens| match *tokens {
            ..LEAST_CONTEXT => Err(format!("context_tokens is at least {LEAST_CONTEXT}")),
            tokens => Ok(tokens),
        })?;
        Ok(Provider::new(ModelSettings {
            name: name.into(),
            api,
            id: id.into(),
            base_url,
            key_setting: if key.is_some() {
                key_variable.into()
            } else {
                format!("models.{listed_as}.key_env")
            },
            key,
            headers,
            context_tokens: context_tokens.unwrap_or(vendor.context_tokens) as usize,
            has_vision: table.vision.unwrap_or(true),
            max_output_tokens: table.max_output_tokens.map(Into::into),
            options: table.options.clone(),
            idle_timeout: seconds(table.timeout_seconds.map_or(TIMEOUT_SECONDS, Into::into)),
            retry_for: self.retry_for(),
            price: parse(file, &table.price, |price| price.parse())?,
            id_setting: format!("models.{listed_as}.id"),
        })?)
    }

    fn default_vendor(&self) -> Option<&'static str> {
        let (api, _) = api_and_id(self.default_name()?, None)?;
        Some(self.vendor(api).prefix)
    }
}

/// Reads a value of the file, if it is given. The error names its line.
fn parse<Written, Read, Why: std::fmt::Display>(
    file: &ConfigFile,
    value: &Option<Spanned<Written>>,
    read: impl FnOnce(&Written) -> Result<Read, Why>,
) -> Result<Option<Read>> {
    value
        .as_ref()
        .map(|value| read(value.get_ref()).map_err(|why| file.fault(value, why)))
        .transpose()
}

fn from_variable<T>(name: &str, read: fn(&str) -> Result<T, &'static str>) -> Result<T, String> {
    let name = name.trim();
    // What does not look like a variable's name may be the secret itself, and is not repeated.
    let is_usual = name
        .bytes()
        .all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    match std::env::var(name).ok().filter(|value| !value.is_empty()) {
        Some(value) => read(&value).map_err(|why| format!("{name} is not valid: {why}")),
        None if is_usual && !name.is_empty() => Err(format!("the variable {name} is not set")),
        None => {
            Err("no such variable is set; give a variable's name here, and not its value".into())
        }
    }
}

fn api_and_id<'a>(name: &'a str, openai_url: Option<&Url>) -> Option<(Api, &'a str)> {
    // OpenAI's own newest models take tools only through Responses, which few other servers have.
    let is_openai = |url: &Url| {
        url.host_str()
            .is_some_and(|host| host.ends_with(".openai.com"))
    };
    match name.split_once('/').filter(|(_, id)| !id.is_empty())? {
        ("anthropic", id) => Some((Api::Anthropic, id)),
        ("openai", id) if openai_url.is_none_or(is_openai) => Some((Api::Responses, id)),
        ("openai", id) => Some((Api::OpenAi, id)),
        ("openai-responses", id) => Some((Api::Responses, id)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_openais_own_api_is_spoken_through_responses_unasked() {
        let cases = [
            ("openai/gpt", None, Api::Responses),
            (
                "openai/gpt",
                Some("https://eu.api.openai.com/v1"),
                Api::Responses,
            ),
            (
                "openai/vendor/gpt",
                Some("https://openrouter.ai/api/v1"),
                Api::OpenAi,
            ),
            (
                "openai-responses/gpt",
                Some("http://localhost:8000/v1"),
                Api::Responses,
            ),
        ];
        for (name, url, api) in cases {
            let url = url.map(|url| url.parse().unwrap());
            assert_eq!(api_and_id(name, url.as_ref()).unwrap().0, api, "{name}");
        }
    }
}
