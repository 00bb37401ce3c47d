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

/// Parses the request in `bytes`, or gives `None` while more is needed.
pub fn parse_request(bytes: &[u8]) -> Result<Option<Request>, String> {
    let too_large = || format!("the request is over the limit of {} MiB", REQUEST_BYTES_MAX >> 20);
    if bytes.len() > REQUEST_BYTES_MAX {
        return Err(too_large());
    }
    let mut headers = [httparse::EMPTY_HEADER; HEADERS_MAX];
    let mut head = httparse::Request::new(&mut headers);
    let parsed = head.parse(bytes).map_err(|error| format!("the request is not HTTP: {error}"))?;
    let httparse::Status::Complete(head_bytes) = parsed else { return Ok(None) };
    let target = head.path.unwrap_or_default();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let mut request = Request {
        method: head.method.unwrap_or_default().into(),
        path: path.into(),
        query: query.into(),
        headers: owned(head.headers),
        body: Vec::new(),
    };
    let rest = &bytes[head_bytes..];
    let body = if request.header("transfer-encoding").is_some() {
        dechunk(rest)?
    } else {
        let length = request.header("content-length").unwrap_or("0");
        match length.parse::<usize>() {
            Ok(length) if length > REQUEST_BYTES_MAX => return Err(too_large()),
            Ok(length) => rest.get(..length).map(<[u8]>::to_vec),
            Err(_) => return Err(format!("the request's content-length is {length:?}")),
        }
    };
    Ok(body.map(|body| {
        request.body = body;
        request
    }))
}

/// Whether `bytes` hold the whole head of a request that waits for leave to send its body.
pub fn expects_continue(bytes: &[u8]) -> bool {
    let mut headers = [httparse::EMPTY_HEADER; HEADERS_MAX];
    let mut head = httparse::Request::new(&mut headers);
    let expects = |header: &httparse::Header<'_>| {
        header.name.eq_ignore_ascii_case("expect")
            && header.value.eq_ignore_ascii_case(b"100-continue")
    };
    head.parse(bytes).is_ok_and(|it| it.is_complete()) && head.headers.iter().any(expects)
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

fn dechunk(mut rest: &[u8]) -> Result<Option<Vec<u8>>, String> {
    let mut body = Vec::new();
    loop {
        let size = httparse::parse_chunk_size(rest).map_err(|_| "the request has a bad chunk")?;
        let httparse::Status::Complete((start, size)) = size else { return Ok(None) };
        let size = size.min(REQUEST_BYTES_MAX as u64) as usize;
        let Some(chunk) = rest.get(start..start + size + 2) else { return Ok(None) };
        if size == 0 {
            return Ok(Some(body));
        }
        body.extend_from_slice(&chunk[..size]);
        rest = &rest[start + chunk.len()..];
    }
}
