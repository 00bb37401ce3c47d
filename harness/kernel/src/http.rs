//! HTTP messages as the world reads and writes them, the same in simulation and on real sockets.

/// The most that one request may hold, head and body together.
pub const REQUEST_BYTES_MAX: usize = 4 << 20;
const HEADERS_MAX: usize = 100;

/// A request that reached the gate.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Request {
    /// The method, such as `POST`.
    pub method: String,
    /// The path, without the query.
    pub path: String,
    /// The headers, with names in lower case.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: Vec<u8>,
    query: String,
}

/// An answer from the gate, or from whatever stands in its place.
#[derive(Clone, Debug, Hash, PartialEq, Eq)]
#[non_exhaustive]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// The headers, with names in lower case.
    pub headers: Vec<(String, String)>,
    /// The body, as far as it arrived.
    pub body: Vec<u8>,
}

impl Request {
    /// The value of the first header called `name`, which must be in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
    }
}

impl Response {
    /// A response whose content type is JSON.
    pub fn json(status: u16, body: impl Into<Vec<u8>>) -> Self {
        typed(status, "application/json", body)
    }
}

pub fn request(
    method: &str,
    target: &str,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
) -> Request {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    Request { method: method.into(), path: path.into(), query: query.into(), headers, body }
}

/// What follows the `?` of the request's target.
pub fn query(request: &Request) -> &str {
    &request.query
}

/// The path and the query.
pub fn target(request: &Request) -> std::borrow::Cow<'_, str> {
    match request.query.as_str() {
        "" => request.path.as_str().into(),
        query => format!("{}?{query}", request.path).into(),
    }
}

pub fn typed(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Response {
    let headers = vec![("content-type".into(), content_type.into())];
    Response { status, headers, body: body.into() }
}

/// The bytes of `response`, promising `missing` more body bytes than it has.
pub fn encode(response: &Response, missing: usize) -> Vec<u8> {
    let Response { status, headers, body } = response;
    let known = http::StatusCode::from_u16(*status).ok();
    let reason = known.and_then(|status| status.canonical_reason()).unwrap_or("Unknown");
    let mut bytes = Vec::with_capacity(body.len() + 160);
    let mut add = |parts: &[&str]| parts.iter().for_each(|part| bytes.extend(part.as_bytes()));
    add(&["HTTP/1.1 ", &status.to_string(), " ", reason, "\r\n"]);
    headers.iter().for_each(|(name, value)| add(&[name, ": ", value, "\r\n"]));
    let length = (body.len() + missing).to_string();
    add(&["content-length: ", &length, "\r\nconnection: close\r\n\r\n"]);
    bytes.extend_from_slice(body);
    bytes
}

/// Parses a request from one of failshut's own clients, or gives `None` while more is needed.
pub fn parse_request(bytes: &[u8]) -> Result<Option<Request>, String> {
    if bytes.len() > REQUEST_BYTES_MAX {
        return Err(format!("the request is over the limit of {} MiB", REQUEST_BYTES_MAX >> 20));
    }
    let mut headers = [httparse::EMPTY_HEADER; HEADERS_MAX];
    let mut head = httparse::Request::new(&mut headers);
    let parsed = head.parse(bytes).map_err(|error| format!("the request is not HTTP: {error}"))?;
    let httparse::Status::Complete(head_bytes) = parsed else { return Ok(None) };
    let (method, target) = (head.method.unwrap_or_default(), head.path.unwrap_or_default());
    let mut request = request(method, target, owned(head.headers), Vec::new());
    let length = request.header("content-length").and_then(|it| it.parse().ok()).unwrap_or(0);
    let Some(body) = bytes[head_bytes..].get(..length) else { return Ok(None) };
    request.body = body.into();
    Ok(Some(request))
}

/// Parses all that a closed connection carried.
pub fn parse_response(bytes: &[u8]) -> Option<Response> {
    let mut headers = [httparse::EMPTY_HEADER; HEADERS_MAX];
    let mut head = httparse::Response::new(&mut headers);
    let httparse::Status::Complete(head_bytes) = head.parse(bytes).ok()? else { return None };
    let body = bytes[head_bytes..].to_vec();
    Some(Response { status: head.code?, headers: owned(head.headers), body })
}

fn owned(headers: &[httparse::Header<'_>]) -> Vec<(String, String)> {
    let pair = |header: &httparse::Header<'_>| {
        (header.name.to_ascii_lowercase(), String::from_utf8_lossy(header.value).into_owned())
    };
    headers.iter().map(pair).collect()
}
