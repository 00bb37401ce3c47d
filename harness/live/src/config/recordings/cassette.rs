//! The cassettes of vcrpy, and of Ruby's VCR and its ports.

use std::io::Read;

use failshut_kernel::http::REQUEST_BYTES_MAX;
use flate2::read::MultiGzDecoder;
use serde_json::Value;

use super::{Recording, from_base64};

/// `None` if it is of another format.
pub fn read(document: &Value) -> Option<Vec<Recording>> {
    let all = document.get("interactions").or(document.get("http_interactions"))?;
    Some(all.as_array()?.iter().filter_map(interaction).collect())
}

fn interaction(interaction: &Value) -> Option<Recording> {
    let (request, response) = (&interaction["request"], &interaction["response"]);
    let header = |(name, values): (&String, &Value)| {
        Some((name.clone(), values.get(0).unwrap_or(values).as_str()?.into()))
    };
    let headers = response["headers"].as_object().into_iter().flatten().filter_map(header);
    let status = response["status"].get("code").unwrap_or(&response["status_code"]);
    let line = (&request["method"], &request["uri"]);
    Recording::of_exchange(line, status, headers.collect(), body(response))
}

fn body(response: &Value) -> Vec<u8> {
    let body = &response["body"];
    if let Some(bytes) = body["base64_string"].as_str().and_then(from_base64) {
        return unzipped(&bytes).unwrap_or(bytes);
    }
    // A body that was compressed is stored as `!!binary`, which is read as its base64.
    let text = body["string"].as_str().or(response["content"].as_str()).unwrap_or_default();
    let bytes = from_base64(text).unwrap_or_default();
    let is_json = serde_json::from_slice::<Value>(&bytes).is_ok_and(|it| it.is_object());
    unzipped(&bytes).unwrap_or(if is_json { bytes } else { text.into() })
}

fn unzipped(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut plain = Vec::new();
    let read = MultiGzDecoder::new(bytes).take(REQUEST_BYTES_MAX as u64).read_to_end(&mut plain);
    read.is_ok_and(|length| length > 0).then_some(plain)
}
