//! How each kind of agent is pointed at the bridge, and kept from what cannot work in a run.

use std::{ffi::OsString, fs, io, path::Path};

use planloop_domain::{
    agents::{AgentKind, Api, Launch, ModelCard},
    text,
};
use serde_json::json;
use tokio::process::Command;

use super::{bridge::Access, program::own_programs};

/// Longer than the relay waits for a provider that is overloaded.
const CALL_MS: u64 = 3_600_000;
/// A tick is answered once its checkpoint is saved.
const TOOL_MS: u64 = 600_000;

type Variables = Vec<(&'static str, String)>;

/// `folder` is for the agent's settings and sessions, outside the checkout.
pub(super) fn apply(
    launch: &Launch,
    access: &Access,
    folder: &Path,
    command: &mut Command,
) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let model = &launch.model;
    command.envs(match launch.kind {
        AgentKind::ClaudeCode => claude_code(model, access, folder)?,
        AgentKind::Codex => codex(model, access, folder)?,
        AgentKind::Opencode => opencode(model, access),
        AgentKind::Acp | AgentKind::Builtin => conventional(model, access),
    });

    // Last, so that the project's own tools win over any that the agent has brought.
    extend(command, "PATH", ":", own_programs().into());
    for name in ["no_proxy", "NO_PROXY"] {
        extend(command, name, ",", "127.0.0.1".into());
    }

    let slots = [
        ("url", &*access.url),
        ("key", &*access.key),
        ("model", &*model.id),
    ];
    command.envs(
        launch
            .env
            .iter()
            .map(|(name, value)| (name, text::fill(value, &slots))),
    );
    Ok(())
}

/// The mode to put a new session in, where a repository's settings could choose one that changes no file.
pub(super) fn mode(kind: AgentKind) -> Option<&'static str> {
    (kind == AgentKind::ClaudeCode).then_some("default")
}

/// Adds to a list in one of the command's variables.
fn extend(command: &mut Command, name: &str, separator: &str, item: OsString) {
    let given = command
        .as_std()
        .get_envs()
        .find(|(given, _)| *given == name);
    let list = given.map_or_else(
        || std::env::var_os(name),
        |(_, value)| value.map(Into::into),
    );
    let items: Vec<_> = list
        .into_iter()
        .filter(|list| !list.is_empty())
        .chain([item])
        .collect();
    command.env(name, items.join(separator.as_ref()));
}

/// The variables that the providers' own SDKs read.
fn conventional(model: &ModelCard, Access { url, key }: &Access) -> Variables {
    match model.api {
        Api::Anthropic => vec![
            ("ANTHROPIC_BASE_URL", url.clone()),
            ("ANTHROPIC_API_KEY", key.clone()),
            ("ANTHROPIC_MODEL", model.id.clone()),
        ],
        Api::OpenAi | Api::Responses => vec![
            ("OPENAI_BASE_URL", format!("{url}/v1")),
            ("OPENAI_API_KEY", key.clone()),
            ("OPENAI_MODEL", model.id.clone()),
        ],
    }
}

fn claude_code(model: &ModelCard, access: &Access, folder: &Path) -> io::Result<Variables> {
    // The first runs at the provider. The others would have it wait for a person, or work elsewhere.
    let denied = [
        "WebSearch",
        "EnterPlanMode",
        "ExitPlanMode",
        "EnterWorktree",
        "ExitWorktree",
        "ScheduleWakeup",
    ];
    let settings = json!({ "permissions": { "deny": denied } });
    fs::write(folder.join("settings.json"), settings.to_string())?;

    let mut variables = vec![
        ("CLAUDE_CONFIG_DIR", folder.to_string_lossy().into()),
        ("ANTHROPIC_BASE_URL", access.url.clone()),
        ("ANTHROPIC_AUTH_TOKEN", access.key.clone()),
        (
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
            model.output_tokens.to_string(),
        ),
        (
            "CLAUDE_CODE_AUTO_COMPACT_WINDOW",
            model.context_tokens.to_string(),
        ),
        ("API_TIMEOUT_MS", CALL_MS.to_string()),
        ("MCP_TOOL_TIMEOUT", TOOL_MS.to_string()),
    ];
    // It shapes each request for the model that it believes it calls, and its side calls name a smaller one.
    let models = [
        "ANTHROPIC_MODEL",
        "ANTHROPIC_DEFAULT_HAIKU_MODEL",
        "ANTHROPIC_DEFAULT_SONNET_MODEL",
        "ANTHROPIC_DEFAULT_OPUS_MODEL",
    ];
    variables.extend(models.map(|name| (name, model.id.clone())));
    let switches = [
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
        "CLAUDE_CODE_DISABLE_CRON",
        // It would end its turn while these still work.
        "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS",
        "CLAUDE_CODE_DISABLE_WORKFLOWS",
        // A repository's own settings must not send it to another provider.
        "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST",
    ];
    variables.extend(switches.map(|name| (name, "1".into())));
    Ok(variables)
}

fn codex(model: &ModelCard, access: &Access, folder: &Path) -> io::Result<Variables> {
    let id = &*model.id;
    let context_tokens = model.context_tokens as i64;
    let base_url = format!("{}/v1", access.url);
    let call_ms = CALL_MS as i64;
    let config = toml::toml! {
        model = id
        model_context_window = context_tokens
        model_provider = "planloop"
        web_search = "disabled"
        check_for_update_on_startup = false

        [analytics]
        enabled = false

        [model_providers.planloop]
        name = "planloop"
        base_url = base_url
        env_key = "PLANLOOP_MODEL_KEY"
        wire_api = "responses"
        stream_idle_timeout_ms = call_ms
    };
    fs::write(folder.join("config.toml"), config.to_string())?;
    Ok(vec![
        ("CODEX_HOME", folder.to_string_lossy().into()),
        ("PLANLOOP_MODEL_KEY", access.key.clone()),
        // Its own sandbox needs namespaces, which ours does not grant.
        ("INITIAL_AGENT_MODE", "agent-full-access".into()),
        ("NO_BROWSER", "1".into()),
    ])
}

fn opencode(model: &ModelCard, access: &Access) -> Variables {
    // Under the vendors' own names, it knows what their models can do.
    let (provider, client) = match model.api {
        Api::Anthropic => ("anthropic", "@ai-sdk/anthropic"),
        Api::Responses => ("openai", "@ai-sdk/openai"),
        Api::OpenAi => ("planloop", "@ai-sdk/openai-compatible"),
    };
    let name = format!("{provider}/{}", model.id);
    let limit = json!({ "context": model.context_tokens, "output": model.output_tokens });
    let input: &[&str] = if model.has_vision {
        &["text", "image"]
    } else {
        &["text"]
    };
    let config = json!({
        "model": name,
        "small_model": name,
        // Otherwise it also offers hosted models of its own, which need no key.
        "enabled_providers": [provider],
        "provider": { provider: {
            "npm": client,
            "options": { "baseURL": format!("{}/v1", access.url), "apiKey": access.key },
            "models": { &model.id: { "limit": limit, "modalities": { "input": input, "output": ["text"] } } },
        } },
        "default_agent": "build",
        // A subagent's request for leave is never passed on, and it would wait for good.
        "permission": {
            "bash": "allow", "doom_loop": "allow", "edit": "allow", "external_directory": "allow", "read": "allow",
            "webfetch": "allow",
        },
        "agent": { "title": { "disable": true } },
        "experimental": { "mcp_timeout": TOOL_MS },
        "share": "disabled",
        "snapshot": false,
    });

    let switches = [
        "OPENCODE_DISABLE_AUTOUPDATE",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_DISABLE_LSP_DOWNLOAD",
    ];
    let switches = switches.into_iter().map(|name| (name, "1".into()));
    switches
        .chain([("OPENCODE_CONFIG_CONTENT", config.to_string())])
        .collect()
}
