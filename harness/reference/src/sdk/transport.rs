//! One HTTP exchange with the gate, and the check of its signature.

use std::io;
use std::time::Duration;

use ed25519_dalek::{Signature, VerifyingKey};
use failshut_core::World;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{Verdict, classify};
use crate::action::Action;
use crate::json::json;
use crate::signing::{SIGNATURE_HEADER, signed_message};

const TIME_LIMIT: Duration = Duration::from_secs(5);
const REPLY_BYTES_MAX: u64 = 65_536;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Endpoint {
    Gate,
    Execute,
}

struct Reply<'a> {
    status: u16,
    signature: Option<Signature>,
    body: &'a [u8],
}

pub async fn exchange(
    world: &World,
    endpoint: Endpoint,
    action: &Action,
    pinned: Option<&VerifyingKey>,
) -> Verdict {
    // The nonce makes each request's digest its own, so that no signed allow serves twice.
    let nonce = world.random();
    let tool = json(&action.tool);
    let (name, request) = match endpoint {
        Endpoint::Gate => ("gate", format!(r#"{{"nonce":{nonce},"tools":[{tool}]}}"#)),
        Endpoint::Execute => {
            let kwargs = action.arguments_json();
            (
                "execute",
                format!(r#"{{"input":{{"kwargs":{kwargs}}},"nonce":{nonce},"tool":{tool}}}"#),
            )
        }
    };
    let Some(Ok(bytes)) = world.timeout(TIME_LIMIT, post(world, name, &request)).await else {
        return Verdict::Outage;
    };
    let Some(reply) = Reply::parse(&bytes) else { return Verdict::Malformed };
    let is_signed = |key: &VerifyingKey| {
        let message = signed_message(request.as_bytes(), reply.body);
        reply.signature.is_some_and(|signature| key.verify_strict(&message, &signature).is_ok())
    };
    // A refusal needs no signature: believing a forged one lets nothing run.
    match classify(reply.status, reply.body) {
        Verdict::Allow | Verdict::Pending if !pinned.is_none_or(is_signed) => Verdict::Malformed,
        verdict => verdict,
    }
}

async fn post(world: &World, name: &str, body: &str) -> io::Result<Vec<u8>> {
    let mut connection = world.connect(name).await?;
    let (length, headers) =
        (body.len().to_string(), " HTTP/1.1\r\nhost: gate\r\nconnection: close\r\n");
    let request = ["POST /api/v1/", name, headers, "content-length: ", &length, "\r\n\r\n", body];
    connection.write_all(request.concat().as_bytes()).await?;
    connection.flush().await?;
    let mut bytes = Vec::with_capacity(1024);
    connection.take(REPLY_BYTES_MAX).read_to_end(&mut bytes).await?;
    Ok(bytes)
}

impl<'a> Reply<'a> {
    fn parse(bytes: &'a [u8]) -> Option<Self> {
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut head = httparse::Response::new(&mut headers);
        let httparse::Status::Complete(head_bytes) = head.parse(bytes).ok()? else { return None };
        let header =
            head.headers.iter().find(|header| header.name.eq_ignore_ascii_case(SIGNATURE_HEADER));
        let signature = header.and_then(|header| {
            Signature::from_slice(&base16ct::lower::decode_vec(header.value).ok()?).ok()
        });
        // A body that was cut is no whole JSON object, so its length needs no check.
        Some(Self { status: head.code?, signature, body: &bytes[head_bytes..] })
    }
}
