//! Whatever an agent asks, the relay decides what is called.

use std::{sync::LazyLock, time::Duration};

use planloop_agent::{
    provider::{ModelSettings, Provider},
    relay::{Asked, Route},
};
use planloop_domain::agents::Api;
use serde_json::Value;

const MODEL: &str = "the-operators";
const OUTPUT_TOKENS: u32 = 4_000;
/// Each makes a provider fetch, run or store something, or costs more.
const BARRED_FIELDS: [&str; 9] = [
    "background",
    "container",
    "conversation",
    "mcp_servers",
    "n",
    "plugins",
    "previous_response_id",
    "service_tier",
    "web_search_options",
];
const HOSTED_TOOLS: [&str; 6] = [
    "code_",
    "file_search",
    "image_generation",
    "mcp",
    "web_fetch",
    "web_search",
];

/// With the field that limits the output. No request is sent.
static PROVIDERS: LazyLock<[(Provider, Route, &str); 3]> = LazyLock::new(|| {
    [
        (provider(Api::Anthropic), Route::Messages, "max_tokens"),
        (provider(Api::OpenAi), Route::ChatCompletions, "max_tokens"),
        (
            provider(Api::Responses),
            Route::Responses,
            "max_output_tokens",
        ),
    ]
});

pub fn check(input: &[u8]) {
    for (provider, route, limit) in &*PROVIDERS {
        let Some(passed) = vet(provider, *route, input) else {
            continue;
        };
        assert_eq!(passed["model"], MODEL);
        assert!(
            passed[limit]
                .as_u64()
                .is_some_and(|tokens| (1..=OUTPUT_TOKENS.into()).contains(&tokens))
        );
        assert_ne!(passed["store"], true);
        assert!(
            BARRED_FIELDS
                .iter()
                .all(|field| passed.get(field).is_none())
        );

        for tool in passed["tools"].as_array().into_iter().flatten() {
            let kind = tool["type"].as_str().unwrap_or_default();
            assert!(!HOSTED_TOOLS.iter().any(|hosted| kind.starts_with(hosted)));
        }

        // If a second pass took out more, the first had left something behind.
        let twice = vet(provider, *route, passed.to_string().as_bytes());
        assert_eq!(
            twice.map(without_fractions),
            Some(without_fractions(passed))
        );
    }
}

fn vet(provider: &Provider, route: Route, body: &[u8]) -> Option<Value> {
    let asked = Asked::read(route, Default::default(), body).ok()?;
    let call = provider.vet(asked).ok()?;
    Some(serde_json::from_slice(call.body()).expect("JSON"))
}

/// A fraction's last digit can change each time that it is read and written.
fn without_fractions(value: Value) -> Value {
    match value {
        Value::Number(number) if number.is_f64() => Value::Null,
        Value::Array(items) => items.into_iter().map(without_fractions).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(name, value)| (name, without_fractions(value)))
            .collect(),
        other => other,
    }
}

fn provider(api: Api) -> Provider {
    let settings = ModelSettings {
        name: MODEL.into(),
        api,
        id: MODEL.into(),
        base_url: "http://model.invalid".parse().expect("a URL"),
        key: None,
        headers: Default::default(),
        context_tokens: 100_000,
        has_vision: true,
        max_output_tokens: Some(OUTPUT_TOKENS),
        options: Default::default(),
        idle_timeout: Duration::ZERO,
        retry_for: Duration::ZERO,
        price: None,
        id_setting: String::new(),
        key_setting: String::new(),
    };
    Provider::new(settings).expect("a client")
}
