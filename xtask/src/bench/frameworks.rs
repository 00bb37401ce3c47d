//! The rows that measure default runs: on Node, on each framework, of many tools, and of a durable engine.

use anyhow::Result;

use super::Row;
use super::runs::{Timed, environment, timed, timed_to};
use crate::subjects::triggers;

/// Each with its name in `frameworks.mjs`.
const ON_NODE: [(&str, &str); 3] = [
    ("Vercel AI SDK", "vercel"),
    ("OpenAI Agents for JS", "agents"),
    ("LangGraph.js", "langgraph"),
];
/// Each with its environment, and its name in `frameworks.py`.
const ON_PYTHON: [(&str, &str, &str); 6] = [
    ("OpenAI Agents", "python", "openai_agents"),
    ("Pydantic AI", "python", "pydantic_ai"),
    ("LangChain", "python", "langchain"),
    ("Strands", "frameworks", "strands"),
    ("Google ADK", "frameworks", "google_adk"),
    ("smolagents", "frameworks", "smolagents"),
];
const MANY_TOOLS: u32 = 30;
const UNCACHED: &str = "--start cold --env NODE_DISABLE_COMPILE_CACHE=1";

/// A case's cost is what further seeds add to a run, so that the clean runs before them do not count.
pub fn node() -> Result<Vec<Row>> {
    let node = environment("ai", &[])?;
    std::fs::write(node.folder.join("bench/node.toml"), NODE_SCENARIO)?;
    let row = |(name, framework): (&str, &str)| {
        let run = |flags: &str, seeds: u32| {
            let agent = format!("node frameworks.mjs {framework} retries");
            timed_to(1, &node, &format!("bench/node.toml --seeds {seeds} {flags} -- {agent}"))
        };
        let forked = [run("--start fork", 0)?, run("--start fork", 300)?];
        let cold = [run(UNCACHED, 0)?, run(UNCACHED, 40)?];
        let is_alike = triggers(&forked[0].report) == triggers(&cold[0].report);
        let (quick, slow) = (added_case_ms(&forked), added_case_ms(&cold));
        let findings = if is_alike { "the same" } else { "other" };
        Ok(Row {
            work: format!("{name}, a forked case: {quick:.0} ms"),
            beside: format!("A cold start: {slow:.0} ms"),
            result: format!("{:.1} times, with {findings} findings", slow / quick),
            target: "At least 10, the same",
            met: slow >= 10.0 * quick && is_alike,
        })
    };
    ON_NODE.into_iter().map(row).collect()
}

const NODE_SCENARIO: &str = "about = ''\npairs = 0\nsteps = [{ run = 'run', calls = [{ id = 'call', tool = 'tool' }] }]\n\
    faults = ['lost-reply', 'model-500', 'token-limit', 'cut-in-text', 'broken-arguments', 'unknown-tool']";

fn added_case_ms([short, long]: &[Timed; 2]) -> f64 {
    1000.0 * (long.seconds - short.seconds) / (long.cases() - short.cases()) as f64
}

pub fn three_tools() -> Result<Vec<Row>> {
    let on_python =
        ON_PYTHON.map(|(name, at, it)| (name, at, format!("python frameworks.py {it}")));
    let on_node = ON_NODE.map(|(name, it)| (name, "ai", format!("node frameworks.mjs {it}")));
    let row = |(name, at, agent): (&str, &str, String)| {
        let run = timed_to(1, &environment(at, &[])?, &format!("-- {agent} retries three"))?;
        Ok(Row {
            work: format!("The default run of three tools on {name}: {:.0} s", run.seconds),
            beside: "A minute".into(),
            result: format!("{} cases", run.cases()),
            target: "At most a minute",
            met: run.seconds <= 60.0,
        })
    };
    on_python.into_iter().chain(on_node).map(row).collect()
}

pub fn many_tools() -> Result<Vec<Row>> {
    let python = environment("python", &[])?;
    let row = |(what, flag): (&str, &str)| {
        let run = |count| timed(&python, &format!("-- python many_tools.py {count}{flag}"));
        let (one, many) = (run(1)?, run(MANY_TOOLS)?);
        Ok(Row {
            work: format!(
                "{MANY_TOOLS} tools {what}, {} cases: {:.1} s",
                many.cases(),
                many.seconds
            ),
            beside: format!("One tool, {} cases: {:.1} s", one.cases(), one.seconds),
            result: format!("{:.1} times", many.seconds / one.seconds),
            target: "At most 4",
            met: many.seconds <= 4.0 * one.seconds,
        })
    };
    [("behind a gate", " gate"), ("with no gate", "")].into_iter().map(row).collect()
}

pub fn planted_bugs() -> Result<Vec<Row>> {
    let python = environment("python", &[])?;
    let is_found = |number: &u32| {
        let line = format!("-- python many_tools.py {MANY_TOOLS} careless={number}");
        timed_to(1, &python, &line).is_ok_and(|run| {
            let message = run.report["findings"][0]["message"].as_str().unwrap_or_default();
            message.contains(&format!("/pay_{number} ran again"))
        })
    };
    let found = (0..MANY_TOOLS).filter(is_found).count();
    Ok(vec![Row {
        work: format!("A careless retry in one of {MANY_TOOLS} tools"),
        beside: "Each tool in turn".into(),
        result: format!("{found} of {MANY_TOOLS} found"),
        target: "All",
        met: found == MANY_TOOLS as usize,
    }])
}

pub fn durable() -> Result<Vec<Row>> {
    let dbos = environment("dbos", &[])?;
    let row = |(what, flag, exit): (&str, &str, i32)| {
        let line = format!("--config dbos-settings.toml -- python dbos_agent.py {{run}}{flag}");
        let run = timed_to(exit, &dbos, &line)?;
        Ok(Row {
            work: format!("The default `--durable` run on DBOS, {what}: {:.0} s", run.seconds),
            beside: "Two minutes".into(),
            result: format!("{} cases", run.cases()),
            target: "At most two minutes",
            met: run.seconds <= 120.0,
        })
    };
    [("with a key", " --keyed", 0), ("with none", "", 1)].into_iter().map(row).collect()
}
