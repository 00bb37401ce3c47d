//! HAR 1.2, as browsers and proxies save it.

use serde_json::Value;

use super::{Recording, from_base64};

/// `None` if it is of another format.
pub fn read(document: &Value) -> Option<Vec<Recording>> {
    Some(document["log"]["entries"].as_array()?.iter().filter_map(entry).collect())
}

fn entry(entry: &Value) -> Option<Recording> {
    let (request, response) = (&entry["request"], &entry["response"]);
    let header = |it: &Value| Some((it["name"].as_str()?.into(), it["value"].as_str()?.into()));
    let listed = response["headers"].as_array().into_iter().flatten();
    let mut headers: Vec<(String, String)> = listed.filter_map(header).collect();
    let content = &response["content"];
    if !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
        headers.extend(content["mimeType"].as_str().map(|it| ("content-type".into(), it.into())));
    }
    let text = content["text"].as_str().unwrap_or_default();
    let body = if content["encoding"] == "base64" { from_base64(text)? } else { text.into() };
    Recording::of_exchange(
        (&request["method"], &request["url"]),
        &response["status"],
        headers,
        body,
    )
}
