//! Reads a request, and the values that it carries, however they are encoded.

use std::error::Error;
use std::io::{self, ErrorKind, Read};

use failshut_kernel::attribution::Arguments;
use failshut_kernel::http::{Request, query, request};
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use serde_json::Value;

/// With images, a model's provider takes requests of up to 100 MB.
const BYTES_MAX: usize = 128 << 20;

fn too_large() -> String {
    format!("the request is over the limit of {} MiB", BYTES_MAX >> 20)
}

/// `None` if the client leaves before it is whole.
pub(super) async fn read(arriving: hyper::Request<Incoming>) -> Result<Option<Request>, String> {
    let (head, body) = arriving.into_parts();
    if body.size_hint().lower() > BYTES_MAX as u64 {
        return Err(too_large());
    }
    let body = match Limited::new(body, BYTES_MAX).collect().await {
        Ok(body) => body.to_bytes().into(),
        Err(error) if error.is::<LengthLimitError>() => return Err(too_large()),
        Err(error) if is_bad_chunk(&*error) => return Err("the request has a bad chunk".into()),
        Err(_) => return Ok(None),
    };
    let headers = head.headers.iter();
    let headers =
        headers.map(|(name, it)| (name.to_string(), String::from_utf8_lossy(it.as_bytes()).into()));
    let target = head.uri.path_and_query().map_or("/", |target| target.as_str());
    decompressed(request(head.method.as_str(), target, headers.collect(), body)).map(Some)
}

fn is_bad_chunk(error: &dyn Error) -> bool {
    let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
    cause.is_some_and(|it| [ErrorKind::InvalidInput, ErrorKind::InvalidData].contains(&it.kind()))
}

/// A body in any other encoding is left as it is, and its arguments stay unknown.
fn decompressed(mut request: Request) -> Result<Request, String> {
    let encoding = request.header("content-encoding").unwrap_or_default().to_ascii_lowercase();
    let decoder: Box<dyn Read> = match encoding.trim() {
        "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(&request.body[..])),
        "deflate" => Box::new(ZlibDecoder::new(&request.body[..])),
        _ => return Ok(request),
    };
    let mut body = Vec::new();
    let read = decoder.take(BYTES_MAX as u64 + 1).read_to_end(&mut body);
    read.map_err(|error| format!("its body is not {encoding}: {error}"))?;
    if body.len() > BYTES_MAX {
        let limit = BYTES_MAX >> 20;
        return Err(format!("its body unpacks to over the limit of {limit} MiB"));
    }
    request.body = body;
    Ok(request)
}

/// The body as JSON, a form's fields, or text. It is null if it is none of these.
pub async fn value(request: &Request) -> Value {
    let content_type = request.header("content-type").unwrap_or_default();
    let is_form =
        content_type.to_ascii_lowercase().starts_with("application/x-www-form-urlencoded");
    // JSON comes first, since many clients call any body a form unless they are told otherwise.
    if let Ok(json) = serde_json::from_slice(&request.body) {
        return json;
    }
    if let Some(fields) = multipart(content_type, &request.body).await {
        return fields.into();
    }
    match std::str::from_utf8(&request.body) {
        Ok(text) if text.is_empty() || is_form && text.contains('=') => form(text).into(),
        Ok(text) => text.into(),
        Err(_) => Value::Null,
    }
}

pub fn query_fields(request: &Request) -> Arguments {
    form(query(request))
}

fn form(text: &str) -> Arguments {
    let mut fields = Arguments::new();
    for (key, value) in form_urlencoded::parse(text.as_bytes()) {
        add_field(&mut fields, &key, &value);
    }
    fields.values_mut().for_each(list_numbered);
    fields
}

async fn multipart(content_type: &str, body: &[u8]) -> Option<Arguments> {
    let boundary = multer::parse_boundary(content_type).ok()?;
    let whole = futures_util::stream::iter([io::Result::Ok(body.to_vec())]);
    let (mut parts, mut fields) = (multer::Multipart::new(whole, boundary), Arguments::new());
    while let Some(part) = parts.next_field().await.ok()? {
        let key = part.name().unwrap_or_default().to_string();
        add_field(&mut fields, &key, &part.text().await.ok()?);
    }
    fields.values_mut().for_each(list_numbered);
    Some(fields)
}

/// A key that is repeated, or ends in `[]`, holds a list. `a[b]` is the member `b` of `a`.
fn add_field(fields: &mut Arguments, key: &str, value: &str) {
    const DEPTH_MAX: usize = 16;
    let parts = key.splitn(DEPTH_MAX, '[').map(|part| part.trim_end_matches(']'));
    let mut path: Vec<&str> = parts.collect();
    if path.len() > 1 {
        path.pop_if(|last| last.is_empty());
    }
    add_at(fields, &path, value);
}

fn add_at(fields: &mut Arguments, path: &[&str], value: &str) {
    let [key, rest @ ..] = path else { return };
    match (fields.entry(*key).or_insert(Value::Null), rest) {
        (Value::Object(inner), [_, ..]) => add_at(inner, rest, value),
        (Value::Array(items), _) => items.push(value.into()),
        (member @ Value::Null, []) => *member = value.into(),
        (member @ Value::Null, _) => {
            let mut inner = Arguments::new();
            add_at(&mut inner, rest, value);
            *member = inner.into();
        }
        (member, _) => *member = vec![member.take(), value.into()].into(),
    }
}

/// `items[0][price]` is a member of the first of a list.
fn list_numbered(value: &mut Value) {
    let Value::Object(members) = value else { return };
    members.values_mut().for_each(list_numbered);
    let numbers = (0..members.len()).map(|number| number.to_string());
    if let Some(items) = numbers.map(|number| members.get(&number).cloned()).collect() {
        *value = Value::Array(items);
    }
}
