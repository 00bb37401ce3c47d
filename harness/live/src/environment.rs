//! A live subject's environment, and the keys that are kept out of it and out of reports.

use crate::launch::Launch;
use crate::place::{Place, Ports, check_template};

pub const TOOL_URL: &str = "FAILSHUT_TOOL_URL";
const DUMMY_KEY: &str = "failshut-dummy-key";
/// A shorter value would be found in innocent text.
const SECRET_CHARS_MIN: usize = 8;

const FIXED: [(&str, &str); 15] = [
    ("FAILSHUT_GATE_URL", "{gate}"),
    (TOOL_URL, "{tool}"),
    ("FAILSHUT_MODEL_URL", "{model}"),
    ("FAILSHUT_URL", "{world}"),
    ("FAILSHUT_STATE_DIR", "{state}"),
    ("FAILSHUT_RUN_ID", "{run}"),
    ("OPENAI_BASE_URL", "{model}/v1"),
    ("ANTHROPIC_BASE_URL", "{model}"),
    ("OPENAI_API_KEY", DUMMY_KEY),
    ("ANTHROPIC_API_KEY", DUMMY_KEY),
    // Frameworks that would upload traces of made-up calls.
    ("OPENAI_AGENTS_DISABLE_TRACING", "1"),
    ("DO_NOT_TRACK", "1"),
    ("LANGSMITH_TRACING", "false"),
    ("LANGCHAIN_TRACING_V2", "false"),
    ("OTEL_SDK_DISABLED", "true"),
];

const PROVIDERS: [&str; 15] = [
    "OPENAI",
    "ANTHROPIC",
    "AZURE_OPENAI",
    "GEMINI",
    "GOOGLE",
    "MISTRAL",
    "COHERE",
    "GROQ",
    "DEEPSEEK",
    "XAI",
    "OPENROUTER",
    "TOGETHER",
    "FIREWORKS",
    "PERPLEXITY",
    "AI_GATEWAY",
];

pub fn parse_variable(text: &str) -> Result<(String, String), String> {
    let (name, template) = text
        .split_once('=')
        .filter(|(name, _)| !name.is_empty())
        .ok_or("expected NAME=TEMPLATE")?;
    check_template(template).map(|()| (name.into(), template.into()))
}

/// What is set on top of failshut's own environment.
pub fn variables(launch: &Launch, place: &Place) -> Vec<(String, String)> {
    let fill = |template: &str| place.fill(template);
    let provider_keys = inherited()
        .filter(|(name, _)| is_secret(name) && PROVIDERS.iter().any(|it| name.starts_with(it)));
    let mut all: Vec<_> = provider_keys.map(|(name, _)| (name, DUMMY_KEY.to_string())).collect();
    for name in ["NO_PROXY", "no_proxy"] {
        let others = std::env::var(name).map(|others| format!(",{others}")).unwrap_or_default();
        all.push((name.into(), format!("127.0.0.1,localhost{others}")));
    }
    all.extend(FIXED.iter().map(|(name, template)| (name.to_string(), fill(template))));
    if launch.is_durable {
        let port = if place.watches_files { place.ports.probes } else { 0 };
        all.push(("FAILSHUT_FILES_PORT".into(), port.to_string()));
        // Node's files would otherwise go past the library.
        all.push(("UV_USE_IO_URING".into(), "0".into()));
    }
    all.extend(launch.service.iter().map(|_| ("FAILSHUT_PORT".into(), fill("{port}"))));
    all.extend(launch.env.iter().map(|(name, template)| (name.clone(), fill(template))));
    all
}

/// The variables whose values differ from case to case.
pub fn changing_names(launch: &Launch) -> Vec<String> {
    let ports = Ports { gate: 1, tool: 1, model: 1, probes: 1 };
    let (scratch, run) = ("one".into(), "one".into());
    let place = Place { ports, own_port: 1, scratch, run, watches_files: true };
    let (one, other) = (variables(launch, &place), variables(launch, &Place::default()));
    one.into_iter().zip(other).filter(|(one, other)| one != other).map(|(one, _)| one.0).collect()
}

fn inherited() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}

fn is_secret(name: &str) -> bool {
    ["KEY", "TOKEN", "SECRET", "PASSWORD"]
        .iter()
        .any(|word| name.to_ascii_uppercase().contains(word))
}

/// The names and values that must not appear in a report, longest value first.
pub fn secrets(launch: &Launch) -> Vec<(String, String)> {
    let all = inherited().chain(launch.env.iter().cloned());
    let mut secrets: Vec<_> =
        all.filter(|(name, value)| is_secret(name) && value.len() >= SECRET_CHARS_MIN).collect();
    secrets.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
    secrets
}
