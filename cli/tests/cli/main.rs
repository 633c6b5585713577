//! Runs the `flintlite` binary as a user does. `INSTA_UPDATE=always cargo test` rewrites the snapshots.

mod arrays;
mod bench;
mod detectors;
mod diff;
mod errors;
mod inspect;
mod language;
mod media;
mod metadata;
mod models;
mod results;
mod shell;
mod text;

use shell::Shell;

#[test]
fn help() {
    let commands = ["--help", "run --help", "inspect --help", "check --help", "diff --help", "bench --help"];
    insta::assert_snapshot!(Shell::new().transcript(&commands));
}

#[test]
fn the_reference_names_every_flag() {
    let help = Shell::new().transcript(&["run --help", "inspect --help", "diff --help", "bench --help"]);
    let reference = std::fs::read_to_string(shell::project("docs/cli.md")).unwrap();
    for flag in help.split([' ', ',', '\n']).filter(|word| word.starts_with("--") && *word != "--help") {
        assert!(reference.contains(&format!("`{flag}")), "{flag}");
    }
}

#[test]
fn the_operator_page_is_current() {
    let page = std::fs::read_to_string(shell::project("docs/operators.md")).unwrap().replace("\r\n", "\n");
    assert!(Shell::new().stdout("ops") == page, "run `cargo run -- ops > docs/operators.md`");
}

#[test]
fn completions_know_the_flags() {
    for name in ["bash", "zsh", "fish", "powershell"] {
        assert!(Shell::new().stdout(&format!("completions {name}")).contains("max-memory"), "{name}");
    }
}

#[test]
fn the_example_models_run() {
    let shell = Shell::new();
    shell.copy("models/resnet18.tflite").copy("models/cat.jpg").copy("models/sparse_to_dense.tflite");
    let best = &shell.json("run resnet18.tflite cat.jpg --json")["classes"][0];
    assert_eq!((&best["class"], &best["label"]), (&285.into(), &"Egyptian cat".into()));
    assert!(best["score"].as_f64().unwrap() > 0.9, "{best}");
    let scatter = "run sparse_to_dense.tflite indices=[[0,1],[2,2],[2,3]] values=[5,7,1.5]";
    insta::assert_snapshot!(shell.transcript(&[scatter]));
}

#[test]
fn a_closed_pipe_is_no_error_and_loses_no_file() {
    let shell = Shell::new();
    shell.model("m", models::floats(&[2]));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let result = shell.command("run m [1,2] --output out.npz").stdout(writer).output().unwrap();
    assert_eq!((result.status.code(), &result.stderr[..]), (Some(0), &[][..]));
    shell.stdout("run m [1,2] --expect out.npz");
}
