use Builtin::*;
use flintlite_tests::prelude::*;
use flintlite_tests::{assert_same, invoke, load};

use super::counting;

fn dot(name: &str, left_axis: i64, left: Tensor, right: Tensor) -> Case {
    let lhs_contracting_dimensions = vec![left_axis];
    let rhs_contracting_dimensions = vec![0];
    let options = options::StablehloDotGeneral {
        lhs_contracting_dimensions,
        rhs_contracting_dimensions,
        ..Default::default()
    };
    Case::op(name, StablehloDotGeneral, options).input(left).constant(right)
}

/// Channels first, with `spatial` further axes.
fn convolution(spatial: i64) -> options::StablehloConvolution {
    let axes = || (2..2 + spatial).collect();
    options::StablehloConvolution {
        input_feature_dimension: 1,
        input_spatial_dimensions: axes(),
        kernel_input_feature_dimension: 1,
        kernel_spatial_dimensions: axes(),
        output_feature_dimension: 1,
        output_spatial_dimensions: axes(),
        feature_group_count: 1,
        batch_group_count: 1,
        ..Default::default()
    }
}

pub fn cases() -> Vec<Case> {
    let bytes = |shape: &[usize]| Tensor::of(shape, &[100i8, -100]);
    let transposed = |name, feature_group_count| {
        let padding = vec![1, 1];
        let lhs_dilation = vec![2];
        let window_reversal = vec![1];
        let options = options::StablehloConvolution {
            padding,
            lhs_dilation,
            window_reversal,
            feature_group_count,
            ..convolution(1)
        };
        Case::op(name, StablehloConvolution, options)
            .input(f32s(&[1, 1, 2], &[1., 10.]))
            .constant(f32s(&[1, 1, 2], &[2., 3.]))
            .gives(f32s(&[1, 1, 4], &[2., 3., 20., 30.]))
    };
    vec![
        dot("transposed", 0, f32s(&[2, 2], &[1., 2., 3., 4.]), f32s(&[2], &[1., 10.]))
            .gives(f32s(&[2], &[31., 42.])),
        dot("widening", 0, bytes(&[2]), bytes(&[2, 1])).gives(i32s(&[1], &[20_000])),
        dot("quantized", 0, bytes(&[2]).quantized(0.5, 0), bytes(&[2]).quantized(0.5, 0))
            .gives(Tensor::of(&[], &[51i8]).quantized(100.0, 1)),
        dot("a misfit", 1, counting(&[2, 3]), counting(&[2]))
            .gives(counting(&[2]))
            .refused("lengths [3] on the left, but [2] on the right"),
        transposed("transposed", 1),
        transposed("too many groups", 2).refused("do not fit 1 channels in 2 groups"),
    ]
}

/// Floats go to CONV_2D and DEPTHWISE_CONV_2D, and integers to a product of patches.
#[test]
fn both_lowerings_of_a_convolution_agree() {
    for (feature_group_count, batch_group_count, depth) in [(1, 1, 4), (2, 1, 2), (4, 1, 1), (1, 2, 4)] {
        let options = options::StablehloConvolution {
            window_strides: vec![2, 1],
            rhs_dilation: vec![1, 2],
            padding: vec![1, 0, -1, 2],
            feature_group_count,
            batch_group_count,
            ..convolution(2)
        };
        let [floats, integers] = [DataType::F32, DataType::I32].map(|dtype| {
            let mut graph = Subgraph::default();
            let input = noise_i8(&[2, 4, 6, 7], 1);
            let operands = [graph.add_input(&input), graph.add(noise_i8(&[8, depth, 3, 2], 2))];
            let result =
                graph.apply(StablehloConvolution, &operands, options.clone(), &Tensor::new(dtype, &[]));
            graph.outputs = vec![graph.apply(Cast, &[result], (), &Tensor::new(DataType::F32, &[]))];
            invoke(&mut flintlite::Interpreter::new(&load(&graph.into()).unwrap()).unwrap(), &[input])
                .unwrap()
        });
        assert_same(&floats, &integers, 1e-5, "convolution");
    }
}

#[test]
fn lowered_ops_are_fused_even_where_shapes_are_known_only_while_running() {
    let inputs = [noise(&[5, 7], 1), list(&[5, 7])];
    let [plain, hidden] = [false, true].map(|hides_shape| {
        let mut model = dot("", 1, inputs[0].clone(), noise(&[7, 3], 2)).gives(f32s(&[], &[0.])).model;
        let graph = &mut model.subgraphs[0];
        let operands = [graph.inputs[0], graph.add_input(&inputs[1])];
        if hides_shape {
            graph.operators[0].inputs[0] = Some(graph.apply(Builtin::Reshape, &operands, (), &inputs[0]));
            graph.operators.rotate_right(1);
        }
        let mut interpreter = flintlite::Interpreter::new(&load(&model).unwrap()).unwrap();
        let results = invoke(&mut interpreter, &inputs).unwrap();
        assert!(flintlite_tests::plan_of(&mut interpreter).contains(&"FULLY_CONNECTED".into()));
        results
    });
    assert_same(&hidden, &plain, 0.0, "dot_general");
}
