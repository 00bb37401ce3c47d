//! Embeds the scenario, dialect and case files, so that an installed failshut needs no checkout.

use std::fmt::Write;
use std::path::Path;
use std::{env, error::Error, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=scenarios");
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("scenarios");
    let mut code = String::new();
    for (name, folders) in
        [("SIMULATED", &["", "cases"][..]), ("LIVE", &["live"]), ("DIALECTS", &["dialects"])]
    {
        writeln!(code, "pub const {name}: &[(&str, &str)] = &[")?;
        for folder in folders {
            let entries = fs::read_dir(root.join(folder))?.map(|entry| Ok(entry?.path()));
            let mut paths = entries.collect::<std::io::Result<Vec<_>>>()?;
            paths.retain(|path| path.extension().is_some_and(|ending| ending == "toml"));
            paths.sort_by_key(|path| path.with_extension(""));
            for path in paths {
                let stem = path.file_stem().unwrap_or_default();
                // Not absolute, since checkouts that share a build folder share this output too.
                let path = Path::new("/scenarios").join(path.strip_prefix(&root)?);
                let path = format!("concat!(env!(\"CARGO_MANIFEST_DIR\"), {path:?})");
                writeln!(code, "    ({stem:?}, include_str!({path})),")?;
            }
        }
        writeln!(code, "];")?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("built_in.rs"), code)?)
}
