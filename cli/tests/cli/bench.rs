//! `bench`: the form of its reports. No test depends on a time.

use serde_json::{Value, json};

use crate::models::{echo, lookup, port};
use crate::shell::Shell;
use flintlite_schema::DataType;

/// Every number becomes `N`, and every run of spaces one.
fn form(transcript: &str) -> String {
    let word = |word: &str| {
        let mut text = word.replace(|c: char| c.is_ascii_digit() || c == '.', "#");
        while text.contains("##") {
            text = text.replace("##", "#");
        }
        if matches!(word, "B" | "kB" | "MB") { "UNIT".into() } else { text.replace('#', "N") }
    };
    let line = |line: &str| match line.starts_with(['$', '!']) {
        true => format!("{line}\n"),
        false => line.split_whitespace().map(word).collect::<Vec<String>>().join(" ") + "\n",
    };
    transcript.lines().map(line).collect()
}

#[test]
fn reports() {
    let shell = Shell::new();
    shell.model("m", lookup("i"));
    insta::assert_snapshot!(form(&shell.transcript(&[
        "bench m --runs 3 --profile",
        "--graph=m --num_threads=-1 --num_runs=2 --min_secs=0 --warmup_min_secs=0 --use_xnnpack=true --use_gpu=false \
         --enable_op_profiling=false --report_peak_memory_footprint",
    ])));
}

#[test]
fn unknown_flags_are_an_error_only_in_flintlites_own_form() {
    let shell = Shell::new();
    shell.model("m", lookup("i"));
    for start in ["--novel=1 --graph m", "bench --novel 1 --graph=m"] {
        let transcript = shell.transcript(&[&format!("{start} --newer --runs 1")]);
        assert!(transcript.ends_with("! note: ignoring unknown flags: --novel, --newer\n"), "{transcript}");
    }
    assert!(shell.transcript(&["bench m --novel=1"]).ends_with("exit 2\n"));
}

#[test]
fn json_and_trace() {
    let shell = Shell::new();
    let report = shell
        .model("m", lookup("i"))
        .json("bench m [1,2,3] --runs 7 --threads 2 --profile --json --trace t.json");
    let keys = "runs threads arena_bytes memory_bytes load_ms first_run_ms median_ms mean_ms min_ms p90_ms p95_ms p99_ms max_ms profile";
    assert!(report.as_object().unwrap().keys().eq(keys.split(' ')), "{report}");
    assert_eq!(
        [&report["runs"], &report["threads"], &report["profile"][0]["op"]],
        [&json!(7), &json!(2), &json!("GATHER")]
    );
    assert!(["min_ms", "median_ms", "p90_ms", "max_ms"].map(|key| report[key].as_f64().unwrap()).is_sorted());
    let trace: Value = serde_json::from_slice(&shell.read("t.json")).unwrap();
    assert_eq!([&trace["traceEvents"][0]["name"], &trace["traceEvents"][0]["ph"]], ["GATHER", "X"]);
}

#[test]
fn benchmark_models_inputs_and_files() {
    let shell = Shell::new();
    shell
        .model("m", echo(&[port("x", DataType::U8, &[1]), port("y", DataType::U8, &[1])]))
        .write("y.bin", [1, 2]);
    shell.stdout(
        "bench --graph=m --runs=1 --input_layer=a,b:0 --input_layer_shape=1,3:2 --input_layer_value_range=a,7,7 \
         --input_layer_value_files=b::0:y.bin --output_filepath=out.bin",
    );
    assert_eq!(shell.read("out.bin"), [7, 7, 7, 1, 2]);
    assert_eq!(shell.json("bench m --dry_run=true --json")["runs"], 0);
    assert_eq!(
        shell.json("bench m --num_runs=9 --num_runs=4 --min_secs=0 --warmup_min_secs=0 --json")["runs"],
        4
    );
    shell.model("m", lookup("i")).stdout("bench m --runs 1 --profiling_output_csv_file=p.csv");
    assert!(shell.read("p.csv").starts_with(b"op,steps,mean_ms,multiply_adds\nGATHER,1,"));
}
