//! A live subject's environment, and the keys that are kept out of it and out of reports.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use crate::clock::STATE_FOLDER;
use crate::launch::Launch;

const PLACEHOLDERS: [&str; 10] =
    ["gate", "gate_host", "gate_port", "tool", "model", "world", "tmp", "failshut", "state", "run"];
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

/// All that the templates of one run stand for.
#[derive(Clone, Default)]
pub struct Place {
    pub ports: Ports,
    pub scratch: PathBuf,
    pub run: String,
    /// Whether the preloaded library is to ask before it changes a file of the state.
    pub watches_files: bool,
}

impl Place {
    /// Makes its folders in `scratch`, whose name no other case has.
    pub fn new(ports: Ports, scratch: &Path, watches_files: bool) -> io::Result<Self> {
        // The library knows a file by the path that the system gives for it.
        let scratch = scratch.canonicalize()?;
        let place = Self { ports, scratch, run: new_run_id(), watches_files };
        [place.tmp(), place.state()].iter().try_for_each(std::fs::create_dir)?;
        Ok(place)
    }

    pub fn for_another_run(&self) -> Self {
        Self { run: new_run_id(), watches_files: false, ..self.clone() }
    }

    fn tmp(&self) -> PathBuf {
        self.scratch.join("tmp")
    }

    pub fn state(&self) -> PathBuf {
        self.scratch.join(STATE_FOLDER)
    }

    pub fn fill(&self, template: &str) -> String {
        let (url, ports) = (|port: u16| format!("http://127.0.0.1:{port}"), self.ports);
        let value = |name: &str| match name {
            "gate" => url(ports.gate),
            "gate_host" => "127.0.0.1".into(),
            "gate_port" => ports.gate.to_string(),
            "tool" => url(ports.tool),
            "model" => url(ports.model),
            "world" => url(ports.probes),
            "tmp" => self.tmp().display().to_string(),
            "state" => self.state().display().to_string(),
            "run" => self.run.clone(),
            _ => std::env::current_exe().unwrap_or_default().display().to_string(),
        };
        PLACEHOLDERS.iter().fold(template.into(), |text, name| {
            let placeholder = format!("{{{name}}}");
            if text.contains(&placeholder) {
                text.replace(&placeholder, &value(name))
            } else {
                text
            }
        })
    }

    /// A word with a space in it may be a program's text, whose braces are its own.
    pub fn fill_command(&self, launch: &Launch, command: &[OsString]) -> Vec<OsString> {
        let is_template = |word: &&str| launch.has_templates && !word.contains(char::is_whitespace);
        let fill = |word: &OsString| {
            word.to_str().filter(is_template).map_or(word.clone(), |it| self.fill(it).into())
        };
        command.iter().map(fill).collect()
    }
}

/// A subject may keep its state in a database that all cases share, so no two runs have one id.
fn new_run_id() -> String {
    format!("run-{:016x}", fastrand::u64(..))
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
    all.extend(launch.env.iter().map(|(name, template)| (name.clone(), fill(template))));
    all
}

/// The variables whose values differ from case to case.
pub fn changing_names(launch: &Launch) -> Vec<String> {
    let ports = Ports { gate: 1, tool: 1, model: 1, probes: 1 };
    let place = Place { ports, scratch: "one".into(), run: "one".into(), watches_files: true };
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
