//! `diff` and `run --keep`.

use flintlite_schema::DataType::{F32, I8};
use flintlite_schema::{Builtin, Model, Subgraph, Tensor, options};
use serde_json::{Value, json};

use crate::models::{floats, port};
use crate::shell::Shell;

const STEP: f32 = 1.0 / 64.0;
const INPUT: &str = "[0.9,-0.7,0.33,0.61]";

/// Four layers, each of which turns the vector by one place and shrinks it, with a RELU after the last.
/// With `scales` it is quantized between a float input and output, and the RELU is fused.
fn chain(scales: Option<[f32; 4]>, name: fn(usize) -> String) -> Model {
    let mut graph = Subgraph::default();
    let none = options::Options::default;
    let real = |name: &str| port(name, F32, &[1, 4]);
    let quantized = |name: &str, scale| port(name, I8, &[1, 4]).quantized(scale, 0);
    let steps: [i8; 16] = std::array::from_fn(|at| if at % 4 == (at / 4 + 1) % 4 { 60 } else { 0 });
    let mut last = graph.add_input(&real("x"));
    if scales.is_some() {
        last = graph.apply(Builtin::Quantize, &[last], none(), &quantized("q", STEP));
    }
    for layer in 0..4 {
        let (weights, like) = match scales {
            Some(scales) => {
                (Tensor::of(&[4, 4], &steps).quantized(STEP, 0), quantized(&name(layer), scales[layer]))
            }
            None => (Tensor::of(&[4, 4], &steps.map(|step| f32::from(step) * STEP)), real(&name(layer))),
        };
        let mut options = options::FullyConnected::default();
        if layer == 3 && scales.is_some() {
            options.activation = options::Activation::Relu;
        }
        let operands = [last, graph.add(weights)];
        last = graph.apply(Builtin::FullyConnected, &operands, options, &like);
    }
    let finish = if scales.is_some() { Builtin::Dequantize } else { Builtin::Relu };
    graph.outputs = vec![graph.apply(finish, &[last], none(), &real("y"))];
    graph.into()
}

fn named(layer: usize) -> String {
    format!("net/dense_{layer}/MatMul;fused")
}

fn column(report: &Value, key: &str) -> Value {
    report["layers"].as_array().unwrap().iter().map(|layer| layer[key].clone()).collect()
}

#[test]
fn a_bad_scale_is_found_in_any_layer() {
    let shell = Shell::new();
    shell.model("float", chain(None, named));
    for layer in 0..4 {
        for factor in [0.1, 60.0] {
            let mut scales = [STEP; 4];
            scales[layer] *= factor;
            shell.model("bad", chain(Some(scales), |_| "same".into()));
            let report = shell.json(&format!("diff float bad {INPUT} --json"));
            assert_eq!(column(&report, "node"), json!([null, 0, 1, 2, 3]));
            assert_eq!(
                column(&report, "jump"),
                json!([0, 1, 2, 3, 4].map(|row| row == layer + 1)),
                "{report}"
            );
            let worst = &report["layers"][report["largest_jump"].as_u64().unwrap() as usize];
            assert_eq!(worst["node"], layer);
            assert_eq!(worst["saturated"].as_f64().unwrap() > 0.0, factor < 1.0, "{worst}");
        }
    }
}

#[test]
fn reports() {
    let shell = Shell::new();
    shell.model("float", chain(None, named)).model("good", chain(Some([STEP; 4]), named));
    shell.model("bad", chain(Some([STEP, STEP / 8.0, STEP, STEP]), named)).model("other", floats(&[1, 4]));
    shell.write("in/a.json", INPUT).write("in/b.json", "[0.1,0.2,-0.3,0.4]");
    insta::assert_snapshot!(shell.transcript(&[
        "diff float good in",
        "diff float bad in/a.json",
        "diff good good in/a.json --json",
        "diff float other in",
    ]));
}

#[test]
fn names_stay_text_in_the_plot() {
    let shell = Shell::new();
    shell.model("float", chain(None, |_| "<script>&".into()));
    shell.model("bad", chain(Some([STEP, STEP / 8.0, STEP, STEP]), named));
    shell.stdout(&format!("diff float bad {INPUT} --plot p.svg"));
    let svg = String::from_utf8(shell.read("p.svg")).unwrap();
    let red: Vec<_> = svg.lines().filter(|line| line.contains("#e45756")).collect();
    assert!(matches!(red[..], [bar] if bar.contains("<title>node 1 (FULLY_CONNECTED): SNR")), "{svg}");
    assert!(red[0].ends_with("; &lt;script&gt;&amp;</title></rect>"), "{svg}");
}

#[test]
fn kept_tensors_follow_the_outputs() {
    let shell = Shell::new();
    shell.model("m", chain(None, named)).model("same", chain(Some([STEP; 4]), |_| "same".into()));
    insta::assert_snapshot!(shell.transcript(&[
        "run m [16,0,0,0] --keep dense_1 --keep net*0/ --output kept.npz",
        "run m [16,0,0,0] --keep * --expect kept.npz",
        "run same [1,0,0,0] --keep FULLY_CONNECTED",
        "run m [16,0,0,0] --keep conv",
    ]));
}
