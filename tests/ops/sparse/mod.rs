mod algebra;
mod flex;
mod pruned;

use flintlite_tests::prelude::*;
use flintlite_tests::sparse::{BLOCKS_1X4, CSR, Layout};
use half::f16;

/// Layouts of a matrix whose lengths are multiples of 4.
const LAYOUTS: [Layout; 9] = [
    CSR,
    BLOCKS_1X4,
    Layout { levels: "dd", ..CSR },
    Layout { levels: "sd", ..CSR },
    Layout { levels: "ss", ..CSR },
    Layout { order: &[1, 0], ..CSR },
    Layout { levels: "dsdd", order: &[0, 1, 2, 3], blocks: &[(0, 4), (1, 4)] },
    Layout { levels: "ssdd", order: &[1, 0, 3, 2], blocks: &[(0, 2), (1, 2)] },
    Layout { levels: "dds", order: &[0, 2, 1], blocks: &[(1, 4)] },
];

fn i64s(shape: &[usize], values: &[i64]) -> Tensor {
    Tensor::of(shape, values)
}

/// Quarters as float32, float16 and int8.
fn in_each_type(shape: &[usize], values: &[f32]) -> [Tensor; 3] {
    let halves: Vec<_> = values.iter().copied().map(f16::from_f32).collect();
    let steps: Vec<_> = values.iter().map(|value| (value * 4.0) as i8).collect();
    [f32s(shape, values), Tensor::of(shape, &halves), Tensor::of(shape, &steps).quantized(0.25, 0)]
}

pub fn cases() -> Vec<Case> {
    [to_dense(), densify(), lookup(), flex::cases()].into_iter().flatten().collect()
}

fn to_dense() -> Vec<Case> {
    let op = |name, validate_indices, indices: Tensor, shape: &[i32]| {
        Case::op(name, Builtin::SparseToDense, options::SparseToDense { validate_indices })
            .input(indices)
            .constant(i32s(&[shape.len()], shape))
    };
    let matrix = |name, validate, indices: &[i64]| {
        op(name, validate, i64s(&[3, 2], indices), &[2, 2])
            .input(f32s(&[3], &[1., 2., 3.]))
            .input(f32s(&[], &[9.]))
            .gives(f32s(&[2, 2], &[9., 2., 9., 3.]))
    };
    let one = i32s(&[], &[1]);
    let none = i32s(&[], &[0]);
    vec![
        matrix("the last of repeats wins", false, &[1, 1, 0, 1, 1, 1]),
        matrix("unsorted", true, &[1, 1, 0, 1, 1, 1]).refused("index [0, 1], entry 1, is out of order"),
        matrix("repeated", true, &[0, 1, 1, 1, 1, 1]).refused("index [1, 1], entry 2, is repeated"),
        matrix("outside", false, &[0, 0, 0, 2, 1, 1])
            .refused("index [0, 2], entry 1, is outside shape [2, 2]"),
        matrix("negative", false, &[0, 0, 0, 1, -1, 1]).refused("index [-1, 1], entry 2, is outside"),
        op("a scalar index", false, i32s(&[], &[2]), &[3])
            .input(one.clone())
            .input(none.clone())
            .gives(i32s(&[3], &[0, 0, 1])),
        op(
            "rank 8, one value for all",
            true,
            i32s(&[2, 8], &[[0; 8], [1, 0, 0, 0, 0, 0, 0, 1]].concat()),
            &[2, 1, 1, 1, 1, 1, 1, 2],
        )
        .input(one.clone())
        .input(none.clone())
        .gives(i32s(&[2, 1, 1, 1, 1, 1, 1, 2], &[1, 0, 0, 1])),
        op("strings", false, i32s(&[2], &[2, 0]), &[3])
            .input(Tensor::strings(&[2], &["c", "aa"]))
            .input(Tensor::strings(&[], &["-"]))
            .gives(Tensor::strings(&[3], &["aa", "-", "c"])),
        op("too few values", false, i32s(&[2], &[0, 1]), &[3])
            .input(i32s(&[1], &[1]))
            .input(none.clone())
            .gives(none.clone())
            .refused("2 indices have values of shape [1]"),
        Case::op("a shape known while running", Builtin::SparseToDense, ())
            .constant(one.clone())
            .input(i64s(&[1], &[2]))
            .constant(one)
            .constant(none)
            .gives(i32s(&[2], &[0, 1]))
            .then(&[i64s(&[1], &[3])], &[i32s(&[3], &[0, 1, 0])])
            .then(&[i64s(&[1], &[-3])], &[])
            .refused("negative length"),
    ]
}

fn densify() -> Vec<Case> {
    let op = |name: &str, constant| Case::op(name, Builtin::Densify, ()).constant(constant);
    let mut cases =
        vec![op("a dense input", noise(&[2], 1)).gives(noise(&[2], 1)).refused("is no sparse constant")];
    let mut bare = Subgraph::default();
    bare.outputs = vec![bare.add(LAYOUTS[0].store(&noise(&[8, 12], 1)))];
    cases.push(Case::graph("a sparse output", bare).then(&[], &[]).refused("no DENSIFY"));
    for layout in LAYOUTS {
        for dense in in_each_type(&[8, 12], &Net::seeded(1).pruned(96, 0.1, 1)) {
            cases.push(op(&format!("{layout:?}"), layout.store(&dense)).gives(dense).tolerance(0.0));
        }
    }
    cases
}

fn lookup() -> Vec<Case> {
    use options::Combiner::{Mean, SqrtN, Sum};
    let op = |name, combiner, ids: &[i32], last_bag| {
        Case::op(name, Builtin::EmbeddingLookupSparse, options::EmbeddingLookupSparse { combiner })
            .input(i32s(&[3], ids))
            .input(i32s(&[3, 2], &[0, 0, 0, 1, last_bag, 0]))
            .input(i32s(&[2], &[3, 2]))
            .input(f32s(&[3], &[3., 4., 2.]))
            .constant(f32s(&[2, 2], &[7., 35., 0., 70.]))
    };
    let bags = |first: [f32; 2], last: [f32; 2]| f32s(&[3, 2], &[first, [0.; 2], last].concat());
    let long = Case::op(
        "a long bag",
        Builtin::EmbeddingLookupSparse,
        options::EmbeddingLookupSparse { combiner: Mean },
    )
    .input(i32s(&[150], &[1; 150]))
    .input(i32s(&[150, 1], &[0; 150]))
    .constant(i32s(&[1], &[150]))
    .input(f32s(&[150], &[1.; 150]))
    .constant(f32s(&[2, 19], &[[0.; 19], [3.; 19]].concat()))
    .gives(f32s(&[19], &[3.; 19]));
    vec![
        op("sum", Sum, &[0, 1, 1], 2).gives(bags([21., 385.], [0., 140.])),
        op("mean", Mean, &[0, 1, 1], 2).gives(bags([3., 55.], [0., 70.])),
        op("sqrtn", SqrtN, &[0, 1, 1], 2).gives(bags([4.2, 77.], [0., 70.])),
        op("a bad id", Sum, &[0, 2, 1], 2)
            .gives(noise(&[1], 1))
            .refused("index 2 is outside a table of 2 rows"),
        op("a bad bag", Sum, &[0, 1, 1], -1)
            .gives(noise(&[1], 1))
            .refused("index [-1], entry 2, is outside shape [3]"),
        long,
    ]
}
