//! The host that a connection was meant for.

use std::fmt;

use hyper::http::uri::Authority;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    /// A name in lower case, or an address. That of IPv6 is in brackets.
    pub host: String,
    pub port: u16,
}

impl Target {
    /// From `HOST` or `HOST:PORT`.
    pub fn parse(text: &str, default_port: u16) -> Option<Self> {
        let authority: Authority = text.parse().ok()?;
        let host = authority.host().trim_end_matches('.').to_ascii_lowercase();
        Some(Self { host, port: authority.port_u16().unwrap_or(default_port) })
    }

    pub fn has_web_port(&self) -> bool {
        [80, 443].contains(&self.port)
    }

    /// As a URL has it.
    pub fn name(&self) -> String {
        if self.has_web_port() { self.host.clone() } else { self.to_string() }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}
