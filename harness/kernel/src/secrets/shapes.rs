//! Finds the secrets that can be told by their shape alone.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

/// Each with a text that it must hold, which saves most searches. Where a shape has a group, only that
/// is hidden.
const SHAPES: [(&str, &str); 30] = [
    // OpenAI, Anthropic and their like, and Stripe.
    ("sk-", r"\bsk-[\w-]{20,}"),
    ("k_", r"\b[sr]k_(?:live|test)_\w{10,}"),
    ("whsec_", r"\bwhsec_[\w+/=]{16,}"),
    // GitHub and GitLab.
    ("gh", r"\bgh[opsur]_\w{20,}"),
    ("github_pat_", r"\bgithub_pat_\w{20,}"),
    ("glpat-", r"\bglpat-[\w.-]{20,}"),
    // Slack, Discord and Telegram.
    ("xox", r"\bxox[a-z]-[\w-]{10,}"),
    ("xapp-", r"\bxapp-\d-[\w-]{10,}"),
    ("hooks.slack.com", r"hooks\.slack\.com/[a-z]+/([\w/]{16,})"),
    ("/api/webhooks/", r"/api/webhooks/\d+/([\w-]{20,})"),
    (":AA", r"\d{8,12}:AA[\w-]{30,}"),
    // AWS and Google.
    ("IA", r"\bA[KS]IA[A-Z0-9]{16}\b"),
    ("AIza", r"\bAIza[\w-]{30,}"),
    ("ya29.", r"\bya29\.[\w.-]{20,}"),
    ("GOCSPX-", r"\bGOCSPX-[\w-]{20,}"),
    // Hugging Face, Groq, Replicate, npm, Shopify, LangSmith, PyPI, xAI, Perplexity, Tavily and SendGrid.
    ("_", r"\b(?:hf|gsk|r8|npm|shpat|lsv2_[a-z]{2})_[A-Za-z0-9]{30,}\w*"),
    ("pypi-", r"\bpypi-AgE[\w-]{30,}"),
    ("xai-", r"\bxai-[A-Za-z0-9]{30,}"),
    ("pplx-", r"\bpplx-[A-Za-z0-9]{30,}"),
    ("tvly-", r"\btvly-[\w-]{20,}"),
    ("SG.", r"\bSG\.[\w-]{16,}\.[\w-]{16,}"),
    // A JSON Web Token.
    ("eyJ", r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),
    ("Bearer ", r"\bBearer ([\w.~+/-]*\d[\w.~+/-]{6,}=*)"),
    ("://", r"://[^\s/:@]*:([^\s/@{$][^\s/]*)@"),
    // A key in the place of a user, as Sentry and git have it.
    ("://", r"://([\w-]{12,})@"),
    ("key=", r"[?&]key=([\w%-]{12,})"),
    ("ig", r"[?&](?:sig|[\w-]*[sS]ignature)=([\w%+/=-]{12,})"),
    ("</", r"(?i)<[\w:]*(?:password|secret|api_?key)>([^<\[]{5,})</"),
    // A private key, of which either end may have been cut off.
    ("PRIVATE KEY", r"-----BEGIN [A-Z ]*PRIVATE KEY-----([\w\s+/=\\:,]+)"),
    ("PRIVATE KEY", r"((?:[A-Za-z0-9+/=]{40,}\s+)+[A-Za-z0-9+/=]*)\s*-----END [A-Z ]*PRIVATE KEY"),
];

static PATTERNS: LazyLock<[Regex; SHAPES.len()]> =
    LazyLock::new(|| SHAPES.map(|(_, shape)| Regex::new(shape).expect("each shape is valid")));

pub(super) fn places(text: &str) -> Vec<Range<usize>> {
    let likely = SHAPES.iter().enumerate().filter(|(_, (needed, _))| text.contains(needed));
    let found = likely.flat_map(|(at, _)| PATTERNS[at].captures_iter(text));
    found.filter_map(|groups| Some(groups.get(1).or(groups.get(0))?.range())).collect()
}
