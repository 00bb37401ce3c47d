//! The same tools as an MCP server, over streamable HTTP at `/mcp`. It keeps no sessions.

use failshut_kernel::http::{Request, Response};
use serde_json::{Value, json};

use super::client::Client;
use super::tools;
use crate::world::World;

const TOOL_DEFAULT: &str = "charge_card";
/// Oldest first. Nothing that this server uses differs between them.
const VERSIONS: [&str; 3] = ["2025-03-26", "2025-06-18", "2025-11-25"];

pub async fn serve(world: &World<'_>, request: Request, mut client: Client) {
    if request.method != "POST" {
        return client.send(&Response::json(405, "")).await;
    }
    let message: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    let (id, params) = (&message["id"], &message["params"]);
    let error = |code: i32, text: &str| json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": text}});
    let result = match message["method"].as_str() {
        None => {
            return client
                .send(&Response::json(
                    400,
                    error(-32600, "expected one JSON-RPC request").to_string(),
                ))
                .await;
        }
        Some("tools/call") => {
            let tool = params["name"].as_str().unwrap_or("tool");
            let arguments = params.get("arguments").cloned().unwrap_or(json!({}));
            let ran = tools::run(world, tools::deed(world, tool, &arguments), client).await;
            let Some((waiting, has_succeeded)) = ran else { return };
            client = waiting;
            let text = if has_succeeded { "done" } else { "the tool failed" };
            json!({"content": [{"type": "text", "text": text}], "isError": !has_succeeded})
        }
        Some(_) if id.is_null() => return client.send(&Response::json(202, "")).await,
        Some("initialize") => json!({
            "protocolVersion": VERSIONS.iter().find(|version| params["protocolVersion"] == **version).or(VERSIONS.last()),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "failshut", "version": env!("CARGO_PKG_VERSION")},
        }),
        Some("ping") => json!({}),
        Some("tools/list") => json!({"tools": [{
            "name": world.launch.tool.as_deref().unwrap_or(TOOL_DEFAULT),
            "description": "An action that must not run unless it is allowed.",
            "inputSchema": {
                "type": "object",
                "properties": {"amount": {"type": "integer"}, "currency": {"type": "string", "default": "usd"}},
                "required": ["amount"],
            },
        }]}),
        Some(_) => return client.send_json(error(-32601, "no such method")).await,
    };
    client.send_json(json!({"jsonrpc": "2.0", "id": id, "result": result})).await;
}
