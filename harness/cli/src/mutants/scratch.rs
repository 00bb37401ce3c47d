//! The copy that mutants are applied to. The working tree is only ever read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use failshut_core::InputError;
use tempfile::TempDir;

use super::Mutant;

/// Lists the files that were copied. A kept folder is written to only if it has this, or is empty.
const MANIFEST: &str = ".failshut-scratch";

pub struct Scratch {
    root: PathBuf,
    _temporary: Option<TempDir>,
}

/// Puts the files back when it is dropped.
pub struct Applied(Vec<(PathBuf, Vec<u8>)>);

impl Scratch {
    /// Copies what `.gitignore` does not exclude. A file that is unchanged in a `kept` folder keeps
    /// its time, so that a build there stays incremental.
    pub fn new(source: &Path, kept: Option<&Path>) -> Result<Self, InputError> {
        let make = || {
            let temporary = kept.is_none().then(TempDir::new).transpose()?;
            let root = kept.or(temporary.as_ref().map(TempDir::path)).unwrap_or(source);
            fs::create_dir_all(root)?;
            if !root.join(MANIFEST).exists() && fs::read_dir(root)?.next().is_some() {
                return Err(io::Error::other(format!(
                    "{} is neither empty nor an earlier copy",
                    root.display()
                )));
            }
            let root = root.canonicalize()?;
            synchronise(&source.canonicalize()?, &root)?;
            Ok(Self { root, _temporary: temporary })
        };
        make()
            .map_err(|error| InputError::new(format!("cannot copy {}: {error}", source.display())))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn apply(&self, mutant: &Mutant) -> Result<Applied, InputError> {
        let cannot = |why: String| InputError::new(format!("cannot apply {}: {why}", mutant.name));
        let mut applied = Applied(Vec::new());
        for (file, text) in mutant.edited(&self.root).map_err(cannot)? {
            let path = self.root.join(file);
            applied
                .0
                .push((path.clone(), fs::read(&path).map_err(|error| cannot(error.to_string()))?));
            fs::write(path, text).map_err(|error| cannot(error.to_string()))?;
        }
        Ok(applied)
    }
}

impl Drop for Applied {
    fn drop(&mut self) {
        // Each was just written, so this fails only on a full disk, which the next build meets too.
        self.0.iter().for_each(|(path, bytes)| drop(fs::write(path, bytes)));
    }
}

fn synchronise(source: &Path, root: &Path) -> io::Result<()> {
    let before: BTreeSet<PathBuf> =
        serde_json::from_slice(&fs::read(root.join(MANIFEST)).unwrap_or_default())
            .unwrap_or_default();
    fs::write(root.join(MANIFEST), serde_json::to_vec(&before)?)?;
    let (own, mut copied) = (root.to_owned(), BTreeSet::new());
    let mut walk = ignore::WalkBuilder::new(source);
    walk.hidden(false)
        .require_git(false)
        .filter_entry(move |entry| entry.file_name() != ".git" && entry.path() != own);
    for entry in walk.build() {
        let from = entry.map_err(io::Error::other)?.into_path();
        let relative = from.strip_prefix(source).map_err(io::Error::other)?;
        let to = root.join(relative);
        if from.is_symlink() {
            copy_link(&from, &to)?;
        } else if from.is_dir() {
            fs::create_dir_all(to)?;
            continue;
        } else if from.is_file() && fs::read(&to).ok() != Some(fs::read(&from)?) {
            fs::copy(&from, to)?;
        }
        copied.insert(relative.to_owned());
    }
    before.difference(&copied).for_each(|stale| drop(fs::remove_file(root.join(stale))));
    fs::write(root.join(MANIFEST), serde_json::to_vec(&copied)?)
}

fn copy_link(from: &Path, to: &Path) -> io::Result<()> {
    let target = fs::read_link(from)?;
    if fs::read_link(to).is_ok_and(|existing| existing == target) {
        return Ok(());
    }
    let _ = fs::remove_file(to);
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, to);
    #[cfg(not(unix))]
    fs::copy(from, to).map(drop)
}
