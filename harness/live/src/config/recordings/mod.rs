//! The replies of real APIs, from a user's recordings and specifications.

mod cassette;
mod har;
mod openapi;

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use failshut_kernel::input::{InputError, as_utf8};
use hyper::Uri;
use serde_json::Value;
use walkdir::WalkDir;

use super::tools::Route;

const FILE_BYTES_MAX: u64 = 64 << 20;
const ENDINGS: [&str; 4] = ["har", "json", "yaml", "yml"];
/// What these say of the recorded connection is not true of ours. A cookie may be a secret.
const DROPPED_HEADERS: [&str; 6] = [
    "connection",
    "content-encoding",
    "content-length",
    "keep-alive",
    "set-cookie",
    "transfer-encoding",
];

/// A successful reply to one route.
pub struct Recording {
    pub route: Route,
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub content: Content,
}

pub enum Content {
    Bytes(Vec<u8>),
    /// It is to be made up. Its references lead into `document`.
    Schema {
        schema: Value,
        document: Arc<Value>,
    },
}

impl Recording {
    /// Those of a file, or of all such files in a folder.
    pub fn read_all(path: &Path) -> Result<Vec<Self>, InputError> {
        let mut all = Vec::new();
        for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
            let entry =
                entry.map_err(|error| InputError::new(format!("cannot read replies: {error}")))?;
            let ending = entry.path().extension().unwrap_or_default();
            let is_meant =
                entry.depth() == 0 || ENDINGS.iter().any(|it| ending.eq_ignore_ascii_case(it));
            if is_meant && entry.file_type().is_file() {
                all.extend(Self::read(entry.path())?);
            }
        }
        if all.is_empty() {
            return Err(InputError::new(format!("{} has no successful reply", path.display())));
        }
        Ok(all)
    }

    fn read(path: &Path) -> Result<Vec<Self>, InputError> {
        let (name, mut bytes) = (path.display().to_string(), Vec::new());
        std::fs::File::open(path)
            .and_then(|file| as_utf8(file).take(FILE_BYTES_MAX + 1).read_to_end(&mut bytes))
            .map_err(|error| InputError::new(format!("cannot read {name}: {error}")))?;
        if bytes.len() as u64 > FILE_BYTES_MAX {
            return Err(InputError::new(format!("{name} is over the limit of 64 MiB")));
        }
        Self::parse(&name, &bytes)
    }

    pub fn parse(name: &str, bytes: &[u8]) -> Result<Vec<Self>, InputError> {
        let document = json_or_yaml(&String::from_utf8_lossy(bytes))
            .map_err(|why| InputError::new(format!("{name} is neither JSON nor YAML: {why}")))?;
        let all = har::read(&document).or_else(|| cassette::read(&document));
        let all = all.or_else(|| openapi::read(&document.into()));
        let mut all = all.ok_or_else(|| {
            InputError::new(format!("{name} is no HAR file, VCR cassette or OpenAPI description"))
        })?;
        all.retain(|recording| (200..300).contains(&recording.status));
        Ok(all)
    }

    /// For a request that was really sent. `None` if a part of it is missing.
    fn of_exchange(
        (method, url): (&Value, &Value),
        status: &Value,
        mut headers: Vec<(String, String)>,
        body: Vec<u8>,
    ) -> Option<Self> {
        headers.iter_mut().for_each(|(name, _)| name.make_ascii_lowercase());
        headers
            .retain(|(name, value)| !DROPPED_HEADERS.contains(&&**name) && is_header(name, value));
        let (host, path) = host_and_path(url.as_str()?)?;
        let route = Route { method: method.as_str()?.to_ascii_uppercase(), host, path };
        let status = status.as_u64()?.try_into().ok()?;
        Some(Self { route, status, headers, content: Content::Bytes(body) })
    }
}

fn is_header(name: &str, value: &str) -> bool {
    hyper::header::HeaderName::try_from(name).is_ok()
        && hyper::header::HeaderValue::try_from(value).is_ok()
}

fn host_and_path(url: &str) -> Option<(Option<String>, String)> {
    let url: Uri = url.split(['?', '#']).next()?.parse().ok()?;
    Some((url.host().map(str::to_ascii_lowercase), url.path().into()))
}

fn json_or_yaml(text: &str) -> Result<Value, String> {
    // The description of a large API passes the parser's own limits.
    let budget = serde_saphyr::budget! { max_events: 20_000_000, max_nodes: 10_000_000 };
    let options = serde_saphyr::options! {
        budget: budget, ignore_binary_tag_for_string: true, strict_booleans: true, with_snippet: false,
    };
    match serde_json::from_str(text) {
        Ok(json) => Ok(json),
        Err(_) => serde_saphyr::from_str_with_options(text, options).map_err(|it| it.to_string()),
    }
}

fn from_base64(text: &str) -> Option<Vec<u8>> {
    data_encoding::BASE64.decode(text.split_whitespace().collect::<String>().as_bytes()).ok()
}
