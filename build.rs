//! Links the program so that it starts quickly, since the hook runs before every tool call.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// The functions that the hook and the daemon usually run. `cargo xtask order` records them.
const ORDER: &str = include_str!("link/order.txt");

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let target = env::var("TARGET")?;
    if target == "x86_64-unknown-linux-gnu" {
        // At a fixed address, the loader has no pointers to relocate: that would dirty about 170
        // pages at every start. The stack, the heap and the C library are still placed at random.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // With the unwinder linked in, there is one shared library less to load.
        println!("cargo::rustc-link-arg-bins=-Wl,--whole-archive,-lgcc_eh,--no-whole-archive");
    }
    if target.contains("linux") && env::var("PROFILE")? == "release" {
        let script = PathBuf::from(env::var("OUT_DIR")?).join("order.ld");
        fs::write(&script, ordering_script())?;
        if linker_takes(&script, &target)? {
            println!("cargo::rustc-link-arg-bins=-T{}", script.display());
        }
    }
    Ok(())
}

/// Puts those functions side by side, so that running them maps few pages of the program.
fn ordering_script() -> String {
    let section = |name| format!("*(.text.{name} .text.unlikely.{name})\n");
    let sections: String = ORDER.lines().map(section).collect();
    format!("SECTIONS {{ .text.hot : {{\n{sections}}} }} INSERT BEFORE .text;\n")
}

/// LLD and GNU ld take such a script; gold and mold refuse it.
fn linker_takes(script: &Path, target: &str) -> io::Result<bool> {
    let source = script.with_file_name("probe.rs");
    fs::write(&source, "fn main() {}")?;
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let probe = Command::new(env::var_os("RUSTC").unwrap_or_default())
        .args(flags.split_terminator('\x1f'))
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .arg(format!("-Clink-arg=-T{}", script.display()))
        .args(["--target", target, "-o"])
        .args([&source.with_extension(""), &source])
        .output()?;
    Ok(probe.status.success())
}
