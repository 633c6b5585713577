use flintlite::{ErrorKind, Interpreter, Options, Registry, inspect};
use flintlite_schema::OpCode;
use flintlite_tests::prelude::*;
use flintlite_tests::{assert_same, invoke, load, plan_of};

use crate::assert_fails;

fn layer() -> (flintlite::Model, Vec<Tensor>) {
    let mut net = Net::default();
    let operands = [net.input(&[2, 3]), net.constant(&[3, 4])];
    let product = net.op(Builtin::BatchMatmul, &operands, ());
    let output = net.op(Builtin::Relu, &[product], ());
    (load(&net.model(&[output])).unwrap(), net.inputs)
}

#[test]
fn a_selection_has_what_rewrites_add_and_no_other_family() {
    let selection = inspect::selection(&[layer().0]).unwrap();
    for op in ["BATCH_MATMUL", "RELU", "MAP", "FULLY_CONNECTED"] {
        assert!(selection.ops.contains(&op), "{op}");
    }
    assert!(selection.ops.len() < 12 && !selection.rewrites.contains(&"sparse-expand"));
    assert!(selection.kernels.contains(&"gemm-f32"));
}

#[test]
fn a_rewrite_whose_op_is_left_out_is_dropped_and_a_needed_op_is_named() {
    static UNFUSED: Registry<3, 1> = Registry::new(["BATCH_MATMUL", "RELU", "MAP"], ["layer-matmul"]);
    static TOO_FEW: Registry<1, 0> = Registry::new(["BATCH_MATMUL"], []);
    let (model, inputs) = layer();
    let want = invoke(&mut Interpreter::new(&model).unwrap(), &inputs).unwrap();
    let mut small = Interpreter::with_options(&model, &Options::with_registry(&UNFUSED)).unwrap();
    assert_same(&invoke(&mut small, &inputs).unwrap(), &want, 1e-6, "the small registry");
    assert_eq!(plan_of(&mut small), ["BATCH_MATMUL", "RELU"]);
    let refused = Interpreter::with_options(&model, &Options::with_registry(&TOO_FEW));
    assert_fails(refused, ErrorKind::Unsupported, "RELU: this build has only the ops of other models");
}

#[test]
fn an_op_that_is_left_out_names_its_feature() {
    let mut net = Net::default();
    let input = net.input(&[1]);
    let output = net.op(Builtin::Neg, &[input], ());
    for (op, feature) in [("FlexStringLower", "text"), ("SignalWindow", "micro")] {
        net.graph.operators[0].code = OpCode::Custom(op.into());
        let model = load(&net.model(&[output])).unwrap();
        let refusal = Interpreter::with_options(&model, &Options::compact()).err().unwrap();
        assert!(refusal.to_string().contains(&format!("the cargo feature `{feature}`")), "{refusal}");
    }
}

#[test]
fn a_selection_has_the_rewrites_of_floats_only_for_floats() {
    for (dtype, is_selected) in [(DataType::F32, true), (DataType::I32, false)] {
        let mut net = Net::default();
        let input = net.input(&[2]);
        let output = net.op(Builtin::Mul, &[input, input], ());
        net.graph.tensors.iter_mut().for_each(|tensor| tensor.dtype = dtype);
        let selection = inspect::selection(&[load(&net.model(&[output])).unwrap()]).unwrap();
        assert_eq!(selection.rewrites.contains(&"multiply-add"), is_selected, "{dtype}");
        assert_eq!(selection.ops.contains(&"MUL_ADD"), is_selected, "{dtype}");
        assert!(!selection.has_custom_ops);
    }
}

#[test]
fn a_selection_passes_over_an_op_of_the_program_but_not_a_missing_one_of_tensorflow() {
    let mut net = Net::default();
    let input = net.input(&[2]);
    let custom = net.op(Builtin::Neg, &[input], ());
    let output = net.op(Builtin::Relu, &[custom], ());
    let mut select = |op: &str| {
        net.graph.operators[0].code = OpCode::Custom(op.into());
        inspect::selection(&[load(&net.model(&[output])).unwrap()])
    };
    let selection = select("Mine").unwrap();
    assert!(selection.has_custom_ops && selection.ops.contains(&"RELU"));
    assert_fails(select("FlexMissing"), ErrorKind::Unsupported, "FlexMissing");
}

#[test]
fn a_selection_has_the_kernel_of_a_node_that_waits_for_its_axes() {
    let mut net = Net::default();
    let operands = [net.input(&[2, 3]), net.feed(i32s(&[1], &[1]))];
    let output = net.op(Builtin::Mean, &operands, ());
    for id in [operands[0], output] {
        net.graph.tensors[id].dtype = DataType::I64;
    }
    let selection = inspect::selection(&[load(&net.model(&[output])).unwrap()]).unwrap();
    assert!(selection.kernels.contains(&"reduce-wide"));
}
