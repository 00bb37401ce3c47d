//! What the fuzz targets assert of the command's readers. The tests replay their corpus through it.

use std::path::Path;

use failshut_core::InputError;
use failshut_kernel::input::Source;
pub use failshut_live::fuzzing::{connection, replies, requests};

use crate::audit::{self, Lines};
use crate::mutants::Table;
use crate::settings::Settings;

const NAME: &str = "input";
/// It parts the receipts from the events, and is in no JSON.
const SEPARATOR: u8 = 0x1e;

/// Line ends change no verdict. Says whether there is one.
pub fn audit(bytes: &[u8]) -> bool {
    let verdict = |bytes: &[u8]| {
        let mut logs =
            bytes.splitn(2, |byte| *byte == SEPARATOR).map(|log| Lines::new(NAME.into(), log));
        let audit =
            audit::audit(logs.next()?, logs.next(), None, None).inspect_err(names_its_file).ok()?;
        Some((audit.verdict(), audit.chained, audit.found.findings_in_all))
    };
    let as_it_is = verdict(bytes);
    if let Ok(text) = str::from_utf8(bytes) {
        assert_eq!(verdict(text.replace('\n', "\r\n").as_bytes()), as_it_is);
    }
    as_it_is.is_some()
}

/// Says whether they were taken.
pub fn settings(text: &str, folder: &Path) -> bool {
    // A mistake in a file that the settings name is told as that file's.
    let is_told = |error: &InputError| assert!(error.to_string().starts_with("error: "));
    Settings::parse(&Source::new(NAME, text), folder).inspect_err(is_told).is_ok()
}

/// Each edit of a table that is taken is to a file below its root. Says whether it was taken.
pub fn table(text: &str, folder: &Path) -> bool {
    let Ok(table) = Table::parse(&Source::new(NAME, text), folder).inspect_err(names_its_file)
    else {
        return false;
    };
    let root = table.root.canonicalize().expect("its files were read");
    for mutant in &table.mutants {
        let files = mutant.edited(&table.root).expect("its anchors were checked");
        let is_below =
            |file: &&Path| root.join(file).canonicalize().is_ok_and(|it| it.starts_with(&root));
        assert!(!files.is_empty() && files.keys().all(is_below));
    }
    true
}

fn names_its_file(error: &InputError) {
    assert!(error.to_string().contains(NAME), "an error does not name its file: {error}");
}
