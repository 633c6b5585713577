//! Passes the linker those flags for a smaller library that it, and the target's loader, can take.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const FOLD_IDENTICAL_CODE: &str = "-Wl,--icf=all";
/// Puts like functions side by side, so that the library compresses better.
const SORT_FOR_COMPRESSION: &str = "-Wl,--bp-compression-sort=function";
const PACK_RELOCATIONS: &str = "-Wl,-z,pack-relative-relocs";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if variable("PROFILE") != "release" || !variable("TARGET").contains("-linux-gnu") {
        return;
    }
    // GNU ld folds no code. Rust ships LLD for every target, but by default uses it only for x86-64.
    let lld = lld_folder().map(|folder| vec![format!("-B{}", folder.display()), "-fuse-ld=lld".into()]);
    let mut linkers = [Vec::new()].into_iter().chain(lld);
    let folding = linkers.find_map(|mut flags| {
        flags.push(FOLD_IDENTICAL_CODE.into());
        links_with(&flags).then_some(flags)
    });
    let mut flags = folding.unwrap_or_default();
    if env::var_os("CARGO_FEATURE_SELECTED").is_some() {
        flags.push(SORT_FOR_COMPRESSION.into());
        if !links_with(&flags) {
            flags.pop();
        }
    }
    if loader_unpacks_relocations() {
        flags.push(PACK_RELOCATIONS.into());
    }
    for flag in flags {
        println!("cargo::rustc-link-arg-cdylib={flag}");
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// The path that a command prints.
fn printed_path(command: &mut Command) -> Option<PathBuf> {
    Some(String::from_utf8(command.output().ok()?.stdout).ok()?.trim().into())
}

fn lld_folder() -> Option<PathBuf> {
    let libraries = printed_path(Command::new(variable("RUSTC")).args(["--print", "target-libdir"]))?;
    Some(libraries.with_file_name("bin").join("gcc-ld")).filter(|folder| folder.is_dir())
}

/// Tries the flags on an empty library.
fn links_with(flags: &[String]) -> bool {
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args(["-", "--crate-type=cdylib", "--target", &variable("TARGET"), "-o"]);
    rustc.arg(Path::new(&variable("OUT_DIR")).join("probe.so"));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(flags.iter().map(|flag| format!("-Clink-arg={flag}")));
    rustc.stdin(Stdio::null()).output().is_ok_and(|output| output.status.success())
}

/// Whether the glibc that the library is linked against is 2.36 or later.
fn loader_unpacks_relocations() -> bool {
    const VERSION: &[u8] = b"GLIBC_ABI_DT_RELR";
    let linker = env::var("RUSTC_LINKER").unwrap_or("cc".into());
    printed_path(Command::new(linker).arg("-print-file-name=libc.so.6"))
        .and_then(|path| std::fs::read(path).ok())
        .is_some_and(|libc| libc.windows(VERSION.len()).any(|bytes| bytes == VERSION))
}
