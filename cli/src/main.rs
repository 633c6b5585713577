//! The `flintlite` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    flintlite_cli::main(std::env::args_os()).into()
}
