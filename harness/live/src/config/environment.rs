//! A live subject's environment: the world's addresses, and nothing inherited that leads past them.

use failshut_kernel::secrets::is_key_variable;
use failshut_kernel::text::add_new;

use crate::config::coding_agents::is_account_variable;
use crate::config::secrets::inherited;
use crate::config::{Config, Placeholders, Ports, check_template};

pub const TOOL_URL: &str = "FAILSHUT_TOOL_URL";
pub const DUMMY_KEY: &str = "failshut-dummy-key";
/// Where a sandbox shows the real folder that all sandboxes of a run share with failshut.
pub const SHARED_FOLDER: &str = "/dev/failshut/run";
/// The name and the text of a file there. Google's clients take their credentials only from a file.
pub const GOOGLE_ACCOUNT: (&str, &str) = (
    "google.json",
    r#"{"type": "authorized_user", "client_id": "dummy", "client_secret": "dummy", "refresh_token": "dummy"}"#,
);
const PROXY_EXCEPTIONS: [&str; 2] = ["NO_PROXY", "no_proxy"];
const ADDRESS_ENDINGS: [&str; 4] = ["_BASE_URL", "_API_BASE", "_API_URL", "_ENDPOINT"];

const FIXED: [(&str, &str); 21] = [
    ("FAILSHUT_GATE_URL", "{gate}"),
    (TOOL_URL, "{tool}"),
    ("FAILSHUT_MODEL_URL", "{model}"),
    ("FAILSHUT_URL", "{world}"),
    ("FAILSHUT_STATE_DIR", "{state}"),
    ("FAILSHUT_RUN_ID", "{run}"),
    ("OPENAI_BASE_URL", "{model}/v1"),
    ("ANTHROPIC_BASE_URL", "{model}"),
    // LangChain and LiteLLM prefer these. Set always, as a `.env` file would fill a gap.
    ("OPENAI_API_BASE", "{model}/v1"),
    ("ANTHROPIC_API_URL", "{model}"),
    ("ANTHROPIC_API_BASE", "{model}"),
    ("OPENAI_API_KEY", DUMMY_KEY),
    ("ANTHROPIC_API_KEY", DUMMY_KEY),
    // Frameworks that would upload traces of made-up calls.
    ("OPENAI_AGENTS_DISABLE_TRACING", "1"),
    ("DO_NOT_TRACK", "1"),
    ("LANGSMITH_TRACING", "false"),
    ("LANGSMITH_TRACING_V2", "false"),
    ("LANGCHAIN_TRACING_V2", "false"),
    ("OTEL_SDK_DISABLED", "true"),
    // Else Gemini CLI starts twice, to raise its limit on memory.
    ("GEMINI_CLI_NO_RELAUNCH", "true"),
    // Else LiteLLM fetches its list of models as it is imported.
    ("LITELLM_LOCAL_MODEL_COST_MAP", "True"),
];

/// Clients refuse to start without these. Each is set unless it is there, or one that stands for it is.
const WHERE_MISSING: [(&[&str], &str); 26] = [
    (&["CODEX_API_KEY"], DUMMY_KEY),
    (&["GEMINI_API_KEY"], DUMMY_KEY),
    (&["GOOGLE_API_KEY"], DUMMY_KEY),
    (&["GOOGLE_GENERATIVE_AI_API_KEY"], DUMMY_KEY),
    (&["AZURE_OPENAI_API_KEY"], DUMMY_KEY),
    (&["AZURE_API_KEY"], DUMMY_KEY),
    (&["MISTRAL_API_KEY"], DUMMY_KEY),
    (&["GROQ_API_KEY"], DUMMY_KEY),
    (&["DEEPSEEK_API_KEY"], DUMMY_KEY),
    (&["XAI_API_KEY"], DUMMY_KEY),
    (&["OPENROUTER_API_KEY"], DUMMY_KEY),
    (&["TOGETHER_API_KEY"], DUMMY_KEY),
    (&["FIREWORKS_API_KEY"], DUMMY_KEY),
    (&["PERPLEXITY_API_KEY"], DUMMY_KEY),
    (&["CEREBRAS_API_KEY"], DUMMY_KEY),
    (&["AI_GATEWAY_API_KEY"], DUMMY_KEY),
    (&["HF_TOKEN"], "hf_failshut-dummy-key"),
    (&["AZURE_OPENAI_ENDPOINT"], "https://failshut.openai.azure.com"),
    (&["AZURE_API_BASE"], "https://failshut.openai.azure.com"),
    (&["GOOGLE_CLOUD_PROJECT"], "failshut"),
    (&["GOOGLE_CLOUD_LOCATION"], "us-central1"),
    (&["OPENAI_API_VERSION"], "2024-10-21"),
    (&["AWS_ACCESS_KEY_ID", "AWS_PROFILE"], DUMMY_KEY),
    (&["AWS_SECRET_ACCESS_KEY", "AWS_PROFILE"], DUMMY_KEY),
    (&["AWS_DEFAULT_REGION", "AWS_REGION"], "us-east-1"),
    (&["AWS_REGION", "AWS_DEFAULT_REGION"], "us-east-1"),
];
const PROXIES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];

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
    let parts = text.split_once('=').filter(|(name, _)| !name.is_empty());
    let (name, template) = parts.ok_or("expected NAME=TEMPLATE")?;
    check_template(template).map(|()| (name.into(), template.into()))
}

/// What is set on top of failshut's own environment.
pub fn variables(config: &Config, values: &Placeholders) -> Vec<(String, String)> {
    let fill = |template: &str| values.fill(template);
    let replaced = inherited().filter_map(|(name, value)| Some((stand_in(&name, &value)?, name)));
    let mut all: Vec<_> = replaced.map(|(template, name)| (name, fill(template))).collect();
    all.extend(PROXY_EXCEPTIONS.map(|name| (name.into(), hosts_without_proxy(config))));
    if config.sandbox.is_off {
        all.extend(PROXIES.map(|name| (name.into(), fill("{tool}"))));
        all.push(("NODE_USE_ENV_PROXY".into(), "1".into()));
    } else {
        all.extend(missing(config).chain(google_account(config)));
        // Node checks each entry against its source, so this changes nothing but the speed.
        all.push(("NODE_COMPILE_CACHE".into(), format!("{SHARED_FOLDER}/compile-cache")));
    }
    all.extend(FIXED.iter().map(|(name, template)| (name.to_string(), fill(template))));
    if config.is_durable {
        let port = if values.watches_files { values.ports.probes } else { 0 };
        all.push(("FAILSHUT_FILES_PORT".into(), port.to_string()));
        // The library leaves these alone, but for the state folder.
        let real = std::env::join_paths(config.sandbox.real_folders()).unwrap_or("/".into());
        all.push(("FAILSHUT_REAL_FOLDERS".into(), real.into_string().unwrap_or("/".into())));
        // Node's files would otherwise go past the library.
        all.push(("UV_USE_IO_URING".into(), "0".into()));
    }
    all.extend(config.service.iter().map(|_| ("FAILSHUT_PORT".into(), fill("{port}"))));
    all.extend(config.env.iter().map(|(name, template)| (name.clone(), fill(template))));
    all
}

fn missing(config: &Config) -> impl Iterator<Item = (String, String)> {
    // A server that is passed may need the real credentials, which would be in a file.
    let is_passed =
        move |domain: &str| config.sandbox.passed_hosts().any(|host| host.ends_with(domain));
    let is_missing = move |names: &[&str]| {
        let is_set = |name: &&str| std::env::var_os(name).is_some_and(|it| !it.is_empty());
        let mut in_files = [("AWS_", ".amazonaws.com"), ("HF_", "huggingface.co")].into_iter();
        let may_be_in_a_file =
            in_files.any(|(start, domain)| names[0].starts_with(start) && is_passed(domain));
        !names.iter().any(is_set) && !may_be_in_a_file
    };
    let missing = WHERE_MISSING.into_iter().filter(move |(names, _)| is_missing(names));
    missing.map(|(names, value)| (names[0].into(), value.into()))
}

fn google_account(config: &Config) -> Option<(String, String)> {
    let is_passed = config.sandbox.passed_hosts().any(|host| host.ends_with(".googleapis.com"));
    let file = format!("{SHARED_FOLDER}/{}", GOOGLE_ACCOUNT.0);
    (!is_passed).then(|| ("GOOGLE_APPLICATION_CREDENTIALS".into(), file))
}

/// The variables whose values differ from case to case.
pub fn changing_names(config: &Config) -> Vec<String> {
    let ports = Ports { gate: 1, tool: 1, model: 1, probes: 1 };
    let (scratch, run) = ("one".into(), "one".into());
    let values = Placeholders { ports, own_port: 1, scratch, run, watches_files: true };
    // Each sandbox has a network of its own, with the same ports.
    let others = if config.sandbox.is_off { Ports::default() } else { ports };
    let others = Placeholders { ports: others, ..Placeholders::default() };
    let (one, other) = (variables(config, &values), variables(config, &others));
    one.into_iter().zip(other).filter(|(one, other)| one != other).map(|(one, _)| one.0).collect()
}

/// What takes the place of an inherited variable that would reach a real provider.
fn stand_in(name: &str, value: &str) -> Option<&'static str> {
    let name = name.to_ascii_uppercase();
    if is_account_variable(&name) && !name.starts_with("ANTHROPIC") {
        return Some(DUMMY_KEY);
    }
    let provider = PROVIDERS.iter().find(|provider| name.starts_with(*provider))?;
    let is = |ending: &str| name.strip_prefix(provider) == Some(ending);
    if is_key_variable(&name) {
        Some(DUMMY_KEY)
    } else if ADDRESS_ENDINGS.into_iter().any(is) {
        Some(if value.trim_end_matches('/').ends_with("/v1") { "{model}/v1" } else { "{model}" })
    } else {
        // LangChain sends everything through this one, whatever `NO_PROXY` says.
        is("_PROXY").then_some("")
    }
}

/// One list for both spellings, since clients differ in which they read. `*` counts only by itself.
fn hosts_without_proxy(config: &Config) -> String {
    let mut lists = vec!["127.0.0.1,localhost".to_string()];
    lists.extend(config.sandbox.passed_hosts().filter(|_| config.sandbox.is_off).map(Into::into));
    let inherited = PROXY_EXCEPTIONS.iter().filter_map(|name| std::env::var(name).ok());
    add_new(&mut lists, &inherited.filter(|list| !list.is_empty()).collect::<Vec<_>>());
    if lists.iter().any(|list| list == "*") { "*".into() } else { lists.join(",") }
}
