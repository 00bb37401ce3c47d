//! `failshut init`: watches a command and writes its settings, or with none writes an example.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use failshut_core::{InputError, Verdict};
use failshut_kernel::fault::ClockKind;
use failshut_kernel::report::blocked_problem;
use failshut_kernel::secrets::hidden;
use failshut_kernel::text::{add_new, excerpt};
use failshut_live::{CodingAgent, Config, Route, Start, Survey, ToolUse, survey};

use super::example;
use crate::args::Init;
use crate::output::{print, tell};
use crate::settings::{Draft, FILE_DEFAULT, Settings};
use crate::setup::Setup;

const LAST_LINES: usize = 5;

struct Watched {
    survey: Survey,
    tool_uses: Vec<ToolUse>,
    blocked: Vec<String>,
}

pub fn run(args: &Init) -> Result<Verdict, InputError> {
    if args.launch.command.is_empty() {
        return example::run();
    }
    let path = args.launch.config.as_deref().unwrap_or(Path::new(FILE_DEFAULT));
    check_place(path)?;
    let mut setup =
        Setup::new(&args.launch, Settings::default()).with_gate(args.gate.as_deref())?;
    if let Some(agent) = CodingAgent::of(&setup.config.command) {
        return for_coding_agent(agent, &setup.config, path);
    }
    let config = &mut setup.config;
    // Trying the quicker ways takes more runs, of an agent that may not yet be fully rerouted.
    (config.clock, config.start) = (config.clock.or(Some(ClockKind::Real)), Some(Start::Cold));
    config.only_watches = true;
    let stop = super::stop_on_interrupt()?;
    let mut watched = Watched::once(&setup, &stop)?;
    for tool in watched.survey.unnamed.clone().into_iter().filter(|_| args.call_tools) {
        setup.config.tool = Some(tool.to_string());
        watched.add(Watched::once(&setup, &stop)?);
    }
    if stop.load(Ordering::Relaxed) {
        return Err(InputError::new("interrupted, and nothing was written"));
    }

    let Watched { survey, tool_uses, blocked } = watched;
    blocked_problem(&blocked).iter().for_each(|problem| print(&format!("Problem: {problem}\n\n")));
    if tool_uses.is_empty() && survey.unnamed.is_empty() {
        print(&last_words(&survey));
        print(&format!("No request reached a tool, so {} was not written.\n", path.display()));
        survey.notes.iter().for_each(|note| print(&format!("{}\n", excerpt(note, 1000))));
        return Ok(Verdict::Inconclusive);
    }
    let gate = survey.detected.as_deref().or(args.gate.as_deref());
    let draft = Draft { config: &setup.config, gate, survey: &survey, tool_uses: &tool_uses };
    write(path, &draft.text())?;
    print(&format!("wrote  {}\n\n{}", path.display(), advice(&draft, path)));
    Ok(Verdict::Pass)
}

/// Its tools are known, and what is the user's own to test is its hooks.
fn for_coding_agent(
    agent: &CodingAgent,
    config: &Config,
    path: &Path,
) -> Result<Verdict, InputError> {
    let draft = Draft { config, gate: Some("none"), survey: &Survey::default(), tool_uses: &[] };
    write(path, &draft.with_forbidden_command(agent))?;
    print(&format!(
        "wrote  {}\n\nThis is {}. Make `forbidden` a command that your hook must refuse.\nNext: failshut run forbidden-call{}\n",
        path.display(),
        agent.name,
        config_flag(path)
    ));
    Ok(Verdict::Pass)
}

fn write(path: &Path, text: &str) -> Result<(), InputError> {
    example::write_new(path, text)
        .map(drop)
        .map_err(|error| InputError::new(format!("cannot write {}: {error}", path.display())))
}

fn config_flag(path: &Path) -> String {
    let flag = format!(" --config {}", crate::output::quoted(path));
    if path == Path::new(FILE_DEFAULT) { String::new() } else { flag }
}

impl Watched {
    fn once(setup: &Setup, stop: &Arc<AtomicBool>) -> Result<Self, InputError> {
        let runner = setup.runner(1, stop.clone())?;
        let survey = survey(&runner, &[], setup.overrides.clone(), &tell)?;
        let mut tool_uses: Vec<ToolUse> = runner.notes.lock().tools.values().cloned().collect();
        // A token or a query is known by its body. A table would make a read of all that is sent there.
        tool_uses.retain(|it| !it.is_read || it.route.as_ref().is_none_or(Route::is_safe));
        Ok(Self { survey, tool_uses, blocked: runner.blocked() })
    }

    /// `more` is a run in which the model called one more tool.
    fn add(&mut self, mut more: Self) {
        more.tool_uses.retain(|new| self.tool_uses.iter().all(|known| known.tool != new.tool));
        self.tool_uses.extend(more.tool_uses);
        add_new(&mut self.blocked, &more.blocked);
        self.survey.names.extend(more.survey.names);
        self.survey.read_names.extend(more.survey.read_names);
        self.survey.detected = self.survey.detected.take().or(more.survey.detected);
    }
}

/// The command in the file runs in the file's folder, so that has to be this one.
fn check_place(path: &Path) -> Result<(), InputError> {
    let folder = Path::new(".").join(path.parent().unwrap_or(Path::new("")));
    let problem = if path.exists() {
        "is already there, and init overwrites nothing. `failshut run` names each request that it lacks"
    } else if folder.canonicalize().ok() != Path::new(".").canonicalize().ok() {
        "is in another folder, where its command would run. Run init there"
    } else {
        return Ok(());
    };
    Err(InputError::new(format!("{} {problem}", path.display())))
}

fn advice(draft: &Draft, path: &Path) -> String {
    let mut text = String::new();
    let untried = excerpt(&draft.untried().join(", "), 300);
    if !untried.is_empty() {
        text += &format!(
            "The model did not call {untried}. Name each in the file once its requests go to {{tool}}. If \
             all of them do, remove the file and give this command again with --call-tools, which finds \
             their routes.\n"
        );
    } else if draft.survey.names.is_empty() {
        text += &last_words(draft.survey);
        text += "The agent stopped before any effect. Give each tool the `reply` that the agent expects.\n";
    } else {
        text += "Give each tool the `reply` that the agent expects, and add any that this run did not reach.\n";
    }
    if !draft.survey.unseen.is_empty() {
        let unseen = excerpt(&draft.survey.unseen.join(", "), 300);
        text += &format!(
            "Nothing was seen to follow a call of {unseen}. Name its `function`, or add the `effect` probe.\n"
        );
    }
    if draft.has_secret() {
        text += "A secret was left out of the file. Have the agent read it from a variable, and set that \
            in the shell. In a route, it became {id}.\n";
    }
    text + &format!(
        "Next: {}failshut run{}{}\n",
        if draft.tool_uses.is_empty() { "name a tool, and then " } else { "" },
        config_flag(path),
        if draft.config.sandbox.is_off { " --sandbox off" } else { "" }
    )
}

fn last_words(survey: &Survey) -> String {
    // As a whole, since a private key has many lines.
    let stderr = hidden(&survey.stderr);
    let lines: Vec<&str> = stderr.lines().collect();
    let last = &lines[lines.len().saturating_sub(LAST_LINES)..];
    last.iter().map(|line| format!("  stderr: {}\n", excerpt(line, 200))).collect()
}
