use Builtin::*;
use flintlite::op::{Eval, Kernel, Prepare};
use flintlite::{Interpreter, Options};
use flintlite_tests::prelude::*;
use flintlite_tests::{assert_same, invoke, load};

use super::counting;

fn on_table(name: &str, code: Builtin, options: impl Into<options::Options>) -> Case {
    Case::op(name, code, options).input(counting(&[2, 3]))
}

fn views() -> Vec<Case> {
    let transpose = |name, permutation| {
        on_table(name, StablehloTranspose, options::StablehloTranspose { permutation })
            .gives(i32s(&[3, 2], &[0, 3, 1, 4, 2, 5]))
    };
    let slice = |name, limit| {
        let options = options::StablehloSlice {
            start_indices: vec![1, 0],
            limit_indices: vec![2, limit],
            strides: vec![1, 2],
        };
        on_table(name, StablehloSlice, options).gives(i32s(&[1, 2], &[3, 5]))
    };
    let broadcast = |name, broadcast_dimensions| {
        on_table(name, StablehloBroadcastInDim, options::StablehloBroadcastInDim { broadcast_dimensions })
            .gives(i32s(&[3, 2, 2], &[0, 3, 0, 3, 1, 4, 1, 4, 2, 5, 2, 5]))
    };
    let join = |name, dimension| {
        on_table(name, StablehloConcatenate, options::StablehloConcatenate { dimension })
            .input(counting(&[2, 1]))
            .gives(i32s(&[2, 4], &[0, 1, 2, 0, 3, 4, 5, 1]))
    };
    let iota = |name, iota_dimension| {
        Case::op(name, StablehloIota, options::StablehloIota { iota_dimension })
            .gives(f32s(&[2, 2], &[0., 0., 1., 1.]))
    };
    let pad = |name, low| {
        let options = options::StablehloPad {
            edge_padding_low: vec![0, low],
            edge_padding_high: vec![-1, 1],
            interior_padding: vec![0, 1],
        };
        on_table(name, StablehloPad, options).input(scalar(9)).gives(i32s(&[1, 5], &[9, 1, 9, 2, 9]))
    };
    vec![
        on_table("flat", StablehloReshape, ()).gives(counting(&[6])),
        on_table("too few", StablehloReshape, ()).gives(counting(&[5])).refused("cannot become [5]"),
        transpose("a matrix", vec![1, 0]),
        transpose("a repeat", vec![1, 1]).refused("dimension 1 is repeated in the permutation"),
        slice("strided", 3),
        slice("past the end", 4).refused("0 to 4 is no slice of axis 1 of length 3"),
        broadcast("transposing", vec![2, 0]),
        broadcast("a misfit", vec![0, 1]).refused("cannot become dimensions [0, 1]"),
        join("columns", 1),
        join("a bad axis", -1).refused("dimension -1 of the concatenation"),
        iota("rows", 0),
        iota("a bad axis", 2).refused("dimension 2 of the iota"),
        pad("spreads and crops", -1),
        pad("crops too much", -9).refused("negative length"),
    ]
}

fn picks() -> Vec<Case> {
    let slice = |name, size| {
        on_table(name, StablehloDynamicSlice, options::StablehloDynamicSlice { slice_sizes: vec![1, size] })
            .input(scalar(-4))
            .input(scalar(2))
            .gives(i32s(&[1, 2], &[1, 2]))
    };
    let update =
        |name| on_table(name, StablehloDynamicUpdateSlice, ()).input(i32s(&[1, 1], &[9])).input(scalar(7));
    let gather = |name, start_index_map| {
        let offset_dims = vec![0];
        let collapsed_slice_dims = vec![1];
        let slice_sizes = vec![2, 1];
        let options = options::StablehloGather {
            offset_dims,
            collapsed_slice_dims,
            start_index_map,
            index_vector_dim: 1,
            slice_sizes,
            indices_are_sorted: false,
        };
        on_table(name, StablehloGather, options)
            .input(i32s(&[2], &[9, 1]))
            .gives(i32s(&[2, 2], &[2, 1, 5, 4]))
    };
    vec![
        slice("clamped", 2),
        slice("too long", 4).refused("slices of shape [1, 4] do not fit"),
        update("clamped").input(scalar(1)).gives(i32s(&[2, 3], &[0, 1, 2, 3, 9, 5])),
        update("too few starts").gives(scalar(0)).refused("needs 2 scalars"),
        gather("clamped columns", vec![1]),
        gather("a long index map", vec![0, 1]).refused("cannot address dimensions [0, 1]"),
    ]
}

/// The first blocks for a key and counter of zero, as Random123 lists them.
fn random_bits() -> Vec<Case> {
    let generate = |algorithm, state: &[u64], bits: &[u32]| {
        Case::op("zeros", StablehloRngBitGenerator, options::StablehloRngBitGenerator { algorithm })
            .input(Tensor::of(&[state.len()], &vec![0u64; state.len()]))
            .gives(Tensor::of(&[state.len()], state))
            .gives(Tensor::of(&[bits.len()], bits))
    };
    vec![
        generate(options::RngAlgorithm::ThreeFry, &[0, 1], &[0x6b20_0159, 0x99ba_4efe]),
        generate(options::RngAlgorithm::Philox, &[0, 1, 0], &[0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c]),
        generate(options::RngAlgorithm::ThreeFry, &[0, 1, 0], &[0]).refused("has no state of shape [3]"),
    ]
}

fn call(target: &str, backend_config: &str) -> Case {
    let call_target_name = target.into();
    let backend_config = backend_config.into();
    Case::op(
        target,
        StablehloCustomCall,
        options::StablehloCustomCall { call_target_name, backend_config, ..Default::default() },
    )
}

pub fn cases() -> Vec<Case> {
    let calls = vec![
        call("FlexErf", "").input(f32s(&[], &[1.])).gives(f32s(&[], &[0.842_700_8])),
        call("nothing", "").input(scalar(1)).gives(scalar(1)).refused("nothing: there is no such op"),
    ];
    [views(), picks(), random_bits(), calls].into_iter().flatten().collect()
}

#[test]
fn a_custom_call_reaches_the_users_op_with_its_configuration() {
    struct Length(i32);

    impl Kernel for Length {
        fn prepare(node: &mut Prepare) -> flintlite::Result<Self> {
            node.set_output_shape(0, &[]).map(|()| Self(node.custom_options().len() as i32))
        }

        fn eval(&mut self, io: &mut Eval) -> flintlite::Result<()> {
            io.output(0).map(|output| output[0] = self.0)
        }
    }

    let model = load(&call("length", "four").gives(scalar(0)).model).unwrap();
    let mut interpreter =
        Interpreter::with_options(&model, &Options::new().custom_op("length", Length::prepare)).unwrap();
    assert_same(&invoke(&mut interpreter, &[]).unwrap(), &[scalar(4)], 0.0, "length");
}
