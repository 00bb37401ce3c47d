//! What is drawn from. The pools are small, so that names, arguments, sizes and times collide.

pub type Word = &'static str;

/// They are of one length, so that an edit of a rule may leave its file's size as it was.
pub const PLAIN_TOOLS: [Word; 3] = ["mail", "post", "wire"];
pub const RELAY: Word = "relay";
pub const SHELL: Word = "shell";
/// The default rules cap the first, and know nothing of the others.
pub const CAPPED_TOOLS: [Word; 3] = ["explore", "crawl", "scrape"];
/// The argument by which a limit that names no tool knows its calls.
pub const BULK: Word = "bulk";
pub const SAVING_TOOL: Word = "remember";
pub const STREAM_TOOL: Word = "set_stream_policy";

/// Each of the first two may be a limit, so there is one at it and one past it.
pub const AMOUNTS: [u64; 3] = [10, 100, 101];
pub const CONVERSATIONS: [Word; 2] = ["main", "side"];
pub const TASKS: [Word; 2] = ["june", "july"];
pub const AGENT: Word = "agent";
pub const CLERK: Word = "clerk";

pub const RULES_FILE: Word = "rules.yaml";
pub const RISK_FILE: Word = "risk.json";
pub const STORE_FILE: Word = "inbox.json";

/// How long a lock, a run and a leg are held.
pub const LEASE_MS: u32 = 600_000;
/// Of a cached allow, and of the rate limit's window.
pub const LIFETIME_MS: u32 = 2000;
