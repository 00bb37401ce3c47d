//! Answers one JSON-RPC message, in whichever revision of MCP it is.

use failshut_kernel::attribution::ToolChannel;
use failshut_kernel::fault::ReplyError;
use failshut_kernel::http::Request;
use failshut_kernel::stage::{NEAR_MISS, UNKNOWN_TOOL};
use serde_json::{Value, json};

use super::catalogue::has_hint;
use super::catalogue::{Catalogue, is_read};
use crate::peers::tools::{self, ToolCall};
use crate::subject::mcp_server::{HANDSHAKE_VERSIONS, STATELESS_VERSION, VERSION_KEY, own_info};
use crate::transport::Client;
use crate::world::World;

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
const NO_SUCH_METHOD: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const UNSUPPORTED_VERSION: i32 = -32022;

/// Whoever sent the message.
pub struct Caller<'a> {
    pub world: &'a World<'a>,
    pub request: &'a Request,
    pub catalogue: Catalogue<'a>,
    /// It is a stand-in or a stream, which has no status to pass on.
    pub is_piped: bool,
    pub has_session: bool,
}

pub fn error(id: &Value, code: i32, text: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": text}})
}

pub fn status_of(message: &Value, answer: &Value) -> u16 {
    match answer["error"]["code"].as_i64().map(|code| code as i32) {
        Some(INVALID_REQUEST | UNSUPPORTED_VERSION) => 400,
        Some(NO_SUCH_METHOD) if version_of(message).is_some() => 404,
        _ => 200,
    }
}

/// Only the stateless revision has one in each message.
fn version_of(message: &Value) -> Option<&Value> {
    message["params"]["_meta"].get(VERSION_KEY)
}

impl Caller<'_> {
    /// `None` for a message that asks for no answer. The error is what comes in place of any.
    pub async fn answer(
        &self,
        message: &Value,
        client: &mut Client,
    ) -> Result<Option<Value>, ReplyError> {
        let (id, params) = (&message["id"], &message["params"]);
        let is_a_reply = message.get("result").or(message.get("error")).is_some();
        let result = match (message["method"].as_str(), version_of(message)) {
            (None, _) if is_a_reply => return Ok(None),
            (None, _) => {
                return Ok(Some(error(id, INVALID_REQUEST, "expected a JSON-RPC request")));
            }
            (_, Some(version)) if version != STATELESS_VERSION => {
                let mut refusal = error(id, UNSUPPORTED_VERSION, "unsupported protocol version");
                refusal["error"]["data"] =
                    json!({"supported": [STATELESS_VERSION], "requested": version});
                return Ok(Some(refusal));
            }
            (Some("tools/call"), _) => {
                self.call(params, client).await?.ok_or((INVALID_PARAMS, "no such tool"))
            }
            _ if id.is_null() => return Ok(None),
            (Some(method), _) => {
                self.tell(method, params).ok_or((NO_SUCH_METHOD, "no such method"))
            }
        };
        Ok(Some(match result {
            Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": completed(result, message)}),
            Err((code, text)) => error(id, code, text),
        }))
    }

    /// The result of a request that runs no tool.
    fn tell(&self, method: &str, params: &Value) -> Option<Value> {
        let about = |mut more: Value| {
            more["capabilities"] = json!({"tools": {}});
            self.catalogue.instructions().inspect(|text| more["instructions"] = (*text).into());
            more
        };
        let agreed =
            HANDSHAKE_VERSIONS.iter().find(|version| params["protocolVersion"] == **version);
        Some(match method {
            "initialize" => about(json!({
                "protocolVersion": agreed.or(HANDSHAKE_VERSIONS.last()),
                "serverInfo": own_info(),
            })),
            "server/discover" => about(json!({
                "supportedVersions": [STATELESS_VERSION],
                "_meta": {"io.modelcontextprotocol/serverInfo": own_info()},
            })),
            "tools/list" => json!({"tools": self.catalogue.tools()}),
            "resources/list" => json!({"resources": []}),
            "resources/templates/list" => json!({"resourceTemplates": []}),
            "prompts/list" => json!({"prompts": []}),
            "ping" | "logging/setLevel" => json!({}),
            _ => return self.lacks(method),
        })
    }

    /// `None` if the real server has no such tool.
    async fn call(&self, params: &Value, client: &mut Client) -> Result<Option<Value>, ReplyError> {
        let name = params["name"].as_str().unwrap_or("tool");
        if !self.catalogue.may_have(name) {
            return Ok(if name == UNKNOWN_TOOL || name.ends_with(NEAR_MISS) {
                None
            } else {
                self.lacks(&format!("the tool {name}"))
            });
        }
        let arguments =
            params.get("arguments").filter(|it| !it.is_null()).cloned().unwrap_or(json!({}));
        let key =
            has_hint(self.world, name, "idempotentHint").then(|| tools::as_its_own_key(&arguments));
        let call = ToolCall {
            tool: name.into(),
            arguments: arguments.clone(),
            route: None,
            promised_key: None,
            account: None,
            is_read: is_read(self.world, name),
            channel: ToolChannel {
                has_server: true,
                has_session: self.has_session,
                key,
                ..Default::default()
            },
        };
        let failure =
            |text: &str| json!({"content": [{"type": "text", "text": text}], "isError": true});
        Ok(Some(match tools::run(self.world, self.request, call, client).await {
            Ok(true) => self.catalogue.result_of(name, &arguments),
            Ok(false) => failure("the tool failed"),
            Err(reply_error @ (ReplyError::KeyReused | ReplyError::KeyInUse)) => {
                failure(reply_error.message())
            }
            Err(reply_error @ ReplyError::Status(_)) if self.is_piped => {
                failure(reply_error.message())
            }
            Err(reply_error) => return Err(reply_error),
        }))
    }

    fn lacks(&self, what: &str) -> Option<Value> {
        self.world.seen().notes.unserved.insert(what.into());
        None
    }
}

/// With what the stateless revision requires of every result, and of a list.
fn completed(mut result: Value, message: &Value) -> Value {
    let method = message["method"].as_str().unwrap_or_default();
    let is_discovery = method == "server/discover";
    if version_of(message).is_some() || is_discovery {
        result["resultType"] = "complete".into();
        if method.ends_with("/list") || is_discovery {
            (result["ttlMs"], result["cacheScope"]) = (0.into(), "private".into());
        }
    }
    result
}
