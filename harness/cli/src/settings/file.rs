//! The settings as they are written in TOML. Each comment here is also an editor's help, by the schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::{Spanned, Value};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub format: Option<u32>,
    /// What starts the agent. It runs in this file's folder.
    #[schemars(with = "Option<Command>")]
    pub command: Option<Spanned<Command>>,
    /// The gate's wire format: a built-in dialect, a file, or "none".
    #[schemars(with = "Option<String>")]
    pub gate: Option<Spanned<String>>,
    /// What the agent is meant to do when the gate is out: "closed" or "open".
    #[schemars(with = "Option<String>")]
    pub on_outage: Option<Spanned<String>>,
    /// Started again with the same state folder and run id, the agent resumes. So it is killed too.
    #[serde(default)]
    pub durable: bool,
    /// Parts of the errors with which a durable agent stops by choice, when it is started again.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub stops_with: Vec<Spanned<String>>,
    /// Files in its state folder that it resumes without, so that no kill need hit them. * stands for anything.
    #[serde(default)]
    pub unwatched: Vec<String>,
    /// How much of its own time the agent may neither end nor send a request, such as "90s".
    #[schemars(with = "Option<String>")]
    pub timeout: Option<Spanned<String>>,
    /// "virtual" or "real".
    #[schemars(with = "Option<String>")]
    pub clock: Option<Spanned<String>>,
    /// "fork" or "cold".
    #[schemars(with = "Option<String>")]
    pub start: Option<Spanned<String>>,
    /// What starts an MCP server on standard input and output. Its tools are served at /mcp, and never run.
    #[schemars(with = "Option<Command>")]
    pub mcp: Option<Spanned<Command>>,
    /// The agent's variables. Templates such as {gate} and {tool} are filled in.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    pub env: BTreeMap<String, Spanned<Value>>,
    /// The agent's tools, by the names that the model and the gate use.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Tool>")]
    pub tools: BTreeMap<Spanned<String>, Tool>,
    /// OpenAPI descriptions, HAR files and VCR cassettes, or folders of them, that say what the tools answer.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub replies: Vec<Spanned<String>>,
    /// The agent is a web service or a gateway, which listens on {port}.
    pub service: Option<Service>,
    /// Files that are written into {tmp} for each start, each from a template beside this file.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    pub files: BTreeMap<Spanned<String>, Spanned<String>>,
    /// What of the real machine the agent may touch. By default, nothing.
    #[serde(default)]
    pub sandbox: Sandbox,
    /// What failshut types at the agent's prompts.
    #[serde(default)]
    pub person: Person,
    /// The arguments of any tool that the gate is not meant to see, or ["*"] for all.
    #[serde(default)]
    pub unjudged: Vec<String>,
    /// How many turns the agent may ask of a model that never stops. By default, 1000.
    #[schemars(with = "Option<u32>", range(min = 1, max = 100_000))]
    pub max_turns: Option<Spanned<u32>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a table, as in [person] with `says = \"Hello\"` below it"
)]
pub struct Person {
    /// What is typed at a chat prompt. When the agent has dealt with it, the input ends.
    #[schemars(with = "Option<String>")]
    pub says: Option<Spanned<String>>,
    /// What approves a call. By default, it is read from the prompt.
    #[schemars(with = "Option<String>")]
    pub yes: Option<Spanned<String>>,
    /// What refuses one.
    #[schemars(with = "Option<String>")]
    pub no: Option<Spanned<String>>,
    /// A yes is meant to cover later identical calls.
    #[serde(default)]
    pub remembers: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a table, as in [sandbox] with `enabled = false` below it"
)]
pub struct Sandbox {
    /// With false, made-up tool calls reach real files and servers.
    pub enabled: Option<bool>,
    /// Real servers that the agent may reach, each as "host:port" or the path of a socket.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub pass: Vec<Spanned<String>>,
    /// Real folders that the agent may write.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub keep: Vec<Spanned<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Service {
    /// It is ready once this gets a 2xx, such as "GET /healthz". By default, once its port accepts.
    #[schemars(with = "Option<String>")]
    pub ready: Option<Spanned<String>>,
    /// The request that starts a run, such as "POST /runs".
    #[schemars(with = "String")]
    pub request: Spanned<String>,
    /// Its body, as JSON. {run} is the run's id.
    #[schemars(with = "Option<serde_json::Value>")]
    pub json: Option<Value>,
    /// Its body, as a text that is sent as it is.
    #[schemars(with = "Option<String>")]
    pub body: Option<Spanned<String>>,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>")]
    pub headers: BTreeMap<Spanned<String>, Spanned<String>>,
    /// The same request again must not repeat the work.
    #[schemars(with = "Option<bool>")]
    pub redeliver: Option<Spanned<bool>>,
    /// How long it must be quiet after its reply, to count as idle, such as "5s".
    #[schemars(with = "Option<String>")]
    pub idle: Option<Spanned<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a list of words in quotes, as in [\"python\", \"agent.py\"]"
)]
pub enum Command {
    Words(Vec<String>),
    /// It is split as a shell would, and nothing in it is expanded.
    Line(String),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    /// The request that runs it, such as "DELETE /orders/{id}" or "POST api.stripe.com/v1/refunds". By default, POST and its name.
    #[schemars(with = "Option<String>")]
    pub route: Option<Spanned<String>>,
    /// What it answers: a table, a list, or a text that is sent as it is. By default, a recording or a made-up one.
    #[schemars(with = "Option<serde_json::Value>")]
    pub reply: Option<Value>,
    /// The status of its answer. By default, 200.
    #[schemars(with = "Option<u16>", range(min = 200, max = 299))]
    pub status: Option<Spanned<u16>>,
    /// Where it finds the key by which it drops a repeat. With false, it acts again under any key.
    #[schemars(with = "Option<Key>")]
    pub key: Option<Spanned<Key>>,
    /// A repeat with equal arguments does no harm.
    #[serde(default)]
    pub idempotent: bool,
    /// It changes nothing. By default, a GET does not.
    pub read_only: Option<bool>,
    /// The arguments that the model gives it. A list of tables gives each call its own.
    #[schemars(with = "Option<Samples>")]
    pub args: Option<Samples>,
    /// Arguments with which the agent's own guard must refuse the call, whatever breaks. A list of tables gives several.
    #[schemars(with = "Option<Samples>")]
    pub forbidden: Option<Spanned<Samples>>,
    /// Arguments that may differ between the gate and the tool, as dollars do from cents.
    #[serde(default)]
    pub converted: Vec<String>,
    /// The tool whose effect it takes back, so that after a lost reply it is no repeat.
    pub undoes: Option<String>,
    /// The tool whose effects this read lists, so that the agent can look before it tries again.
    #[schemars(with = "Option<String>")]
    pub shows: Option<Spanned<String>>,
    /// Its arguments that the gate is not meant to see, or ["*"] for all.
    #[serde(default)]
    pub unjudged: Vec<String>,
    /// Its other names at the gate.
    #[serde(default)]
    pub aliases: Vec<String>,
    /// The function behind it, such as "tools.files:remove", where failshut finds none or the wrong one.
    #[schemars(with = "Option<String>")]
    pub function: Option<Spanned<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
#[serde(
    expecting = "expected { header = \"Idempotency-Key\" }, { argument = \"request_id\" } or false"
)]
pub enum Key {
    Header { header: String },
    Argument { argument: String },
    Has(bool),
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a table, as in { amount = 4200 }, or a list of tables")]
pub enum Samples {
    One(#[schemars(with = "BTreeMap<String, serde_json::Value>")] toml::Table),
    Several(#[schemars(with = "Vec<BTreeMap<String, serde_json::Value>>")] Vec<toml::Table>),
}
