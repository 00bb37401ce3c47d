//! Checks the shape of the tree: no symlink, and no circle of imports.
//!
//! Within each folder, the files and subfolders must have an order in which each imports only from those
//! before it. A folder's `mod.rs` stands outside that order, but a name that it passes on counts as an
//! import from the file that defines it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use syn::visit::Visit;
use syn::{ItemMod, ItemUse, UseTree};

use crate::build::root;

const CRATES: [&str; 6] =
    ["harness/kernel", "harness/core", "harness/live", "harness/reference", "harness/cli", "xtask"];

/// The names of a module or an item, from its crate's root or as they are written.
type Names = Vec<String>;
/// Each module, with its siblings that it imports from.
type Imports = BTreeMap<Names, BTreeSet<Names>>;

/// The paths that one file names.
#[derive(Default)]
struct Paths {
    all: Vec<Names>,
    /// Those in a `use`, by the name that each is given.
    used: BTreeMap<String, Names>,
}

struct Crate(BTreeMap<Names, Paths>);

pub fn check() -> Result<()> {
    let files = tracked_files()?;
    let link = files.iter().find(|path| path.is_symlink());
    ensure!(link.is_none(), "{link:?} is a symlink, which some builds do not follow");
    let mut found = Vec::new();
    for name in CRATES {
        let imports = Crate::read(&root().join(name).join("src"), &files)?.imports();
        ensure!(!imports.is_empty(), "{name} seems to have no imports");
        found.extend(circles(&imports).map(|circle| format!("{name}: {circle}")));
    }
    ensure!(found.is_empty(), "these import each other in a circle:\n{}", found.join("\n"));
    Ok(())
}

fn tracked_files() -> Result<Vec<PathBuf>> {
    let listed = Command::new("git").args(["ls-files", "-z"]).current_dir(root()).output()?;
    let names = String::from_utf8(listed.stdout)?;
    Ok(names.split_terminator('\0').map(|name| root().join(name)).collect())
}

/// `None` for a test, or for what is no Rust.
fn module_of(file: &Path) -> Option<Names> {
    let mut names: Names = file.to_str()?.strip_suffix(".rs")?.split('/').map(Into::into).collect();
    names.pop_if(|last| ["mod", "lib", "main"].contains(&last.as_str()));
    Some(names).filter(|names| !names.contains(&"tests".into()))
}

impl Paths {
    fn of(text: &str) -> Result<Self> {
        let mut paths = Self::default();
        paths.visit_file(&syn::parse_file(text)?);
        Ok(paths)
    }

    fn add_use(&mut self, mut path: Names, tree: &UseTree) {
        let (name, alias) = match tree {
            UseTree::Path(it) => {
                return self.add_use([path, vec![it.ident.to_string()]].concat(), &it.tree);
            }
            UseTree::Group(it) => {
                return it.items.iter().for_each(|it| self.add_use(path.clone(), it));
            }
            UseTree::Glob(_) => return self.all.push(path),
            UseTree::Name(it) => (&it.ident, &it.ident),
            UseTree::Rename(it) => (&it.ident, &it.rename),
        };
        path.push(name.to_string());
        self.all.push(path.clone());
        self.used.insert(alias.to_string(), path);
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_use(Names::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.all.push(path.segments.iter().map(|it| it.ident.to_string()).collect());
        }
        syn::visit::visit_path(self, path);
    }

    /// A module inside a file is its tests, or has another meaning of `super`.
    fn visit_item_mod(&mut self, _: &ItemMod) {}
}

impl Crate {
    fn read(source: &Path, files: &[PathBuf]) -> Result<Self> {
        let modules =
            files.iter().filter_map(|it| Some((module_of(it.strip_prefix(source).ok()?)?, it)));
        let read =
            modules.map(|(module, file)| Ok((module, Paths::of(&fs::read_to_string(file)?)?)));
        Ok(Self(read.collect::<Result<_>>()?))
    }

    /// The module that defines what `path` names in the module `from`.
    fn definer(&self, from: &Names, path: &[String]) -> Names {
        let Some((first, rest)) = path.split_first() else { return from.clone() };
        let child = [from, &path[..1]].concat();
        let passed_on = self.0.get(from).and_then(|paths| paths.used.get(first));
        match first.as_str() {
            "crate" => self.definer(&Names::new(), rest),
            "super" => self.definer(&from[..from.len().saturating_sub(1)].to_vec(), rest),
            _ if self.0.contains_key(&child) => self.definer(&child, rest),
            _ => match passed_on.filter(|source| source[0] != *first) {
                Some(source) => self.definer(from, &[source, rest].concat()),
                None => from.clone(),
            },
        }
    }

    fn imports(&self) -> Imports {
        let mut imports = Imports::new();
        for (module, paths) in &self.0 {
            for other in paths.all.iter().map(|path| self.definer(module, path)) {
                if let Some(parting) =
                    module.iter().zip(&other).position(|(one, other)| one != other)
                {
                    imports
                        .entry(module[..=parting].into())
                        .or_default()
                        .insert(other[..=parting].into());
                }
            }
        }
        imports
    }
}

fn circles(imports: &Imports) -> impl Iterator<Item = String> {
    imports.keys().filter_map(|first| circle(imports, &mut vec![first]))
}

fn circle<'a>(imports: &'a Imports, path: &mut Vec<&'a Names>) -> Option<String> {
    for next in imports.get(*path.last()?)? {
        if next == path[0] {
            let names: Vec<_> = path.iter().chain([&next]).map(|it| it.join("::")).collect();
            return Some(names.join(" → "));
        }
        // A circle is found from its first module by name, so none before that need be tried.
        if next > path[0] && !path.contains(&next) {
            path.push(next);
            if let Some(circle) = circle(imports, path) {
                return Some(circle);
            }
            path.pop();
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(files: &[(&str, &str)]) -> Vec<String> {
        let read = |(file, text): &(&str, &str)| {
            (module_of(file.as_ref()).unwrap(), Paths::of(text).unwrap())
        };
        circles(&Crate(files.iter().map(read).collect()).imports()).collect()
    }

    #[test]
    fn a_circle_is_found_at_any_depth_and_through_a_name_that_is_passed_on() {
        let (parent, one) =
            (("a/mod.rs", "pub use one::One; struct A;"), ("a/one.rs", "use super::two::Two;"));
        let with = |two| found(&[("lib.rs", ""), parent, one, ("a/two.rs", two)]);
        assert!(with("use super::A;").is_empty());
        for two in ["use super::{A, One};", "fn f() { crate::a::one::g() }"] {
            assert_eq!(with(two), ["a::one → a::two → a::one"], "{two}");
        }
    }
}
