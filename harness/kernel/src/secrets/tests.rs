use super::*;

#[test]
fn a_secret_is_hidden_however_it_was_encoded() {
    let long = "0123456789abcdef".repeat(20);
    hide_from_now(
        ["p@ss \"w/é😀\\%", "first-line\nsecond-line", "short", &long, "services/T0123ABCD/"]
            .into_iter(),
    );
    for spelled in [
        "p@ss \"w/é😀\\%",
        r#"p@ss \"w/é😀\\%"#,
        r#"p@ss \"w\/\u00e9\ud83d\ude00\\%"#,
        r#"p@ss \\\"w/\\u00E9\\ud83d\\ude00\\\\%"#,
        "p%40ss%20%22w/%C3%A9%F0%9F%98%80%5C%25",
        "p%40ss+%22w%2f%c3%a9%f0%9f%98%80%5c%25",
        "p%2540ss%2520%2522w%252F%25C3%25A9%25F0%259F%2598%2580%255C%2525",
        r#"p@ss "w/\xc3\xa9\xf0\x9f\x98\x80\\%"#,
        "second-line",
    ] {
        assert_eq!(hidden(&format!("<{spelled}>")), "<[secret]>", "{spelled}");
    }
    assert_eq!(hidden(&long), "[secret][secret]");
    assert_eq!(hidden("services T0123ABCD"), "services [secret]");
    assert_eq!(hidden("short p@ss"), "short p@ss");
    hide_from_now(["Credential=AKIA7EXAMPLE/eu-west-1/sns"].into_iter());
    assert_eq!(hidden("sns.eu-west-1.amazonaws.com"), "sns.eu-west-1.amazonaws.com");
}

#[test]
fn a_known_secret_is_hidden_in_base64_whatever_comes_before_it() {
    let secret = "opensesame?>~77";
    hide_from_now([secret, "tiger7!"].into_iter());
    for code in [data_encoding::BASE64, data_encoding::BASE64URL, data_encoding::HEXLOWER] {
        for plain in ["", "u:", "me:", "bob:"].map(|user| format!("{user}{secret}")) {
            assert_eq!(
                hidden(&format!("b'{}'", code.encode(plain.as_bytes()))),
                "b'[secret]'",
                "{plain}"
            );
        }
    }
    assert_eq!(
        hidden("tiger7! is dGlnZXI3IQ== and not bGlvbg=="),
        "[secret] is [secret] and not bGlvbg=="
    );
}

#[test]
fn a_value_is_hidden_by_the_name_before_it() {
    for (text, shown) in [
        (
            r#"{"to":"bob","client_secret":"a\"b-cd","n":1}"#,
            r#"{"to":"bob","client_secret":"[secret]","n":1}"#,
        ),
        (r#"{\"apiKey\": \"qwerty\"}"#, r#"{\"apiKey\": \"[secret]\"}"#),
        ("{'password': b'qwerty'}", "{'password': b'[secret]'}"),
        ("GET /a?access_token=qwerty&page=2", "GET /a?access_token=[secret]&page=2"),
        ("Authorization: Basic cXdlcnR5OjE=", "Authorization: Basic [secret]"),
        ("A=1\nSTRIPE_KEY=qwerty\nB=2", "A=1\nSTRIPE_KEY=[secret]\nB=2"),
        (r#"{"credentials":["qwerty"]}"#, r#"{"credentials":["[secret]"]}"#),
        ("<Password>qwerty</Password>", "<Password>[secret]</Password>"),
        ("/a?key=qwertyuiop123&sig=asdfghjkl%3D1", "/a?key=[secret]&sig=[secret]"),
        ("https://qwertyuiop123@host/x", "https://[secret]@host/x"),
        ("host=db password=qwerty12", "host=db password=[secret]"),
        (r#"api_key = "cut off"#, r#"api_key = "[secret]"#),
    ] {
        assert_eq!(hidden(text), shown);
        assert_eq!(hidden(shown), shown);
    }
    assert!(named_values(r#"{"password":"a\"b-cd"}"#).contains(&"a\"b-cd".into()));
    assert!(named_values("password=a%40b+cd").contains(&"a@b cd".into()));
}

#[test]
fn a_value_is_hidden_by_its_shape() {
    let random = "Zq7".repeat(13);
    let prefixes = [
        "sk-ant-",
        "sk_live_",
        "ghp_",
        "github_pat_",
        "xoxb-",
        "AIza",
        "hf_",
        "eyJhbGciOiJI.eyJzdWIiOiIx.",
    ];
    for prefix in prefixes {
        assert_eq!(hidden(&format!("<{prefix}{random}>")), "<[secret]>", "{prefix}");
    }
    for (text, shown) in [
        ("pg://me:p@ss@db/x".into(), "pg://me:[secret]@db/x"),
        (
            format!("https://hooks.slack.com/services/T1/B2/{random}"),
            "https://hooks.slack.com/services/[secret]",
        ),
        (
            format!("-----BEGIN RSA PRIVATE KEY-----\n{random}\n{random}"),
            "-----BEGIN RSA PRIVATE KEY-----[secret]",
        ),
        (
            format!("{random}{random}\nZq==\n-----END PRIVATE KEY-----"),
            "[secret]\n-----END PRIVATE KEY-----",
        ),
    ] {
        assert_eq!(hidden(&text), shown);
    }
}

#[test]
fn plain_values_stay_readable() {
    for text in [
        r#"{"key":"order-7","idempotency_key":"4f2a9c1e77","next_token":"page-0002","max_tokens":100000}"#,
        r#"{"token":"USDC","author":"Mary Ann","passenger":"Ann Lee","bypass":"always"}"#,
        r#"    client = OpenAI(api_key=os.environ["KEY"], token=settings.token)"#,
        "SyntaxError: Unexpected token: punctuation",
        "PASS: python3.11 agent.py",
        "PWD=/home/me/project",
        r#"--env 'API_KEY='"$API_KEY" --env TOKEN={gate}"#,
        "task-allowed-then-refused-then-allowed at http://127.0.0.1:80/a@b",
    ] {
        assert_eq!(hidden(text), text);
    }
}

#[test]
fn a_variable_is_secret_by_its_words() {
    let secret = "apiKey GH_TOKEN_2 PGPASSWORD SECRET_HOOK_URL KEYCLOAK_SECRET GITHUB_PAT DB_PASS MYSQL_PWD \
        AUTHORIZATION GOOGLE_CREDENTIALS SENTRY_DSN SLACK_WEBHOOK_URL BASIC_AUTH SQL_CONNECTION_STRING";
    secret.split(' ').for_each(|name| assert!(is_secret_variable(name), "{name}"));
    let plain = "KEYCLOAK_URL KEYCLOAK_REALM TOKEN_URL TOKENIZER SSH_KEY_PATH PATH PWD OLDPWD SSH_AUTH_SOCK \
        GIT_AUTHOR_NAME MAX_TOKENS JIRA_PROJECT_KEY COMPAT";
    plain.split(' ').for_each(|name| assert!(!is_secret_variable(name), "{name}"));
}
