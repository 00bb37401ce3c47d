//! `failshut audit`: checks a receipt log.

use failshut_core::{InputError, Verdict};
use failshut_kernel::report::out;
use failshut_kernel::text::{count, excerpt};
use serde_json::json;

use crate::args;
use crate::audit::{File, Finding, Lines, Link, audit};
use crate::output::print;

const FINDINGS_SHOWN: usize = 50;

pub fn run(args: &args::Audit) -> Result<Verdict, InputError> {
    if args.events.as_ref() == Some(&args.receipts) {
        return Err(InputError::new(
            "the receipts and the events cannot both come from the same place",
        ));
    }
    let receipts = Lines::open(&args.receipts)?;
    let events = args.events.as_deref().map(Lines::open).transpose()?;
    out::prepare(&args.out.folder, &[out::REPORT])?;
    let _claim = out::claim(&args.out.folder)?;
    let audit = audit(receipts, events, args.head.as_deref(), args.after.clone())?;
    let verdict = audit.verdict();
    let mut text = String::new();
    for Finding { invariant, place, message } in audit.found.findings.iter().take(FINDINGS_SHOWN) {
        let file = if place.file == File::Events { "events " } else { "" };
        let seq = place.seq.map(|seq| format!(", seq {seq}")).unwrap_or_default();
        text += &format!(
            "FAIL {invariant}   {file}line {}{seq}: {}\n",
            place.line,
            excerpt(message, 400)
        );
    }
    text.extend(audit.head.iter().map(|Link { seq, hash }| format!("Head: {hash} (seq {seq})\n")));
    if audit.unchained > 0 {
        text += &format!(
            "Note: {} from before the chain cannot be verified.\n",
            count(audit.unchained, "row")
        );
    }
    if args.head.is_none() {
        text += "Note: without --head, truncation and a changed last receipt cannot be seen.\n";
    }
    let chained = count(audit.chained, "chained receipt");
    text += &match verdict {
        Verdict::Pass if args.events.is_some() => {
            format!("PASS: {chained}, intact and true to their events\n")
        }
        Verdict::Pass => format!("PASS: {chained}, intact\n"),
        Verdict::Fail => {
            format!("FAIL: {} in {chained}\n", count(audit.found.findings_in_all, "finding"))
        }
        Verdict::Inconclusive if audit.unchained == 0 => "INCONCLUSIVE: the log is empty\n".into(),
        Verdict::Inconclusive => {
            format!("INCONCLUSIVE: {chained}, and rows that predate the chain\n")
        }
    };
    print(&text);
    let mut report = json!(audit);
    (report["format"], report["verdict"]) = (1.into(), json!(verdict));
    out::write(&args.out.folder.join(out::REPORT), format!("{report:#}\n").as_bytes())?;
    Ok(verdict)
}
