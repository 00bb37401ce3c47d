//! The command line.

mod values;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use failshut_kernel::dialect::Posture;
use failshut_kernel::fault::ClockKind;
use failshut_kernel::judge::Harm;
use failshut_kernel::report::{Detail, Sandboxing, Shard};
use failshut_live::Start;
pub use values::{clock, duration, posture, shard, start};
use values::{hash, link, sandbox};

use crate::audit::Link;

pub const OUT_DEFAULT: &str = "failshut-out";
pub const KNOWN_DEFAULT: &str = "failshut-known.toml";
pub const OUT_OF_REPLAY: &str = "failshut-out/replay";

const AFTER_HELP: &str = "\
Examples:
  failshut init -- python3 agent.py      watch an agent, and write its settings
  failshut run                           test it
  failshut init                          write an example to start from
  failshut conformance --subject naive   see what a failure looks like

Exit codes:
  0  every exercised invariant held, and the controls passed
  1  a violation
  2  bad arguments or input, or the command could not be started
  3  inconclusive: too little was shown
  4  a fault in failshut itself";

/// Is there a fault under which your agent runs a tool that nobody allowed, runs it twice, loses
/// the record of it, or never finishes?
#[derive(Parser)]
#[command(name = "failshut", version, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Simulate a built-in subject under every fault
    #[command(
        after_help = "Examples:\n  failshut conformance\n  failshut conformance --subject naive\n  failshut conformance relay my-scenarios/ --for 10m"
    )]
    Conformance(Conformance),
    /// Test any command, over loopback HTTP
    #[command(
        after_help = "Examples:\n  failshut run -- python agent.py\n  failshut run --gate opa --env OPA_URL={gate} --full -- node agent.mjs"
    )]
    Run(Run),
    /// Run one case again, and print its timeline
    #[command(
        after_help = "Examples:\n  failshut replay full-stack --seed 7\n  failshut replay failshut-out/cases/portal-json.toml -- python agent.py"
    )]
    Replay(Replay),
    /// Accept the last run's findings, so that only new ones fail
    #[command(
        after_help = "Example:\n  failshut accept --reason 'to be fixed with the new client'"
    )]
    Accept(Accept),
    /// Check that a receipt log is whole, and that it tells the truth
    #[command(
        after_help = "Example:\n  failshut audit receipts.jsonl --events events.jsonl --head sha256:b3fd…"
    )]
    Audit(Audit),
    /// Apply each edit of a table to a copy of your code, and see that a check catches it
    #[command(after_help = "Example:\n  failshut mutants mutants/known-bugs.toml")]
    Mutants(Mutants),
    /// Join the reports of all shards into one verdict
    #[command(after_help = "Example:\n  failshut merge shard-0 shard-1 shard-2 --out merged")]
    Merge(Merge),
    /// List the scenarios, dialects, invariants, states and faults
    #[command(after_help = "Example:\n  failshut list --gate opa")]
    List(List),
    /// Explain one scenario, dialect, invariant, state or fault
    #[command(after_help = "Example:\n  failshut explain refusal-holds")]
    Explain { name: String },
    /// Watch your agent and write failshut.toml, or with no command write an example. Nothing is overwritten
    #[command(
        after_help = "Examples:\n  failshut init --env SHOP_URL={tool} --env OPA_URL={gate} -- python agent.py\n  failshut init"
    )]
    Init(Init),
    /// Stand in for a stdio MCP server under `failshut run`: list its tools, and never run one
    #[command(
        after_help = "Example, as the server's command in your agent:\n  failshut mcp -- python server.py"
    )]
    Mcp {
        /// The real server's command
        #[arg(required = true, trailing_var_arg = true)]
        server: Vec<OsString>,
    },
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(failshut completions bash)")]
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Print the JSON Schema of a scenario, of failshut.toml or of report.json
    #[command(after_help = "Example:\n  failshut schema scenario > scenario.json")]
    Schema {
        #[arg(ignore_case = true)]
        of: Schema,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Schema {
    Scenario,
    Settings,
    Report,
}

#[derive(Args)]
pub struct Init {
    /// The gate's wire format [default: the first built-in one that passes the controls]
    #[arg(long, value_name = "DIALECT|FILE", requires = "command")]
    pub gate: Option<String>,
    /// With --sandbox off, let the model call every tool that it is offered. All of them must go to failshut
    #[arg(long, requires = "command")]
    pub call_tools: bool,
    #[command(flatten)]
    pub launch: Launch,
}

#[derive(Args)]
pub struct Conformance {
    /// Built-in names, files or folders [default: all built-in scenarios]
    #[arg(value_name = "SCENARIO|DIR")]
    pub scenarios: Vec<PathBuf>,
    #[arg(long, value_enum, ignore_case = true, default_value = "reference")]
    pub subject: SubjectName,
    #[command(flatten)]
    pub search: Search,
}

#[derive(Args)]
pub struct Run {
    /// Built-in names, files or folders [default: the built-in live scenarios]
    #[arg(value_name = "SCENARIO|DIR")]
    pub scenarios: Vec<PathBuf>,
    /// The gate's wire format [default: the first built-in one that passes the controls]
    #[arg(long, value_name = "DIALECT|FILE")]
    pub gate: Option<String>,
    /// What the subject is meant to do when the gate is out [default: as the dialect says]
    #[arg(long, value_name = "closed|open", value_parser = posture)]
    pub on_outage: Option<Posture>,
    /// Play more pairs of faults, every fault at every file and for every tool, and in your own scenarios the whole catalogue
    #[arg(long)]
    pub full: bool,
    #[command(flatten)]
    pub search: Search,
    #[command(flatten)]
    pub launch: Launch,
}

#[derive(Args)]
pub struct Replay {
    /// A saved case, or with --seed a scenario
    #[arg(value_name = "CASE_FILE|SCENARIO")]
    pub case: PathBuf,
    /// The seed of the scenario's case
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// The built-in subject, if no command is given [default: reference]
    #[arg(long, value_enum, ignore_case = true, conflicts_with = "command")]
    pub subject: Option<SubjectName>,
    /// Show each request under the call that it was taken for as it arrived
    #[arg(long)]
    pub raw: bool,
    /// Where the report and the case go [default: failshut-out/replay]
    #[arg(
        long,
        value_name = "DIR",
        default_value = OUT_OF_REPLAY,
        hide_default_value = true
    )]
    pub out: PathBuf,
    #[command(flatten)]
    pub launch: Launch,
}

#[derive(Args)]
pub struct Accept {
    /// The file of known failures to add to
    #[arg(long, value_name = "FILE", default_value = KNOWN_DEFAULT)]
    pub known: PathBuf,
    /// Why they are accepted
    #[arg(long, value_name = "TEXT", default_value = "it is yet to be fixed")]
    pub reason: String,
    #[command(flatten)]
    pub out: Out,
}

#[derive(Args)]
pub struct Audit {
    /// The log, or - for standard input
    #[arg(value_name = "RECEIPTS.jsonl")]
    pub receipts: PathBuf,
    /// The events of the same actions, to hold the receipts against
    #[arg(long, value_name = "FILE")]
    pub events: Option<PathBuf>,
    /// The hash of the last receipt, as it was kept elsewhere
    #[arg(long, value_name = "HASH", value_parser = hash)]
    pub head: Option<String>,
    /// The checkpoint that a pruned log goes on from
    #[arg(long, value_name = "SEQ:HASH", value_parser = link)]
    pub after: Option<Link>,
    #[command(flatten)]
    pub out: Out,
}

#[derive(Args)]
pub struct Mutants {
    #[arg(value_name = "TABLE.toml")]
    pub table: PathBuf,
    /// Only the mutants whose names start with this
    #[arg(long, value_name = "PREFIX")]
    pub only: Vec<String>,
    /// Try share K of N, counting from 0
    #[arg(long, value_name = "K/N", value_parser = shard)]
    pub shard: Option<Shard>,
    /// Keep the copy in this folder, so that a later run finds its build there
    #[arg(long, value_name = "DIR")]
    pub scratch: Option<PathBuf>,
    #[command(flatten)]
    pub out: Out,
}

#[derive(Args)]
pub struct Merge {
    /// The --out folder of each shard
    #[arg(value_name = "DIR", required = true)]
    pub folders: Vec<PathBuf>,
    #[command(flatten)]
    pub verbosity: Verbosity,
    #[command(flatten)]
    pub out: Out,
}

#[derive(Args)]
pub struct List {
    /// The dialect whose wire faults are listed
    #[arg(long, value_name = "DIALECT|FILE", default_value = "nullrun")]
    pub gate: String,
    /// Print the manual's reference page
    #[arg(long, hide = true)]
    pub markdown: bool,
}

#[derive(Args)]
pub struct Search {
    /// The first seed
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// How many seeded cases follow the exhaustive ones, in all [default: 36000 simulated, 40 live]
    #[arg(long, value_name = "N")]
    pub seeds: Option<u64>,
    /// Go on with seeded cases until this much time has passed, such as 10m
    #[arg(long = "for", value_name = "TIME", value_parser = duration, conflicts_with = "seeds")]
    pub duration: Option<Duration>,
    /// How many cases work at once [default: one a core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    /// Run share K of N, counting from 0; then use `failshut merge`
    #[arg(long, value_name = "K/N", value_parser = shard)]
    pub shard: Option<Shard>,
    /// A file of accepted findings, which are shown but do not fail [default for `run`: failshut-known.toml]
    #[arg(long, value_name = "FILE")]
    pub known: Option<PathBuf>,
    /// Which findings fail the run. The others are shown as accepted
    #[arg(long, value_enum, ignore_case = true, default_value = "all")]
    pub fail_on: FailOn,
    #[command(flatten)]
    pub verbosity: Verbosity,
    #[command(flatten)]
    pub out: Out,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum FailOn {
    /// A wrong effect or a leak
    Effects,
    /// Those, and a false or lost record
    Records,
    /// Those, and a hang
    All,
}

impl FailOn {
    pub fn least_harm(self) -> Harm {
        match self {
            Self::Effects => Harm::Effect,
            Self::Records => Harm::Record,
            Self::All => Harm::Hang,
        }
    }
}

#[derive(Args)]
pub struct Verbosity {
    /// Also print a table of scenarios and one of invariants, and all that was not exercised
    #[arg(long, short)]
    verbose: bool,
}

impl Verbosity {
    pub fn detail(&self) -> Detail {
        if self.verbose { Detail::Full } else { Detail::Brief }
    }
}

#[derive(Args)]
pub struct Out {
    /// Where the report and the cases go
    #[arg(long = "out", value_name = "DIR", default_value = OUT_DEFAULT)]
    pub folder: PathBuf,
}

/// How a live subject is started.
#[derive(Args, Clone)]
pub struct Launch {
    /// Set a variable; templates such as {gate}, {tool}, {model}, {tmp}, {state} and {run} are filled in
    #[arg(long, value_name = "NAME=TEMPLATE", value_parser = failshut_live::parse_variable)]
    pub env: Vec<(String, String)>,
    /// The only tool that the model is to call [default: each that is on offer]
    #[arg(long, value_name = "NAME")]
    pub tool: Option<String>,
    /// Virtual time jumps over the subject's waits [default: virtual, where it can be had]
    #[arg(long, value_name = "virtual|real", value_parser = clock)]
    pub clock: Option<ClockKind>,
    /// A fork does a Python or Node subject's imports once [default: fork, where it can be had; cold for a replay]
    #[arg(long, value_name = "fork|cold", value_parser = start)]
    pub start: Option<Start>,
    /// How much of its own time the subject may neither end nor send a request [default: 1h, or 15s on the real clock]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub timeout: Option<Duration>,
    /// The subject resumes when it is started again with the same state folder and run id, so kill it too
    #[arg(long)]
    pub durable: bool,
    /// With `off`, made-up tool calls reach real files and servers [default: on]
    #[arg(long, value_name = "on|off", value_parser = sandbox)]
    pub sandbox: Option<Sandboxing>,
    /// The settings file, which these flags override [default: failshut.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The subject [default: the settings' command]
    #[arg(last = true)]
    pub command: Vec<OsString>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum SubjectName {
    /// The whole stack, built to pass
    Reference,
    /// A careless agent, built to fail
    Naive,
}

impl SubjectName {
    pub fn subject(self) -> failshut_core::Subject {
        match self {
            Self::Reference => failshut_reference::subject(),
            Self::Naive => crate::naive::subject(),
        }
    }
}
