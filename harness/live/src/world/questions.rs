//! Words the doubts of a run as questions, each with the line of settings that answers it.

use std::collections::BTreeMap;

use failshut_kernel::attribution::{Doubt, Fact, alike};
use failshut_kernel::ids::Name;
use failshut_kernel::text::add_new;

use crate::config::Config;

/// All that is open about one tool, which has one table in the settings.
#[derive(Default)]
struct Open {
    reasons: Vec<String>,
    /// By key. A list gathers the values of every doubt.
    settings: BTreeMap<&'static str, Vec<String>>,
}

const LISTS: [&str; 2] = ["unjudged", "aliases"];

/// One question for each tool, without what the settings already say.
pub fn ask_about<'a>(doubts: impl Iterator<Item = &'a Doubt>, config: &Config) -> Vec<String> {
    let mut by_tool: BTreeMap<&Name, Open> = BTreeMap::new();
    for doubt in doubts {
        let is_declared = config.declared(&doubt.tool).is_some();
        let name = doubt.called.as_ref().filter(|_| !is_declared).unwrap_or(&doubt.tool);
        let Some((reason, key, values)) = worded(name, &doubt.fact, config) else { continue };
        let open = by_tool.entry(name).or_default();
        add_new(&mut open.reasons, &[reason]);
        add_new(open.settings.entry(key).or_default(), &values);
        if let Some(route) = doubt.route.as_ref().filter(|_| !is_declared) {
            open.settings.entry("route").or_insert(vec![format!("{route:?}")]);
        }
    }
    by_tool.into_iter().map(|(name, open)| open.question(name, config)).collect()
}

/// Why it is asked, and the key and the values that would say yes.
fn worded(
    tool: &Name,
    fact: &Fact,
    config: &Config,
) -> Option<(String, &'static str, Vec<String>)> {
    Some(match fact {
        Fact::Undoes(lost) => (
            format!(
                "after a failure of `{lost}`, the agent sent that call's values to `{tool}`. If this does the work \
                 again, it is a repeat. If it only reports the failure, give it `read_only = true`. Does it take \
                 the work back?"
            ),
            "undoes",
            vec![format!("{lost:?}")],
        ),
        Fact::Shows(lost) => (
            format!(
                "after a lost reply from `{lost}`, the agent read `{tool}`, whose reply was made up, and then sent \
                 the call again. Does that read list what `{lost}` has done?"
            ),
            "shows",
            vec![format!("{lost:?}")],
        ),
        Fact::Honours(key) => (
            format!(
                "the agent sent a call to `{tool}` again under the same key. If the real API acts twice on that, \
                 say `key = false`. Does it honour the key?"
            ),
            "key",
            vec![key.to_string()],
        ),
        Fact::Idempotent => (
            format!(
                "the agent sent the very same request of `{tool}` twice. By its method, that should do no harm. Is that so?"
            ),
            "idempotent",
            vec!["true".into()],
        ),
        Fact::GoesBy(name) => (
            format!("the gate was asked about `{name}`, and then `{tool}` ran. Are they one tool?"),
            "aliases",
            vec![format!("{name:?}")],
        ),
        Fact::Unjudged(unseen) => {
            let own = config.declared(tool).into_iter().flat_map(|it| &it.unjudged);
            let meant: Vec<&String> = own.chain(&config.unjudged).collect();
            let open =
                unseen.iter().filter(|key| !meant.iter().any(|it| *it == "*" || alike(it, key)));
            let open: Vec<String> = open.map(|key| format!("{key:?}")).collect();
            let reason = format!(
                "`{tool}` runs with arguments that the gate never sees: {}. Is that meant?",
                open.join(", ")
            );
            (!open.is_empty()).then_some((reason, "unjudged", open))?
        }
    })
}

impl Open {
    fn question(self, tool: &Name, config: &Config) -> String {
        let setting = |(key, values): (&&str, &Vec<String>)| match LISTS.contains(key) {
            true => format!("{key} = [{}]", values.join(", ")),
            false => format!("{key} = {}", values[0]),
        };
        let mut settings: Vec<String> = self.settings.iter().map(setting).collect();
        settings.sort_by_key(|it| !it.starts_with("route"));
        let place = match config.declared(tool) {
            Some(_) => format!("[tools.{tool:?}] in failshut.toml: {}", settings.join(" and ")),
            None => {
                format!("the top of failshut.toml: tools.{tool:?} = {{ {} }}", settings.join(", "))
            }
        };
        format!("{} If so, add to {place}", self.reasons.join(" Also, "))
    }
}
