//! The protocols of AWS, in which the path does not name the action, and a reply may be XML.

use failshut_kernel::http::{Request, Response, typed};
use serde_json::Value;

use super::MADE_UP_ID;

#[derive(Clone)]
pub enum Protocol {
    /// The action is in `X-Amz-Target`.
    Json(String),
    /// It is in the form's `Action`.
    Query(String),
    S3,
}

impl Protocol {
    pub fn of(request: &Request, body: &Value) -> Option<Self> {
        let signature = request.header("authorization").filter(|it| it.starts_with("AWS4-"));
        let is_word = |text: &&str| text.chars().all(|c| c.is_ascii_alphanumeric());
        let target = request.header("x-amz-target").and_then(|it| it.rsplit('.').next());
        match (target, body["Action"].as_str().filter(is_word).filter(|_| signature.is_some())) {
            (Some(action), _) => Some(Self::Json(action.into())),
            (_, Some(action)) => Some(Self::Query(action.into())),
            _ => signature?.contains("/s3/aws4_request").then_some(Self::S3),
        }
    }

    pub fn action(&self) -> Option<&str> {
        match self {
            Self::Json(action) | Self::Query(action) => Some(action),
            Self::S3 => None,
        }
    }

    /// `None` if JSON will do.
    pub fn success(&self, request: &Request) -> Option<Response> {
        let body = match self {
            Self::Json(_) => return None,
            Self::Query(action) => format!(
                "<{action}Response><{action}Result><MessageId>{MADE_UP_ID}</MessageId></{action}Result></{action}Response>"
            ),
            Self::S3 if ["GET", "POST"].contains(&&*request.method) => "<Result/>".into(),
            Self::S3 => String::new(),
        };
        let mut response = typed(200, "text/xml", body);
        response.headers.push(("etag".into(), format!("\"{MADE_UP_ID}\"")));
        Some(response)
    }

    pub fn failure(&self, status: u16, message: &str) -> Response {
        let code = match status {
            429 => "ThrottlingException",
            500.. => "InternalFailure",
            _ => "ValidationException",
        };
        let error = format!("<Error><Code>{code}</Code><Message>{message}</Message></Error>");
        match self {
            Self::Json(_) => {
                Response::json(status, format!(r#"{{"__type":"{code}","message":"{message}"}}"#))
            }
            Self::Query(_) => {
                typed(status, "text/xml", format!("<ErrorResponse>{error}</ErrorResponse>"))
            }
            Self::S3 => typed(status, "text/xml", error),
        }
    }
}
