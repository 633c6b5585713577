mod in_place;
mod random_graphs;
mod rewrites;
mod streams;

use flintlite_tests::prelude::*;

/// 1, 2, 3 and so on.
pub fn counting(shape: &[usize]) -> Tensor {
    i32s(shape, &(1..=shape.iter().product::<usize>() as i32).collect::<Vec<_>>())
}

/// A case whose first input is `[[1, 2, 3], [4, 5, 6]]`.
fn on_matrix(name: &str, code: Builtin, options: impl Into<options::Options>) -> Case {
    Case::op(name, code, options).input(counting(&[2, 3]))
}

pub fn refused(case: Case, text: &'static str) -> Case {
    case.gives(list(&[0])).refused(text)
}

pub fn cases() -> Vec<Case> {
    [shapes(), views(), slices(), pads(), joins(), blocks()].into_iter().flatten().collect()
}

fn shapes() -> Vec<Case> {
    let squeeze =
        |name, axis| Case::op(name, Builtin::Squeeze, options::Squeeze { squeeze_dims: vec![axis] });
    let broadcast =
        |name, other| Case::op(name, Builtin::BroadcastArgs, ()).input(list(&[2, 1])).input(list(other));
    vec![
        on_matrix("inferred", Builtin::Reshape, ()).constant(list(&[-1, 2])).gives(counting(&[3, 2])),
        on_matrix("by options", Builtin::Reshape, options::Reshape { new_shape: vec![6] })
            .gives(counting(&[6])),
        refused(
            on_matrix("a bad shape, then a good one", Builtin::Reshape, ()).input(list(&[4])),
            "cannot become [4]",
        )
        .then(&[counting(&[2, 3]), list(&[6])], &[counting(&[6])]),
        squeeze("one axis", -1).input(counting(&[1, 2, 1])).gives(counting(&[1, 2])),
        refused(squeeze("a long axis", 1).input(counting(&[1, 2])), "not of length 1"),
        on_matrix("last", Builtin::ExpandDims, ()).constant(list(&[-1])).gives(counting(&[2, 3, 1])),
        refused(on_matrix("too far", Builtin::ExpandDims, ()).constant(list(&[3])), "a new axis 3"),
        on_matrix("resized", Builtin::Shape, ()).gives(list(&[2, 3])).then(&[counting(&[0])], &[list(&[0])]),
        on_matrix("floats", Builtin::Shape, ()).gives(f32s(&[], &[0.])).refused("no kernel"),
        on_matrix("matrix", Builtin::Rank, ()).gives(i32s(&[], &[2])),
        on_matrix("floats", Builtin::Rank, ()).gives(f32s(&[], &[0.])).refused("no kernel"),
        broadcast("ranks differ", &[3]).gives(list(&[2, 3])),
        refused(broadcast("unequal", &[3, 1]), "do not broadcast"),
    ]
}

fn views() -> Vec<Case> {
    let with = |name, code, values| on_matrix(name, code, ()).constant(list(values));
    vec![
        with("matrix", Builtin::Transpose, &[1, 0]).gives(i32s(&[3, 2], &[1, 4, 2, 5, 3, 6])),
        Case::op("int4", Builtin::Transpose, ())
            .input(Tensor::raw(DataType::I4, &[2, 3], &[0x21, 0x43, 0x65]))
            .constant(list(&[1, 0]))
            .gives(Tensor::raw(DataType::I4, &[3, 2], &[0x41, 0x52, 0x63])),
        refused(with("an axis twice", Builtin::Transpose, &[1, 1]), "is no order"),
        with("both axes", Builtin::ReverseV2, &[0, -1]).gives(i32s(&[2, 3], &[6, 5, 4, 3, 2, 1])),
        refused(with("an axis twice", Builtin::ReverseV2, &[1, -1]), "reversed twice"),
        with("columns", Builtin::Tile, &[1, 2]).gives(i32s(&[2, 6], &[1, 2, 3, 1, 2, 3, 4, 5, 6, 4, 5, 6])),
        Case::op("strings", Builtin::Tile, ())
            .input(Tensor::strings(&[2], &["", "ab"]))
            .constant(list(&[2]))
            .gives(Tensor::strings(&[4], &["", "ab", "", "ab"])),
        refused(with("negative", Builtin::Tile, &[1, -1]), "cannot be tiled"),
        refused(with("absurd", Builtin::Tile, &[1 << 29, 1 << 29]), "more than 2^56"),
        Case::op("a column", Builtin::BroadcastTo, ())
            .input(counting(&[2, 1]))
            .constant(list(&[1, 2, 3]))
            .gives(i32s(&[1, 2, 3], &[1, 1, 1, 2, 2, 2])),
        refused(with("unequal", Builtin::BroadcastTo, &[2, 4]), "does not broadcast"),
    ]
}

fn slices() -> Vec<Case> {
    let strided = |name, options: options::StridedSlice, bounds: [&[i32]; 3]| {
        bounds
            .into_iter()
            .fold(on_matrix(name, Builtin::StridedSlice, options), |case, values| case.constant(list(values)))
    };
    let masks = options::StridedSlice::default;
    vec![
        on_matrix("the rest", Builtin::Slice, ())
            .constant(list(&[1, 1]))
            .constant(list(&[1, -1]))
            .gives(i32s(&[1, 2], &[5, 6])),
        on_matrix("a start that moves", Builtin::Slice, ())
            .input(list(&[0, 1]))
            .constant(list(&[2, 1]))
            .gives(i32s(&[2, 1], &[2, 5]))
            .then(&[counting(&[2, 3]), list(&[0, 2])], &[i32s(&[2, 1], &[3, 6])])
            .then(&[counting(&[2, 3]), list(&[0, 3])], &[])
            .refused("a slice of size 1 from 3 is outside axis 1 of length 3"),
        strided("backward", options::StridedSlice { end_mask: 2, ..masks() }, [&[0, -1], &[9, 0], &[1, -2]])
            .gives(i32s(&[2, 2], &[3, 1, 6, 4])),
        strided(
            "[None, ..., 1]",
            options::StridedSlice { new_axis_mask: 1, ellipsis_mask: 2, shrink_axis_mask: 4, ..masks() },
            [&[0, 0, 1], &[0, 0, 2], &[1, 1, 1]],
        )
        .gives(i32s(&[1, 2], &[2, 5])),
        strided("empty", masks(), [&[1], &[1], &[1]]).gives(i32s(&[0, 3], &[])),
        refused(strided("no stride", masks(), [&[0], &[1], &[0]]), "the stride of axis 0 is 0"),
    ]
}

fn pads() -> Vec<Case> {
    let edges = |before, after| i32s(&[1, 2], &[before, after]);
    let on_row = |name, code| Case::op(name, code, ()).input(counting(&[3]));
    let mirror =
        |name, mode| Case::op(name, Builtin::MirrorPad, options::MirrorPad { mode }).input(counting(&[3]));
    let bytes = |values: &[i8]| Tensor::of(&[values.len()], values).quantized(0.5, -3);
    vec![
        Case::op("with the zero point", Builtin::Pad, ())
            .input(bytes(&[7]))
            .constant(edges(1, 2))
            .gives(bytes(&[-3, 7, -3, -3])),
        refused(on_row("negative", Builtin::Pad).constant(edges(-1, 0)), "must be from 0"),
        on_row("nines", Builtin::Padv2).constant(edges(1, 1)).input(list(&[9])).gives(list(&[9, 1, 2, 3, 9])),
        refused(
            on_row("two values", Builtin::Padv2).constant(edges(1, 1)).input(list(&[9, 9])),
            "one element",
        ),
        mirror("reflected", options::MirrorMode::Reflect)
            .constant(edges(2, 1))
            .gives(list(&[3, 2, 1, 2, 3, 2])),
        mirror("symmetric", options::MirrorMode::Symmetric)
            .constant(edges(1, 3))
            .gives(list(&[1, 1, 2, 3, 3, 2, 1])),
        refused(mirror("too far", options::MirrorMode::Reflect).constant(edges(3, 0)), "cannot mirror 3"),
        on_row("by two", Builtin::Dilate)
            .constant(list(&[2]))
            .constant(list(&[9]))
            .gives(list(&[1, 9, 2, 9, 3])),
        refused(
            on_row("by none", Builtin::Dilate).constant(list(&[0])).constant(list(&[9])),
            "cannot be dilated",
        ),
    ]
}

fn joins() -> Vec<Case> {
    let along = |axis| options::Concatenation { axis, activation: Activation::None };
    let pack = |name| {
        Case::op(name, Builtin::Pack, options::Pack { values_count: 2, axis: -1 }).input(list(&[1, 2]))
    };
    let unpack = |name| on_matrix(name, Builtin::Unpack, options::Unpack { num: 2, axis: 0 });
    let split =
        |name, axis| Case::op(name, Builtin::Split, ()).constant(list(&[axis])).input(counting(&[2, 3]));
    let split_v =
        |name, sizes| on_matrix(name, Builtin::SplitV, ()).constant(list(sizes)).constant(list(&[1]));
    let bytes = |values: &[u8], scale| Tensor::of(&[values.len()], values).quantized(scale, 10);
    vec![
        on_matrix("columns", Builtin::Concatenation, along(-1))
            .input(i32s(&[2, 0], &[]))
            .input(i32s(&[2, 1], &[8, 9]))
            .gives(i32s(&[2, 4], &[1, 2, 3, 8, 4, 5, 6, 9])),
        Case::op("rescaled", Builtin::Concatenation, along(0))
            .input(bytes(&[14], 1.))
            .input(bytes(&[14, 255], 2.))
            .gives(bytes(&[14, 18, 255], 1.)),
        refused(
            on_matrix("unequal", Builtin::Concatenation, along(0)).input(counting(&[2, 2])),
            "cannot be joined",
        ),
        pack("last").input(list(&[3, 4])).gives(i32s(&[2, 2], &[1, 3, 2, 4])),
        refused(pack("unequal").input(list(&[3])), "input 1 has shape [1]"),
        unpack("rows").gives(list(&[1, 2, 3])).gives(list(&[4, 5, 6])),
        refused(unpack("too few"), "does not unpack into 1"),
        split("rows", 0).gives(counting(&[1, 3])).gives(i32s(&[1, 3], &[4, 5, 6])),
        refused(split("uneven", 1).gives(list(&[0])), "2 equal parts"),
        split_v("inferred", &[1, -1]).gives(i32s(&[2, 1], &[1, 4])).gives(i32s(&[2, 2], &[2, 3, 5, 6])),
        refused(split_v("too long", &[4]), "does not split"),
    ]
}

fn blocks() -> Vec<Case> {
    let space = || counting(&[1, 2, 4, 1]);
    let depth = || i32s(&[1, 1, 2, 4], &[1, 2, 5, 6, 3, 4, 7, 8]);
    let to_depth =
        |name, block_size| Case::op(name, Builtin::SpaceToDepth, options::SpaceToDepth { block_size });
    let to_space =
        |name, block_size| Case::op(name, Builtin::DepthToSpace, options::DepthToSpace { block_size });
    let row = || counting(&[1, 3, 1]);
    let batches = || i32s(&[2, 2, 1], &[0, 2, 1, 3]);
    let batched = |name, code, input, before| {
        Case::op(name, code, ()).input(input).constant(list(&[2])).constant(i32s(&[1, 2], &[before, 0]))
    };
    vec![
        to_depth("pairs", 2).input(space()).gives(depth()),
        refused(to_depth("uneven", 4).input(space()), "not made of blocks of 4"),
        to_space("pairs", 2).input(depth()).gives(space()),
        refused(to_space("no block", 0).input(depth()), "the block size 0"),
        batched("padded", Builtin::SpaceToBatchNd, row(), 1).gives(batches()),
        refused(batched("uneven", Builtin::SpaceToBatchNd, row(), 0), "no multiple of 2"),
        batched("cropped", Builtin::BatchToSpaceNd, batches(), 1).gives(row()),
        refused(batched("cropped away", Builtin::BatchToSpaceNd, batches(), 5), "cannot be cropped"),
    ]
}
