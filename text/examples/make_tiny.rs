//! Writes the tests' tiny bundle: `cargo run -p flintlite-text --example make_tiny models/tiny.litertlm`.

#[allow(dead_code, reason = "the tests use its other variants")]
#[path = "../tests/text/tiny/mod.rs"]
mod tiny;

fn main() -> std::io::Result<()> {
    let path = std::env::args_os().nth(1).expect("the path to write");
    std::fs::write(path, tiny::Tiny::default().litertlm())
}
