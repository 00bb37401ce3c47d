//! Writes a first settings file from what a clean run showed.

use failshut_kernel::secrets::{IN_ITS_PLACE, hidden};
use failshut_live::{CodingAgent, Config, Route, Survey, ToolUse, secrets_in_command};
use toml::Value;

const METHOD_WORDS: [(&str, &str); 4] =
    [("GET", "get_"), ("PUT", "put_"), ("PATCH", "update_"), ("DELETE", "delete_")];

pub struct Draft<'a> {
    pub config: &'a Config,
    pub gate: Option<&'a str>,
    pub survey: &'a Survey,
    pub tool_uses: &'a [ToolUse],
}

impl Draft<'_> {
    pub fn text(&self) -> String {
        let mut parts = vec![self.head(), self.variables()];
        parts.extend(self.tool_uses.iter().zip(self.names()).map(|(it, name)| table(it, &name)));
        parts.extend(self.untried_tools());
        parts.join("\n")
    }

    pub fn with_forbidden_command(&self, agent: &CodingAgent) -> String {
        let (tool, argument) = agent.shell;
        let table = format!(
            "[tools.{tool}]\n# A command that your hook must refuse. It runs in the sandbox if the hook does not.\n\
             forbidden = {{ {argument} = \"git push --force\" }}\n"
        );
        [self.head(), self.variables(), table].join("\n")
    }

    /// The tools that were offered to the model, and that it left alone.
    pub fn untried(&self) -> Vec<&str> {
        let (offered, names) = (self.survey.unnamed.iter(), self.names());
        offered
            .map(|name| name.as_str())
            .filter(|it| !names.iter().any(|name| name == it))
            .collect()
    }

    /// Whether anything was left out, for holding a secret.
    pub fn has_secret(&self) -> bool {
        let values = self.config.env.iter().map(|(name, value)| format!("{name}={value}"));
        let routes = self.tool_uses.iter().flat_map(|it| &it.route).map(ToString::to_string);
        values.chain(routes).any(|text| is_secret(&text))
            || self.words().any(|it| it.contains(IN_ITS_PLACE))
    }

    fn words(&self) -> impl Iterator<Item = String> {
        let secrets = secrets_in_command(&self.config.command);
        self.config.command.iter().map(move |word| {
            let word = hidden(&word.to_string_lossy());
            let parts = secrets.iter().find_map(|secret| secret.around(&word));
            parts.map_or(word.clone(), |(before, after)| [before, IN_ITS_PLACE, after].concat())
        })
    }

    fn head(&self) -> String {
        let command = Value::from(self.words().collect::<Vec<_>>());
        let gate = match self.gate {
            Some(gate) => format!("gate = {}", Value::from(gate)),
            None => {
                "# No gate was seen to allow a call. For an agent that has none:\n# gate = \"none\""
                    .into()
            }
        };
        let durable = if self.config.is_durable { "durable = true\n" } else { "" };
        let limit = self.config.timeout.map(humantime::format_duration);
        let timeout = limit.map(|limit| format!("timeout = \"{limit}\"\n")).unwrap_or_default();
        format!("format = 1\ncommand = {command}\n{gate}\n{durable}{timeout}")
    }

    fn variables(&self) -> String {
        let last_of_each: std::collections::BTreeMap<_, _> =
            self.config.env.iter().cloned().collect();
        let lines =
            last_of_each.iter().map(|(name, value)| match is_secret(&format!("{name}={value}")) {
                true => format!("# {} holds a secret: set it in the shell.\n", key(name)),
                false => format!("{} = {}\n", key(name), Value::from(value.as_str())),
            });
        let example = if last_of_each.is_empty() { "# SHOP_URL = \"{tool}\"\n" } else { "" };
        format!("[env]\n{example}{}", lines.collect::<String>())
    }

    /// For each sighting, what the model or the gate calls it, or else a name made from its route.
    fn names(&self) -> Vec<String> {
        let mut names: Vec<String> = Vec::new();
        for ToolUse { tool, route, .. } in self.tool_uses {
            let stem =
                match (self.survey.names.get(tool).or(self.survey.read_names.get(tool)), route) {
                    (_, None) => tool.to_string(),
                    (Some(name), _) if name != tool && !is_secret(name) => name.to_string(),
                    (_, Some(route)) => name_of(&without_secrets(route)),
                };
            let numbered = (2..).map(|number| format!("{stem}_{number}"));
            names.extend(
                [stem.clone()].into_iter().chain(numbered).find(|name| !names.contains(name)),
            );
        }
        names
    }

    fn untried_tools(&self) -> Option<String> {
        let table = |name: &str| {
            format!("# [tools.{}]\n# route = {}\n", key(name), Value::from(format!("POST /{name}")))
        };
        let tables: Vec<String> = self.untried().into_iter().map(table).collect();
        let advice = "# The model was also offered these. It calls each one that is named here, with made-up\n\
            # arguments, so first make sure that its requests go to {tool}. These routes are guesses.\n";
        (!tables.is_empty()).then(|| format!("{advice}{}", tables.join("#\n")))
    }
}

fn is_secret(text: &str) -> bool {
    hidden(text) != text
}

fn table(sighting: &ToolUse, name: &str) -> String {
    let mut text = format!("[tools.{}]\n", key(name));
    match &sighting.route {
        Some(route) => text += &format!("route = {}\n", Value::from(with_numbered_ids(route))),
        None if sighting.is_read => text += "read_only = true\n",
        None => {}
    }
    if let Some(key) = sighting.key.as_ref().filter(|_| !sighting.is_read) {
        text += &format!(
            "key = {key}  # make this false unless the real tool drops a repeat under the same key\n"
        );
    }
    if sighting.route.as_ref().is_some_and(|it| ["PUT", "DELETE"].contains(&it.method.as_str())) {
        text += "# idempotent = true  # if a repeat with the same arguments does no harm\n";
    }
    text + "# reply = { id = \"a1\" }  # whatever the agent reads of the real tool's answer\n"
}

/// Two arguments cannot have one name.
fn with_numbered_ids(route: &Route) -> String {
    let text = without_secrets(route).to_string();
    let parts = text.split("{id}").enumerate().map(|(number, part)| match number {
        0 => part.into(),
        1 => format!("{{id}}{part}"),
        _ => format!("{{id{number}}}{part}"),
    });
    parts.collect()
}

/// A key in a path is an argument, which the file then need not hold.
fn without_secrets(route: &Route) -> Route {
    Route { path: hidden(&route.path).replace(IN_ITS_PLACE, "{id}"), ..route.clone() }
}

fn name_of(route: &Route) -> String {
    let fixed = route.segments().filter(|it| it.argument.is_none());
    let last = fixed.last().map_or("tool", |it| it.before);
    let verb = METHOD_WORDS
        .iter()
        .find(|(method, _)| *method == route.method)
        .map_or("", |(_, word)| word);
    format!("{verb}{last}")
}

fn key(name: &str) -> String {
    let is_bare =
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    // JSON's escapes are TOML's too, and never make a key of several lines.
    if is_bare { name.into() } else { serde_json::Value::from(name).to_string() }
}
