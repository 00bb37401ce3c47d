//! The subject's real MCP servers, which are started only to list their tools.

mod lister;
mod listing;

pub use lister::list_if_asked;
pub use listing::{Listing, Listings};

/// The revisions that begin with `initialize`, oldest first. Nothing that is used here differs among them.
pub const HANDSHAKE_VERSIONS: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
/// The revision with no sessions, in which each request names its version under `VERSION_KEY`.
pub const STATELESS_VERSION: &str = "2026-07-28";
pub const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";

pub fn own_info() -> serde_json::Value {
    serde_json::json!({"name": "failshut", "version": env!("CARGO_PKG_VERSION")})
}
