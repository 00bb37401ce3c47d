//! Names the tool that a request runs, and takes the arguments out of its path.

use failshut_kernel::attribution::Arguments;
use failshut_kernel::http::Request;
use failshut_kernel::ids::Name;
use percent_encoding::percent_decode_str;

use crate::config::{Recording, Route, Segment, Tool};
use crate::transport::Target;

/// The tool that a request is for.
pub struct Found {
    pub tool: Name,
    pub route: Route,
    /// Those in its path.
    pub arguments: Arguments,
}

fn segments_of(path: &str) -> Vec<String> {
    let decode = |segment| percent_decode_str(segment).decode_utf8_lossy().into_owned();
    path.split('/').filter(|it| !it.is_empty()).map(decode).collect()
}

fn is_method(route: &Route, method: &str) -> bool {
    route.method == if method == "HEAD" { "GET" } else { method }
}

/// The route that leaves least of the path to its arguments is the closest.
fn captured(arguments: &Arguments) -> usize {
    arguments.values().map(|it| it.to_string().len()).sum()
}

pub fn declared<'a>(
    method: &str,
    target: Option<&Target>,
    path: &str,
    all: &'a [Tool],
) -> Option<(&'a Tool, Found)> {
    let segments = segments_of(path);
    let likely =
        all.iter().filter(|tool| is_method(&tool.route, method) && tool.route.is_at(target));
    let matching = likely.filter_map(|tool| Some((tool, captures(&tool.route, &segments)?)));
    let (tool, arguments) =
        matching.min_by_key(|(tool, it)| (captured(it), tool.route.host.is_none()))?;
    Some((tool, Found { tool: tool.name().into(), route: tool.route.clone(), arguments }))
}

/// A recording has the ids of its day, and may be of a test server. So the closest is taken.
pub fn recorded<'a>(
    request: &Request,
    target: Option<&Target>,
    all: &'a [Recording],
) -> Option<&'a Recording> {
    let segments = segments_of(&request.path);
    let distance = |Recording { route, .. }: &Recording| {
        let fitted = captures(route, &segments).map(|it| (0, captured(&it)));
        let (others, captured) = fitted.or_else(|| Some((other_ids(route, &segments)?, 0)))?;
        // A path with no word of its own would fit every host.
        let is_elsewhere = !route.is_at(target);
        (!is_elsewhere || !segments.is_empty()).then_some((is_elsewhere, others, captured))
    };
    let likely = all.iter().filter(|it| is_method(&it.route, &request.method));
    likely
        .filter_map(|it| Some((distance(it)?, it)))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, it)| it)
}

/// In how many ids the paths differ. `None` if they differ otherwise.
fn other_ids(route: &Route, segments: &[String]) -> Option<usize> {
    let own = segments_of(&route.path);
    let differing: Vec<_> = own.iter().zip(segments).filter(|(own, other)| own != other).collect();
    let are_ids = differing.iter().all(|(own, other)| is_id(own) || is_id(other));
    (own.len() == segments.len() && are_ids).then_some(differing.len())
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

/// The tool is named by its host and path, with each id left out. An id is an argument, named by what it
/// follows. `given_as` names the argument as which the model gave a text, if it did.
pub fn undeclared(
    method: &str,
    target: Option<&Target>,
    path: &str,
    given_as: impl Fn(&str) -> Option<String>,
) -> Found {
    let (host, mut segments) = (target.map(Target::name), segments_of(path));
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
    segments.splice(..0, host.clone());
    let route = Route { method: method.into(), host, path: format!("/{}", pattern.join("/")) };
    let path = if segments.is_empty() { "tool".into() } else { segments.join("/") };
    let tool = if method == "POST" { path.into() } else { format!("{method} {path}").into() };
    Found { tool, arguments, route }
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
