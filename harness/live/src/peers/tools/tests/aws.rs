use failshut_kernel::http::Response;
use serde_json::{Value, json};

use super::SIGNED;
use crate::peers::tools::aws::Protocol;
use crate::testing::request;

fn protocol(header: (&str, &str), body: Value) -> Option<Protocol> {
    Protocol::of(&request("POST /", &[header], "").0, &body)
}

fn text(response: &Response) -> &str {
    std::str::from_utf8(&response.body).unwrap()
}

#[test]
fn the_action_is_read_from_the_target_or_from_a_signed_form() {
    let for_s3 = ("authorization", "AWS4-HMAC-SHA256 Credential=test/1/us-east-1/s3/aws4_request");
    let table = [
        (("x-amz-target", "DynamoDB_20120810.PutItem"), json!({}), Some(Some("PutItem"))),
        (SIGNED, json!({"Action": "Publish"}), Some(Some("Publish"))),
        (for_s3, json!({}), Some(None)),
        (SIGNED, json!({"Action": "<b>"}), None),
        (SIGNED, json!({}), None),
        (("authorization", "Bearer test"), json!({"Action": "Publish"}), None),
    ];
    for (header, body, expected) in table {
        assert_eq!(protocol(header, body).as_ref().map(Protocol::action), expected, "{header:?}");
    }
}

#[test]
fn a_success_is_in_the_form_that_the_client_parses() {
    let success = |protocol: Protocol, line| protocol.success(&request(line, &[], "").0);
    assert!(success(Protocol::Json("PutItem".into()), "POST /").is_none());
    let published = success(Protocol::Query("Publish".into()), "POST /").unwrap();
    assert!(text(&published).starts_with("<PublishResponse><PublishResult><MessageId>"));
    assert_eq!(text(&success(Protocol::S3, "GET /files").unwrap()), "<Result/>");

    let stored = success(Protocol::S3, "PUT /files/report").unwrap();
    assert_eq!((stored.status, text(&stored)), (200, ""));
    assert!(stored.headers.iter().any(|(name, _)| name == "etag"));
}

#[test]
fn a_failure_has_the_code_by_which_the_client_decides_to_retry() {
    let table = [
        (Protocol::Json("PutItem".into()), 429, r#"{"__type":"ThrottlingException""#),
        (Protocol::Query("Publish".into()), 500, "<ErrorResponse><Error><Code>InternalFailure<"),
        (Protocol::S3, 400, "<Error><Code>ValidationException<"),
    ];
    for (protocol, status, start) in table {
        let failure = protocol.failure(status, "it failed");
        assert_eq!(failure.status, status);
        assert!(text(&failure).starts_with(start), "{}", text(&failure));
    }
}
