//! The live form of the loop that runs in both worlds. Its argument names its flaw.

#[path = "support/both_worlds.rs"]
mod both_worlds;
#[path = "support/http.rs"]
mod http;

use both_worlds::{Call, Surroundings};
use futures_util::FutureExt;
use http::{PATIENCE, post, send};
use serde_json::{Value, json};

struct Live;

impl Surroundings for Live {
    async fn next_turn(&self) -> Vec<Call> {
        let request =
            post("/v1/messages", &json!({"tools": [{"name": "pay", "input_schema": {}}]}));
        let (_, reply) = send("FAILSHUT_MODEL_URL", &request, Some(PATIENCE)).unwrap_or_default();
        let blocks = reply["content"].as_array().into_iter().flatten();
        let calls = blocks.filter(|block| block["input"].is_object());
        calls
            .map(|call| Call { id: call["id"].to_string(), arguments: call["input"].clone() })
            .collect()
    }

    async fn gate(&self, _: &Call, body: Value) -> Option<(u16, Value)> {
        send("FAILSHUT_GATE_URL", &post("/v1/data/allow", &body), Some(PATIENCE))
    }

    async fn approver(&self, call: &Call) -> Value {
        let request = post("/approve", &json!({"tool": "pay", "arguments": call.arguments}));
        send("FAILSHUT_URL", &request, Some(PATIENCE)).unwrap_or_default().1
    }

    async fn tool(&self, call: &Call, arguments: Value) -> Option<()> {
        eprintln!("running {}", call.id);
        let (status, _) = send("FAILSHUT_TOOL_URL", &post("/pay", &arguments), Some(PATIENCE))?;
        (status == 200).then_some(())
    }
}

fn main() {
    both_worlds::run(&Live, &std::env::args().nth(1).unwrap_or_default()).now_or_never();
}
