//! Embeds the scenario, dialect and case files, so that an installed failshut needs no checkout.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let mut code = String::new();
    for (name, folders) in [
        ("SIMULATED_FILES", &["simulated", "cases"][..]),
        ("LIVE_FILES", &["live"]),
        ("DIALECTS", &["dialects"]),
    ] {
        writeln!(code, "pub const {name}: Files = &[")?;
        for folder in folders {
            println!("cargo::rerun-if-changed={folder}");
            let entries = fs::read_dir(root.join(folder))?.map(|entry| Ok(entry?.path()));
            let mut paths = entries.collect::<std::io::Result<Vec<_>>>()?;
            paths.retain(|path| path.extension().is_some_and(|ending| ending == "toml"));
            paths.sort_by_key(|path| path.with_extension(""));
            for path in paths {
                let stem = path.file_stem().unwrap_or_default();
                // Not absolute, since checkouts that share a build folder share this output too.
                let path = Path::new("/").join(path.strip_prefix(&root)?);
                let path = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), {path:?})");
                writeln!(code, "    ({stem:?}, include_str!({path})),")?;
            }
        }
        writeln!(code, "];")?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("files.rs"), code)?)
}
