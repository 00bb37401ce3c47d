//! Resolves a scenario's `faults`: entries such as `throws`, `portal-html` and `error@runs:*`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use super::File;
use crate::dialect::Dialect;
use crate::fault::{FAMILIES, FaultKind, SiteKind};
use crate::input::{InputError, Source};

/// One entry of `faults`, as it is written.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, schemars::JsonSchema)]
pub struct NamedFault(pub String);

/// A kind of fault, and the sites that the scenario lets it hit.
#[derive(Clone)]
pub struct InPlay {
    pub kind: Arc<FaultKind>,
    /// `None` is any site.
    sites: Option<Vec<WildMatch>>,
}

impl NamedFault {
    /// A kind or a family.
    pub fn name(&self) -> &str {
        self.before_site().trim_end_matches('?')
    }

    /// A pattern. `None` is any site.
    pub fn site(&self) -> Option<&str> {
        self.0.split_once('@').map(|(_, site)| site).filter(|site| *site != "*")
    }

    /// A `?` marks a fault that only some dialects or subjects meet.
    pub fn is_optional(&self) -> bool {
        self.before_site().ends_with('?')
    }

    /// It asks for whichever faults of a family apply, wherever they do.
    pub fn is_bare_family(&self) -> bool {
        self.site().is_none() && FAMILIES.iter().any(|(family, _)| *family == self.name())
    }

    pub fn names(&self, kind: &FaultKind) -> bool {
        [kind.name.as_str(), kind.family].contains(&self.name())
    }

    pub fn covers_site(&self, site: &str) -> bool {
        self.site().is_none_or(|pattern| crate::ids::matches(pattern, site))
    }

    fn before_site(&self) -> &str {
        self.0.split_once('@').map_or(&self.0, |(name, _)| name)
    }
}

impl InPlay {
    pub fn can_hit(&self, site: &str, kind: SiteKind) -> bool {
        let covers = |patterns: &Vec<WildMatch>| patterns.iter().any(|it| it.matches(site));
        self.kind.at.contains(&kind) && self.sites.as_ref().is_none_or(covers)
    }
}

pub(super) fn in_play(
    file: &File,
    source: &Source,
    dialect: &Dialect,
) -> Result<Vec<InPlay>, InputError> {
    let entries: Vec<NamedFault> = file.faults.iter().cloned().map(NamedFault).collect();
    let kinds = dialect.faults.iter().map(|kind| kind.name.as_str());
    let known = FAMILIES.iter().map(|(family, _)| *family).chain(kinds);
    for entry in entries.iter().filter(|entry| !entry.is_optional()) {
        source.require_known("fault", entry.name(), known.clone())?;
    }
    let resolve = |kind: &Arc<FaultKind>| {
        let mut naming = entries.iter().filter(|entry| entry.names(kind)).peekable();
        naming.peek()?;
        let sites = naming.map(|entry| entry.site().map(WildMatch::new)).collect();
        Some(InPlay { kind: kind.clone(), sites })
    };
    let kinds = dialect.faults.iter().filter(|kind| dialect.has_gate() || kind.wire().is_none());
    Ok(kinds.filter_map(resolve).collect())
}
