//! Builds the preloaded library, which then travels inside the binary.

use std::env;
use std::path::{Path, PathBuf};

fn main() {
    println!("cargo::rustc-check-cfg=cfg(virtual_clock, sandbox)");
    println!("cargo::rerun-if-changed=preload");
    let target = |key| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    let is_supported =
        target("OS") == "linux" && ["x86_64", "aarch64"].contains(&target("ARCH").as_str());
    if is_supported {
        println!("cargo::rustc-cfg=sandbox");
    }
    if is_supported && target("ENV") == "gnu" {
        println!("cargo::rustc-cfg=virtual_clock");
        compile(&Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("preload.so"));
    }
}

fn compile(library: &Path) {
    let mut compiler = cc::Build::new().opt_level(2).debug(false).get_compiler().to_command();
    compiler.args(["-std=gnu11", "-shared", "-fvisibility=hidden", "-o"]).arg(library);
    // Before glibc 2.34, these held some of the replaced functions.
    compiler.args(sources()).args(["-Wl,--no-as-needed", "-ldl", "-lpthread", "-lrt"]);
    let status = compiler.status().expect("building failshut takes a C compiler");
    assert!(status.success(), "{compiler:?} failed");
}

fn sources() -> Vec<PathBuf> {
    let entries = Path::new("preload").read_dir().expect("the crate has this folder");
    let paths = entries.map(|entry| entry.expect("the folder can be read").path());
    let mut sources: Vec<_> = paths.filter(|it| it.extension() == Some("c".as_ref())).collect();
    sources.sort();
    sources
}
