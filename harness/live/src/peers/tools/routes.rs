//! Names the tool that a request runs, and takes the arguments out of its path.

use failshut_kernel::attribution::Arguments;
use failshut_kernel::ids::Name;
use percent_encoding::percent_decode_str;

use crate::config::{Route, Segment, Tool};

/// The tool that a request is for.
pub struct Found {
    pub tool: Name,
    pub route: Route,
    /// Those in its path.
    pub arguments: Arguments,
    pub is_read: bool,
}

/// `given_as` names the argument as which the model gave a text, if it did.
pub fn find(
    method: &str,
    path: &str,
    declared: &[Tool],
    given_as: impl Fn(&str) -> Option<String>,
) -> Found {
    let decode = |segment| percent_decode_str(segment).decode_utf8_lossy().into_owned();
    let segments: Vec<String> = path.split('/').filter(|it| !it.is_empty()).map(decode).collect();
    let asked = if method == "HEAD" { "GET" } else { method };
    let of_method = declared.iter().filter(|tool| tool.route.method == asked);
    let matching = of_method.filter_map(|tool| Some((tool, captures(&tool.route, &segments)?)));
    // The route that leaves least of the path to its arguments is the closest.
    let captured =
        |arguments: &Arguments| arguments.values().map(|it| it.to_string().len()).sum::<usize>();
    match matching.min_by_key(|(_, arguments)| captured(arguments)) {
        Some((it @ Tool { route, .. }, arguments)) => {
            Found { tool: it.name().into(), route: route.clone(), arguments, is_read: it.is_read() }
        }
        None => undeclared(method, segments, given_as),
    }
}

fn captures(route: &Route, segments: &[String]) -> Option<Arguments> {
    let mut captured = Arguments::new();
    for (Segment { before, argument, after }, text) in route.segments().zip(segments) {
        match (argument, text.strip_prefix(before)?.strip_suffix(after)?) {
            (None, "") => {}
            (None, _) | (_, "") => return None,
            (Some(name), value) => drop(captured.insert(name.into(), value.into())),
        }
    }
    (route.segments().count() == segments.len()).then_some(captured)
}

/// The tool is named by its path, with each id left out. An id is an argument, named by what it follows.
fn undeclared(
    method: &str,
    mut segments: Vec<String>,
    given_as: impl Fn(&str) -> Option<String>,
) -> Found {
    let (mut arguments, mut pattern) = (Arguments::new(), segments.clone());
    for at in 1..segments.len() {
        let (stem, ending) = split_ending(&segments[at]);
        let name = given_as(stem);
        if name.is_some() || is_id(&segments[at]) {
            pattern[at] = format!("{{{}}}{ending}", name.as_deref().unwrap_or("id"));
            let id = std::mem::replace(&mut segments[at], "{id}".into());
            arguments.insert(format!("/{}", segments[..at].join("/")), id.into());
        }
    }
    let route = Route { method: method.into(), path: format!("/{}", pattern.join("/")) };
    let path = if segments.is_empty() { "tool".into() } else { segments.join("/") };
    let tool = if method == "POST" { path.into() } else { format!("{method} {path}").into() };
    Found { tool, arguments, is_read: route.is_safe(), route }
}

/// Parts `7.json` into the id and what says its format.
fn split_ending(segment: &str) -> (&str, &str) {
    let stem = [".json", ".xml"].iter().find_map(|ending| segment.strip_suffix(ending));
    segment.split_at(stem.map_or(segment.len(), str::len))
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
        let route = |name: &str, method: &str, path: &str| {
            let route = Route { method: method.into(), path: path.into() };
            let mut tool = Tool { route, ..Tool::default() };
            tool.declared.name = name.into();
            tool
        };
        let declared = [
            route("drop", "DELETE", "/carts/{cart}"),
            route("drop_all", "DELETE", "/carts/all"),
            route("drop_copy", "DELETE", "/carts/copy-{cart}.json"),
        ];
        let (method, path) = request.split_once(' ').unwrap();
        let found = find(method, path, &declared, |text| (text == "blue").then(|| "colour".into()));
        assert_eq!((found.tool.as_str(), found.arguments.into()), (tool, arguments), "{request}");
    }

    #[test]
    fn the_route_of_an_undeclared_tool_names_what_the_model_gave() {
        let found = find("PUT", "/cars/7/paint/blue.json", &[], |text| {
            (text == "blue").then(|| "colour".into())
        });
        assert_eq!(found.route.to_string(), "PUT /cars/{id}/paint/{colour}.json");
    }

    #[test]
    fn a_declared_route_gives_its_tool_and_any_other_its_path_without_ids() {
        check("DELETE /carts/a%20b", "drop", json!({"cart": "a b"}));
        check("DELETE /carts/all/", "drop_all", json!({}));
        check("DELETE /carts/copy-7.json", "drop_copy", json!({"cart": "7"}));
        check("DELETE /carts/allowed", "drop", json!({"cart": "allowed"}));
        check("DELETE /carts", "DELETE carts", json!({}));
        check("POST /carts/all", "carts/all", json!({}));
        check("POST /", "tool", json!({}));
        check("POST /api/v1/s3_upload", "api/v1/s3_upload", json!({}));
        check("POST /orders/7/refund", "orders/{id}/refund", json!({"/orders": "7"}));
        check("PUT /charges/9f2-c41", "PUT charges/{id}", json!({"/charges": "9f2-c41"}));
        check("POST /paint/blue", "paint/{id}", json!({"/paint": "blue"}));
    }
}
