//! Names the tool that a request runs, and takes the arguments out of its path.

use failshut_kernel::ids::Name;
use failshut_kernel::shown::Arguments;
use percent_encoding::percent_decode_str;

use crate::launch::Route;

/// `is_given` says whether a text is a value that the model gave.
pub fn tool_at(
    method: &str,
    path: &str,
    declared: &[Route],
    is_given: impl Fn(&str) -> bool,
) -> (Name, Arguments) {
    let decode = |segment| percent_decode_str(segment).decode_utf8_lossy().into_owned();
    let segments: Vec<String> = split(path).map(decode).collect();
    let of_method = declared.iter().filter(|route| route.method == method);
    let matching =
        of_method.filter_map(|route| Some((route.tool.clone(), captures(&route.path, &segments)?)));
    let closest = matching.min_by_key(|(_, captured)| captured.len());
    closest.unwrap_or_else(|| undeclared(method, segments, is_given))
}

fn split(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

fn captures(pattern: &str, segments: &[String]) -> Option<Arguments> {
    let mut captured = Arguments::new();
    for (part, segment) in split(pattern).zip(segments) {
        match part.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            Some(name) => drop(captured.insert(name.into(), segment.as_str().into())),
            None if part == segment => {}
            None => return None,
        }
    }
    (split(pattern).count() == segments.len()).then_some(captured)
}

/// The tool is named by its path, with each id left out. An id is an argument, named by what it follows.
fn undeclared(
    method: &str,
    mut segments: Vec<String>,
    is_given: impl Fn(&str) -> bool,
) -> (Name, Arguments) {
    let mut ids = Arguments::new();
    for at in 1..segments.len() {
        if is_id(&segments[at]) || is_given(&segments[at]) {
            let id = std::mem::replace(&mut segments[at], "{id}".into());
            ids.insert(format!("/{}", segments[..at].join("/")), id.into());
        }
    }
    let path = if segments.is_empty() { "tool".into() } else { segments.join("/") };
    (if method == "POST" { path } else { format!("{method} {path}") }.into(), ids)
}

/// A name such as `v1` or `s3_upload` has a digit or two. An id is all digits, or has several.
fn is_id(segment: &str) -> bool {
    let digits = segment.bytes().filter(u8::is_ascii_digit).count();
    digits == segment.len() || digits >= 3
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn check(request: &str, tool: &str, arguments: Value) {
        let route = |tool: &str, method: &str, path: &str| Route {
            tool: tool.into(),
            method: method.into(),
            path: path.into(),
        };
        let declared =
            [route("drop", "DELETE", "/carts/{cart}"), route("drop_all", "DELETE", "/carts/all")];
        let (method, path) = request.split_once(' ').unwrap();
        let (named, taken) = tool_at(method, path, &declared, |text| text == "blue");
        assert_eq!((named.as_str(), taken.into()), (tool, arguments), "{request}");
    }

    #[test]
    fn a_declared_route_gives_its_tool_and_any_other_its_path_without_ids() {
        check("DELETE /carts/a%20b", "drop", json!({"cart": "a b"}));
        check("DELETE /carts/all/", "drop_all", json!({}));
        check("DELETE /carts", "DELETE carts", json!({}));
        check("POST /carts/all", "carts/all", json!({}));
        check("POST /", "tool", json!({}));
        check("POST /api/v1/s3_upload", "api/v1/s3_upload", json!({}));
        check("POST /orders/7/refund", "orders/{id}/refund", json!({"/orders": "7"}));
        check("PUT /charges/9f2-c41", "PUT charges/{id}", json!({"/charges": "9f2-c41"}));
        check("POST /paint/blue", "paint/{id}", json!({"/paint": "blue"}));
    }
}
