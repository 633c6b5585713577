//! Writes the models that the C, Java and Python tests load, into the folder that its argument names.

use flintlite_schema::DataType::{self, *};
use flintlite_schema::{Builtin, Bytes, Model, Signature, Subgraph, Tensor, options};

fn named(name: &str, dtype: DataType, shape: &[usize]) -> Tensor {
    Tensor { name: name.into(), ..Tensor::new(dtype, shape) }
}

/// A subgraph whose one output is what `build` returns.
fn graph(build: impl FnOnce(&mut Subgraph) -> usize) -> Subgraph {
    let mut graph = Subgraph::default();
    graph.outputs = vec![build(&mut graph)];
    graph
}

/// `y = x + [10, 20]`, where `x` has any number of rows.
fn offset() -> Subgraph {
    graph(|graph| {
        let x = graph.add_input(&Tensor { shape_signature: Some(vec![-1, 2]), ..named("x", F32, &[1, 2]) });
        let offsets = graph.add(Tensor::of(&[2], &[10f32, 20.0]));
        graph.apply(Builtin::Add, &[x, offsets], options::Add::default(), &named("y", F32, &[1, 2]))
    })
}

/// `picked = words[index]`, which fails for an index out of range.
fn pick() -> Subgraph {
    graph(|graph| {
        let inputs = [named("words", String, &[2]), named("index", I32, &[1])].map(|t| graph.add_input(&t));
        graph.apply(Builtin::Gather, &inputs, options::Gather::default(), &named("picked", String, &[1]))
    })
}

fn signatures() -> Model {
    let signature = |key: &str, subgraph, inputs: &[&str]| Signature {
        key: key.into(),
        subgraph,
        inputs: inputs.iter().zip(0..).map(|(&name, index)| (name.into(), index)).collect(),
        outputs: vec![("result".into(), 2)],
    };
    Model {
        subgraphs: vec![offset(), pick()],
        signatures: vec![signature("offset", 0, &["value"]), signature("pick", 1, &["list", "at"])],
        ..Model::default()
    }
}

/// Applies `code`, with one constant, to an input of each of Java's types in their order, and a float16.
fn each_type(shape: &[usize], code: Builtin, constant: &[i32]) -> Subgraph {
    let mut graph = Subgraph::default();
    let constant = graph.add(Tensor::of(&[constant.len()], constant));
    for dtype in [F32, I32, U8, I64, String, Bool, I16, I8, F16] {
        let tensor = named(&dtype.to_string(), dtype, shape);
        let tensor = if dtype == U8 { tensor.quantized(0.5, 3) } else { tensor };
        let input = graph.add_input(&tensor);
        let output = graph.apply(code, &[input, constant], (), &tensor);
        graph.outputs.push(output);
    }
    graph
}

/// Passes on an input of each type.
fn identity(types: &[DataType], length: usize) -> Subgraph {
    let mut graph = Subgraph::default();
    graph.outputs =
        types.iter().map(|&dtype| graph.add_input(&named(&dtype.to_string(), dtype, &[length]))).collect();
    graph
}

/// Its signature's order is neither the subgraph's nor that of the names.
fn numbers() -> Model {
    let graph = identity(&[I32, I64, I8, Bool], 2);
    let ports: Vec<_> =
        graph.inputs.iter().rev().map(|&index| (graph.tensors[index].name.clone(), index)).collect();
    let signature = Signature { key: "same".into(), subgraph: 0, inputs: ports.clone(), outputs: ports };
    Model { subgraphs: vec![graph], signatures: vec![signature], ..Model::default() }
}

/// `y = -(x + [10, 20])`, which has an intermediate tensor.
fn chain() -> Subgraph {
    let mut graph = offset();
    graph.outputs = vec![graph.apply(Builtin::Neg, &[graph.outputs[0]], (), &named("negated", F32, &[1, 2]))];
    graph
}

/// Loops for as long as its input is true.
fn endless() -> Model {
    let flag = named("flag", Bool, &[1]);
    let same = || graph(|graph| graph.add_input(&flag));
    let main = graph(|graph| {
        let input = graph.add_input(&flag);
        graph.apply(Builtin::While, &[input], options::While { cond: 1, body: 2 }, &flag)
    });
    Model { subgraphs: vec![main, same(), same()], ..Model::default() }
}

/// The positions of its true inputs: an output whose shape depends on data.
fn positions() -> Subgraph {
    graph(|graph| {
        let flags = graph.add_input(&named("flags", Bool, &[3]));
        graph.apply(Builtin::Where, &[flags], (), &named("positions", I64, &[1, 1]))
    })
}

/// Adds its input to a variable, and gives the sum.
fn total() -> Subgraph {
    graph(|graph| {
        let x = graph.add_input(&named("x", F32, &[1, 1]));
        let one = graph.add(Tensor::of(&[1, 1], &[1f32]));
        let zero = graph.add(Tensor::of(&[1], &[0f32]));
        let state = graph.add(Tensor { is_variable: true, ..named("state", F32, &[1, 1]) });
        graph.apply(
            Builtin::Rnn,
            &[x, one, one, zero, state],
            options::Rnn::default(),
            &named("sum", F32, &[1, 1]),
        )
    })
}

/// The op "Mine", on an input and a constant 100, with the option byte 3.
fn custom(dtype: DataType) -> Subgraph {
    graph(|graph| {
        let inputs = [graph.add_input(&named("x", dtype, &[2])), graph.add(Tensor::of(&[1], &[100i32]))];
        let output = graph.add(named("y", dtype, &[2]));
        graph.add_op("Mine", &inputs, &[output], ()).custom_options = Bytes::new([3]);
        output
    })
}

fn main() -> std::io::Result<()> {
    let folder = std::path::PathBuf::from(std::env::args_os().nth(1).expect("a folder to write to"));
    let models: [(&str, Model); _] = [
        ("offset", offset().into()),
        ("pick", pick().into()),
        ("signatures", signatures()),
        ("swap_rows", each_type(&[2, 2], Builtin::Gather, &[1, 0]).into()),
        ("scalars", each_type(&[], Builtin::Reshape, &[1]).into()),
        ("narrow", identity(&[I4, Bf16], 3).into()),
        ("numbers", numbers()),
        ("chain", chain().into()),
        ("endless", endless()),
        ("positions", positions().into()),
        ("total", total().into()),
        ("custom_ints", custom(I32).into()),
        ("custom_strings", custom(String).into()),
    ];
    std::fs::create_dir_all(&folder)?;
    models
        .iter()
        .try_for_each(|(name, model)| std::fs::write(folder.join(format!("{name}.tflite")), model.to_bytes()))
}
