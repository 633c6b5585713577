//! The tiny bundle answers every message with "Hi é🙂!", and continues the letters a to h without end.

use std::io::Write;
use std::process::{Child, Stdio};

use crate::models;
use crate::shell::Shell;

fn shell() -> Shell {
    let shell = Shell::new();
    shell.copy("models/tiny.litertlm");
    shell
}

fn spawn(shell: &Shell, line: &str) -> Child {
    shell.command(line).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// All that a command prints when it reads `input`, and whether it succeeds.
fn piped(line: &str, input: &[u8]) -> (String, bool) {
    let shell = shell();
    let mut child = spawn(&shell, line);
    child.stdin.take().unwrap().write_all(input).unwrap();
    let result = child.wait_with_output().unwrap();
    (String::from_utf8([result.stdout, result.stderr].concat()).unwrap(), result.status.success())
}

#[test]
fn transcript() {
    let shell = shell();
    shell.write("cut.litertlm", &shell.read("tiny.litertlm")[..4000]).model("m", models::floats(&[2]));
    insta::assert_snapshot!(shell.transcript(&[
        "generate --help",
        "generate tiny.litertlm --prompt Hello --system Answer.",
        "generate tiny.litertlm --prompt abc --raw --greedy --max-tokens 7",
        "generate tiny.litertlm --prompt abc --raw --stop gh --stop x",
        "generate tiny.litertlm --prompt abc --raw",
        "generate tiny.litertlm --prompt abc --top-p 2",
        "generate tiny.litertlm --prompt abc --max-memory 100",
        "generate cut.litertlm --prompt abc",
        "generate m --prompt abc",
        "inspect tiny.litertlm",
        "inspect tiny.litertlm --json",
        "inspect tiny.litertlm --plan",
        "inspect tiny.litertlm:other",
        "check tiny.litertlm tiny.litertlm:tf_lite_prefill_decode cut.litertlm",
        "run tiny.litertlm",
        "bench tiny.litertlm --prefill 150 --decode 11",
        "bench m --decode 1",
    ]));
}

#[test]
fn generate_reports_as_json() {
    let report = shell().json("generate tiny.litertlm --prompt Hello --json");
    assert_eq!((&report["text"], &report["finish"]), (&"Hi é🙂!".into(), &"stop".into()));
    assert_eq!((&report["prompt_tokens"], &report["generated_tokens"]), (&25.into(), &11.into()));
}

#[test]
fn a_sampling_flag_turns_on_draws_and_a_seed_repeats_them() {
    let shell = shell();
    let draw = |seed| {
        shell.stdout(&format!(
            "generate tiny.litertlm --raw --prompt c --max-tokens 20 --top-k 3 --seed {seed}"
        ))
    };
    assert_eq!(draw(1), draw(1));
    assert_ne!(draw(1), draw(2));
}

#[test]
fn the_prompt_may_come_on_standard_input() {
    let line = "generate tiny.litertlm --raw --max-tokens 2";
    assert_eq!(piped(line, b"abc\r\n"), ("de\n".into(), true));
    let (message, succeeded) = piped(line, b"\xff");
    assert!(!succeeded && message.contains("standard input is not UTF-8"), "{message}");
}

#[test]
fn an_answer_cannot_drive_the_terminal() {
    // At this temperature every byte is as likely as any other.
    let line = "generate tiny.litertlm --raw --prompt a --max-tokens 150 --temperature 1e9 --seed 4";
    let shell = shell();
    let is_unsafe = |char: char| char.is_control() && !matches!(char, '\n' | '\t');
    assert!(shell.json(&format!("{line} --json"))["text"].as_str().unwrap().contains(is_unsafe));
    assert!(!shell.stdout(line).contains(is_unsafe));
}

#[test]
fn chat_answers_each_line_until_the_cache_is_full() {
    let answers = |count| "Hi é🙂!\n".repeat(count);
    assert_eq!(piped("chat tiny.litertlm", b"1\n\n2\n3\n4\n/clear\n5\n6\n/exit\n7\n"), (answers(6), true));
    let full = answers(5) + "error: the prompt has 181 tokens, but the cache holds 160\n";
    assert_eq!(piped("chat tiny.litertlm", b"1\n2\n3\n4\n5\n6\n"), (full, false));
}

#[test]
fn bench_counts_tokens() {
    let shell = shell();
    let report =
        shell.json("bench tiny.litertlm --prefill 16 --decode 5 --threads 2 --profile --trace t.json --json");
    assert_eq!((&report["prefill_tokens"], &report["decode_tokens"]), (&16.into(), &5.into()));
    for key in ["prefill_tokens_per_s", "decode_tokens_per_s", "first_token_ms"] {
        assert!(report[key].as_f64().unwrap() > 0.0, "{key}");
    }
    assert!(report["profiles"].as_object().unwrap().keys().eq(["prefill_16", "decode"]));
    assert!(String::from_utf8(shell.read("t.json")).unwrap().contains("GATHER"));
    assert!(shell.stdout("bench tiny.litertlm").contains("decode of 48"));
}
