//! The mounts of the real system.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::ops::Bound::{Excluded, Unbounded};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

/// Through these a write would reach the kernel, or a look would mount something.
const NOT_OF_FILES: [&str; 10] = [
    "autofs",
    "binfmt_misc",
    "bpf",
    "cgroup",
    "cgroup2",
    "debugfs",
    "nsfs",
    "proc",
    "sysfs",
    "tracefs",
];

/// The type of the topmost one at each place.
pub struct Mounts(BTreeMap<PathBuf, String>);

impl Mounts {
    pub fn read() -> io::Result<Self> {
        Ok(Self::parse(&std::fs::read("/proc/self/mounts")?))
    }

    fn parse(table: &[u8]) -> Self {
        let mount = |line: &[u8]| {
            let mut fields = line.split(|byte| *byte == b' ').skip(1);
            Some((unescaped(fields.next()?), String::from_utf8_lossy(fields.next()?).into()))
        };
        Self(table.split(|byte| *byte == b'\n').filter_map(mount).collect())
    }

    /// The places of those strictly below `folder`.
    pub fn below<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a PathBuf> {
        let later = self.0.range::<Path, _>((Excluded(folder), Unbounded)).map(|(place, _)| place);
        later.take_while(move |place| place.starts_with(folder))
    }

    pub fn holds_no_files(&self, place: &Path) -> bool {
        self.0.get(place).is_some_and(|kind| NOT_OF_FILES.contains(&kind.as_str()))
    }
}

/// Each backslash is followed by a byte in three octal digits.
fn unescaped(field: &[u8]) -> PathBuf {
    let mut parts = field.split(|byte| *byte == b'\\');
    let mut bytes = parts.next().unwrap_or_default().to_vec();
    for (digits, rest) in parts.filter_map(|part| part.split_at_checked(3)) {
        bytes.push(digits.iter().fold(0, |byte, digit| byte << 3 | digit & 7));
        bytes.extend(rest);
    }
    OsString::from_vec(bytes).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mounts_below_a_folder_are_found_whatever_their_names() {
        let table = b"a / ext4 rw\nb /my\\040disk tmpfs rw\nc /my\\040disk/a\\134b proc rw\nd /my-disk x rw\n";
        let mounts = Mounts::parse(table);
        assert_eq!(Vec::from_iter(mounts.below(Path::new("/my disk"))), ["/my disk/a\\b"]);
        assert_eq!(mounts.below(Path::new("/my")).count(), 0);
        assert!(mounts.holds_no_files(Path::new("/my disk/a\\b")));
    }
}
