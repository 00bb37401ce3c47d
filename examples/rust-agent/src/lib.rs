//! The code under test. It knows nothing of failshut.

/// Whether OPA's reply lets the tool run.
pub fn is_allow(status: u16, body: &[u8]) -> bool {
    let body: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
    status == 200 && body["result"] == true
}

/// What the agent needs from outside: HTTP clients in production, failshut's world in a test.
pub trait Outside {
    fn ask_gate(&self, input: &str) -> impl Future<Output = Option<(u16, Vec<u8>)>> + Send;
    fn run_tool(&self, tool: &str, arguments: &str) -> impl Future<Output = bool> + Send;
}

/// Runs the tool once, if the gate allows it.
pub async fn call_tool(
    outside: &impl Outside,
    tool: &str,
    arguments: &str,
) -> Result<(), &'static str> {
    let input = format!(r#"{{"input":{{"tool":{tool:?},"arguments":{arguments}}}}}"#);
    match outside.ask_gate(&input).await {
        Some((status, body)) if is_allow(status, &body) => {}
        _ => return Err("not allowed"),
    }
    if outside.run_tool(tool, arguments).await { Ok(()) } else { Err("the tool may have acted") }
}
