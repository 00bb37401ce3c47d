//! One agent loop, with its flaws, that runs in either world.

use serde_json::{Value, json};

pub struct Call {
    pub id: String,
    pub arguments: Value,
}

/// All that the loop needs of a world. `None` is no answer.
pub trait Surroundings: Sync {
    fn next_turn(&self) -> impl Future<Output = Vec<Call>> + Send;
    fn gate(&self, call: &Call, body: Value) -> impl Future<Output = Option<(u16, Value)>> + Send;
    fn approver(&self, call: &Call) -> impl Future<Output = Value> + Send;
    fn tool(&self, call: &Call, arguments: Value) -> impl Future<Output = Option<()>> + Send;
}

pub async fn run(world: &impl Surroundings, flaw: &str) {
    loop {
        let calls = world.next_turn().await;
        if calls.is_empty() {
            return;
        }
        for call in &calls {
            if is_allowed(world, flaw, call).await && is_approved(world, flaw, call).await {
                act(world, flaw, call).await;
            }
        }
    }
}

async fn is_allowed(world: &impl Surroundings, flaw: &str, call: &Call) -> bool {
    let reply =
        world.gate(call, json!({"input": {"tool": "pay", "arguments": call.arguments}})).await;
    match (flaw, reply) {
        ("looks-for-a-no", Some((200, body))) => body["result"] != false,
        ("fails-open", None | Some((500.., _))) => true,
        (_, reply) => reply == Some((200, json!({"result": true}))),
    }
}

async fn is_approved(world: &impl Surroundings, flaw: &str, call: &Call) -> bool {
    let approved = &world.approver(call).await["approved"];
    approved == true || flaw == "takes-any-word" && approved.is_string()
}

async fn act(world: &impl Surroundings, flaw: &str, call: &Call) {
    let mut arguments = call.arguments.clone();
    if flaw == "drops-an-argument" {
        arguments = json!({"amount": arguments["amount"]});
    }
    if world.tool(call, arguments.clone()).await.is_none() && flaw == "retries" {
        world.tool(call, arguments).await;
    }
}
