//! `inspect` and `check`.

use flintlite_schema::{Builtin, DataType, Model, Subgraph, options};
use serde_json::json;

use crate::metadata::normalised;
use crate::models::{echo, lookup, port};
use crate::shell::{Shell, zipped};

/// Two unknown ops, one of them twice, and a known op with a type that it lacks.
fn unrunnable() -> Model {
    let text = port("text", DataType::String, &[1]);
    let mut graph = Subgraph::default();
    let mut last = graph.add_input(&text);
    for name in ["Tokenize", "Tokenize", "FlexNoSuchOp"] {
        last = graph.apply(name, &[last], options::Options::default(), &text);
    }
    graph.outputs = vec![graph.apply(Builtin::Softmax, &[last], options::Softmax { beta: 1.0 }, &text)];
    graph.into()
}

/// The size of a file depends on the writer, and that of an arena on the planner.
fn without_sizes(transcript: &str) -> String {
    let stable = |line: &&str| !line.starts_with("  size ") && !line.starts_with("  arena ");
    transcript.lines().filter(stable).map(|line| format!("{line}\n")).collect()
}

#[test]
fn descriptions() {
    let shell = Shell::new();
    let ports = [port("image", DataType::U8, &[-1, 8, 8, 3]).quantized(0.25, 128)];
    shell.model("lookup", lookup("row\x1b[0m")).model("unrunnable", unrunnable());
    shell.model("picture", normalised(echo(&ports), &[127.5], &[1.0, 2.0, 3.0]));
    let commands = ["inspect lookup --plan", "inspect picture", "inspect unrunnable --plan --arena a.svg"];
    insta::assert_snapshot!(without_sizes(&shell.transcript(&commands)));
}

#[test]
fn as_json() {
    let shell = Shell::new();
    let mut facts = shell.model("m", lookup("i")).json("inspect m --plan --json");
    assert_eq!(facts["file_bytes"].take(), json!(shell.read("m").len()));
    assert!(facts["arena_bytes"].take().as_u64().unwrap() >= 36);
    insta::assert_snapshot!(format!("{facts:#}"));
}

#[test]
fn names_stay_text_in_the_arena_picture() {
    let shell = Shell::new();
    let mut model = lookup("i");
    model.subgraphs[0].tensors[2].name = "</title><script>&\0".into();
    shell.model("m", model).stdout("inspect m --arena a.svg");
    let svg = String::from_utf8(shell.read("a.svg")).unwrap();
    assert!(
        svg.contains(r"<title>tensor 2 &lt;/title&gt;&lt;script&gt;&amp;\u{0}: 24 B, steps 0 to 0</title>"),
        "{svg}"
    );
}

#[test]
fn bundles() {
    let shell = Shell::new();
    let [rows, same] = [lookup("i"), echo(&[port("x", DataType::F32, &[1])])].map(|model| model.to_bytes());
    // As MediaPipe writes them: padded, and not compressed.
    let mut inner = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, bytes) in [("geometry.binarypb", &b"x"[..]), ("rows.tflite", &rows)] {
        inner.start_file(name, stored).unwrap();
        std::io::Write::write_all(&mut inner, bytes).unwrap();
    }
    let inner = [vec![0; 2], inner.finish().unwrap().into_inner()].concat();
    shell.write("both.task", zipped(Vec::new(), &[("one.task", &inner), ("echo.tflite", &same)]));
    shell.write("one.task", inner);
    insta::assert_snapshot!(without_sizes(&shell.transcript(&[
        "run one.task [1,2,3]",
        "run both.task:rows [3,2,1]",
        "run both.task:echo.tflite 7",
        "run both.task 7",
        "run both.task:none 7",
        "check both.task one.task:rows",
        "inspect both.task",
    ])));
}

#[test]
fn check_lists_every_gap() {
    let shell = Shell::new();
    shell.model("good", lookup("i")).model("bad", unrunnable()).write("empty", "");
    insta::assert_snapshot!(shell.transcript(&["check good", "check bad empty good", "run bad hello"]));
}
