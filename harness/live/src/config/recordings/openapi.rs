//! OpenAPI 3 and Swagger 2.

use std::sync::Arc;

use serde_json::Value;

use super::{Content, Recording, host_and_path};
use crate::config::tools::Route;

const METHODS: [&str; 5] = ["get", "post", "put", "patch", "delete"];

/// `None` if it is of another format.
pub fn read(document: &Arc<Value>) -> Option<Vec<Recording>> {
    document.get("openapi").or(document.get("swagger"))?;
    let (host, base) = server(document);
    let mut all = Vec::new();
    for (path, item) in document["paths"].as_object()? {
        for method in METHODS {
            let (host, path) = (host.clone(), format!("{}{path}", base.trim_end_matches('/')));
            let route = Route { method: method.to_uppercase(), host, path };
            all.extend(success(document, route, &followed(document, item)[method]));
        }
    }
    Some(all)
}

/// The host and the base path of the first.
fn server(document: &Value) -> (Option<String>, String) {
    let server = &document["servers"][0];
    let Some(mut url) = server["url"].as_str().map(String::from) else {
        let text = |key: &str| document[key].as_str().map(String::from);
        return (text("host"), text("basePath").unwrap_or_default());
    };
    for (name, variable) in server["variables"].as_object().into_iter().flatten() {
        url = url.replace(&format!("{{{name}}}"), variable["default"].as_str().unwrap_or_default());
    }
    host_and_path(&url).unwrap_or_default()
}

/// What a reference within the document leads to, or else the value itself.
fn followed<'a>(document: &'a Value, value: &'a Value) -> &'a Value {
    let pointer = value["$ref"].as_str().and_then(|it| it.strip_prefix('#'));
    pointer.and_then(|pointer| document.pointer(pointer)).unwrap_or(value)
}

fn success(document: &Arc<Value>, route: Route, operation: &Value) -> Option<Recording> {
    let responses = operation["responses"].as_object()?;
    let (code, response) = responses.iter().find(|(code, _)| code.starts_with('2'))?;
    let response = followed(document, response);
    let forms = response["content"].as_object().into_iter().flatten();
    let form = forms.min_by_key(|(kind, _)| !kind.contains("json")).map_or(response, |(_, it)| it);
    let named = form["examples"].as_object().and_then(|all| all.values().next());
    let named = named.map(|it| followed(document, it)).map(|it| it.get("value").unwrap_or(it));
    let content = match (form.get("example").or(named), form.get("schema")) {
        (Some(Value::String(text)), _) => Content::Bytes(text.as_str().into()),
        (Some(example), _) => Content::Bytes(example.to_string().into()),
        (None, Some(schema)) => {
            Content::Schema { schema: schema.clone(), document: document.clone() }
        }
        (None, None) => Content::Bytes(Vec::new()),
    };
    let headers = vec![("content-type".into(), "application/json".into())];
    Some(Recording { route, status: code.parse().unwrap_or(200), headers, content })
}
