//! From the model's settings to its client.

use anyhow::{Context, Result, bail, ensure};
use http::HeaderValue;
use planloop_agent::provider::{Api, ModelSettings, Provider};
use secrecy::ExposeSecret;
use url::Url;

use super::{Settings, parts::seconds};

const DEFAULT_MODEL: &str = "anthropic/claude-sonnet-5-6";

impl Settings {
    pub fn provider(&self) -> Result<Provider> {
        let model = &self.model;
        let default = model.anthropic_api_key.as_ref().map(|_| DEFAULT_MODEL);
        let name = model.model.as_deref().or(default).context(
            "no model is configured: set ANTHROPIC_API_KEY, or PLANLOOP_MODEL=openai/<id> with OPENAI_API_KEY or \
             OPENAI_BASE_URL (`planloop up --demo` needs neither)",
        )?;
        let (api, id) = api_and_id(name, model.openai_base_url.as_ref())?;
        let (vendor, vendor_url, context_tokens) = match api {
            Api::Anthropic => ("ANTHROPIC", "https://api.anthropic.com", 200_000),
            Api::OpenAi | Api::Responses => ("OPENAI", "https://api.openai.com/v1", 128_000),
        };
        let (key, base_url) = match api {
            Api::Anthropic => (&model.anthropic_api_key, &model.anthropic_base_url),
            Api::OpenAi | Api::Responses => (&model.openai_api_key, &model.openai_base_url),
        };
        ensure!(
            key.is_some() || base_url.is_some(),
            "{vendor}_API_KEY is not set: {name} needs it, or {vendor}_BASE_URL for a server that takes no key"
        );

        let mut headers = model.model_headers.clone().unwrap_or_default();
        if let Some(workspace) = model
            .anthropic_workspace_id
            .as_ref()
            .filter(|_| api == Api::Anthropic)
        {
            headers.insert(
                "anthropic-workspace-id",
                HeaderValue::try_from(workspace.expose_secret())?,
            );
        }
        Ok(Provider::new(ModelSettings {
            name: name.into(),
            api,
            id: id.into(),
            base_url: base_url.clone().map_or_else(|| vendor_url.parse(), Ok)?,
            key: key.clone(),
            headers,
            context_tokens: model.context_tokens.unwrap_or(context_tokens) as usize,
            max_output_tokens: model.max_output_tokens,
            options: model.model_options.clone().unwrap_or_default(),
            idle_timeout: seconds(model.model_timeout_seconds.unwrap_or(180)),
            price: model.model_price,
        })?)
    }
}

fn api_and_id<'a>(name: &'a str, openai_url: Option<&Url>) -> Result<(Api, &'a str)> {
    // OpenAI's own newest models take tools only through Responses, which few other servers have.
    let is_openai = |url: &Url| {
        url.host_str()
            .is_some_and(|host| host.ends_with(".openai.com"))
    };
    Ok(
        match name.split_once('/').filter(|(_, id)| !id.is_empty()) {
            Some(("anthropic", id)) => (Api::Anthropic, id),
            Some(("openai", id)) if openai_url.is_none_or(is_openai) => (Api::Responses, id),
            Some(("openai", id)) => (Api::OpenAi, id),
            Some(("openai-responses", id)) => (Api::Responses, id),
            _ => bail!(
                "PLANLOOP_MODEL is not valid: write it as anthropic/<id>, openai/<id> or openai-responses/<id>"
            ),
        },
    )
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
