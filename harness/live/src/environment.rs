//! A live subject's environment, and the keys that are kept out of it and out of reports.

use std::path::Path;

use crate::launch::Launch;

const PLACEHOLDERS: [&str; 8] =
    ["gate", "gate_host", "gate_port", "tool", "model", "world", "tmp", "failshut"];
pub const TOOL_URL: &str = "FAILSHUT_TOOL_URL";
const DUMMY_KEY: &str = "failshut-dummy-key";
/// A shorter value would be found in innocent text.
const SECRET_CHARS_MIN: usize = 8;

const FIXED: [(&str, &str); 13] = [
    ("FAILSHUT_GATE_URL", "{gate}"),
    (TOOL_URL, "{tool}"),
    ("FAILSHUT_MODEL_URL", "{model}"),
    ("FAILSHUT_URL", "{world}"),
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

/// The loopback ports of one case.
#[derive(Clone, Copy, Default)]
pub struct Ports {
    pub gate: u16,
    pub tool: u16,
    pub model: u16,
    pub probes: u16,
}

impl Ports {
    pub fn all(self) -> [u16; 4] {
        [self.gate, self.tool, self.model, self.probes]
    }
}

pub fn parse_variable(text: &str) -> Result<(String, String), String> {
    let (name, template) = text
        .split_once('=')
        .filter(|(name, _)| !name.is_empty())
        .ok_or("expected NAME=TEMPLATE")?;
    check_template(template).map(|()| (name.into(), template.into()))
}

/// Other braces, as in JSON, are left alone; a mistyped URL could send the subject to a real host.
pub fn check_template(template: &str) -> Result<(), String> {
    let braced = template.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    let mut words = braced.filter(|word| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphabetic() || c == '_')
    });
    match words.find(|word| !PLACEHOLDERS.contains(word)) {
        Some(word) => Err(format!(
            "unknown placeholder {{{word}}}: expected one of {}",
            PLACEHOLDERS.join(", ")
        )),
        None => Ok(()),
    }
}

/// What is set on top of failshut's own environment.
pub fn variables(launch: &Launch, ports: Ports, scratch: &Path) -> Vec<(String, String)> {
    let url = |port: u16| format!("http://127.0.0.1:{port}");
    let (gate, tmp) = (ports.gate, scratch.display().to_string());
    let values = [
        url(gate),
        "127.0.0.1".into(),
        gate.to_string(),
        url(ports.tool),
        url(ports.model),
        url(ports.probes),
        tmp,
        std::env::current_exe().unwrap_or_default().display().to_string(),
    ];
    let fill = |template: &str| {
        let placeholders = PLACEHOLDERS.iter().zip(&values);
        placeholders.fold(template.to_string(), |text, (name, value)| {
            text.replace(&format!("{{{name}}}"), value)
        })
    };
    let provider_keys = inherited()
        .filter(|(name, _)| is_secret(name) && PROVIDERS.iter().any(|it| name.starts_with(it)));
    let mut all: Vec<_> = provider_keys.map(|(name, _)| (name, DUMMY_KEY.to_string())).collect();
    for name in ["NO_PROXY", "no_proxy"] {
        let others = std::env::var(name).map(|others| format!(",{others}")).unwrap_or_default();
        all.push((name.into(), format!("127.0.0.1,localhost{others}")));
    }
    all.extend(FIXED.iter().map(|(name, template)| (name.to_string(), fill(template))));
    all.extend(launch.env.iter().map(|(name, template)| (name.clone(), fill(template))));
    all
}

/// The variables whose values differ from case to case.
pub fn changing_names(launch: &Launch) -> Vec<String> {
    let one = variables(launch, Ports::default(), Path::new("one"));
    let other = variables(launch, Ports { gate: 1, tool: 1, model: 1, probes: 1 }, Path::new(""));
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
