//! Checks the shape of the tree: no symlink, and no circle of imports between a crate's modules.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};

use crate::build::root;

const CRATES: [&str; 6] =
    ["harness/kernel", "harness/core", "harness/live", "harness/reference", "harness/cli", "xtask"];
/// Stands for a crate's `lib.rs` or `main.rs`, which imports every module.
const ROOT: &str = "crate";

/// Each top-level module, with those that it imports.
type Imports = BTreeMap<String, BTreeSet<String>>;

pub fn check() -> Result<()> {
    let files = tracked_files()?;
    let link = files.iter().find(|path| path.is_symlink());
    ensure!(link.is_none(), "{link:?} is a symlink, which some builds do not follow");
    for name in CRATES {
        let imports = imports(&root().join(name).join("src"), &files)?;
        ensure!(imports.values().any(|it| !it.is_empty()), "{name} seems to have no imports");
        if let Some(circle) = imports.keys().find_map(|first| circle(&imports, &mut vec![first])) {
            bail!("{name} has a circle of imports: {circle}");
        }
    }
    Ok(())
}

fn tracked_files() -> Result<Vec<PathBuf>> {
    let listed = Command::new("git").args(["ls-files", "-z"]).current_dir(root()).output()?;
    let names = String::from_utf8(listed.stdout)?;
    Ok(names.split_terminator('\0').map(|name| root().join(name)).collect())
}

fn imports(source: &Path, files: &[PathBuf]) -> Result<Imports> {
    let module_of = |path: &Path| {
        let first = path.strip_prefix(source).ok()?.iter().next()?.to_str()?;
        Some(first.trim_end_matches(".rs").to_string()).filter(|it| it != "lib" && it != "main")
    };
    let modules: BTreeSet<String> = files.iter().filter_map(|path| module_of(path)).collect();
    let mut imports = Imports::from([(ROOT.into(), modules.clone())]);
    for path in files.iter().filter(|path| is_product_code(path)) {
        let Some(module) = module_of(path) else { continue };
        let named = named_in(&fs::read_to_string(path)?).into_iter();
        // The kernel's embedded files are a module that the build writes.
        let others = named.filter(|name| *name != module && name != "built_in");
        let resolved = others.map(|name| if modules.contains(&name) { name } else { ROOT.into() });
        imports.entry(module.clone()).or_default().extend(resolved);
    }
    Ok(imports)
}

fn is_product_code(path: &Path) -> bool {
    let is_test = path.iter().any(|part| part == "tests" || part == "tests.rs");
    path.extension().is_some_and(|ending| ending == "rs") && !is_test
}

/// The first word of each path that starts at the crate's root, comments aside.
fn named_in(text: &str) -> Vec<String> {
    let code: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let first_word = |path: &str| {
        path.trim_start().chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect()
    };
    let paths =
        code.split(concat!("crate", "::")).skip(1).flat_map(|rest| match rest.strip_prefix('{') {
            Some(list) => list.split('}').next().unwrap_or_default().split(',').collect(),
            None => vec![rest],
        });
    paths.map(first_word).filter(|word: &String| !word.is_empty()).collect()
}

fn circle<'a>(imports: &'a Imports, path: &mut Vec<&'a String>) -> Option<String> {
    for next in imports.get(*path.last()?)? {
        if next == path[0] {
            return Some(
                path.iter().chain([&next]).map(|it| it.as_str()).collect::<Vec<_>>().join(" → "),
            );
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
