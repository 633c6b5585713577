use flintlite_tests::Attributes;
use flintlite_tests::prelude::*;

use super::i64s;

/// The options of a Flex op whose `NodeDef` sets these flags.
fn flags(names: &[&str]) -> Vec<u8> {
    names.iter().fold(Attributes::default(), |attributes, name| attributes.flag(name, true)).bytes()
}

pub fn cases() -> Vec<Case> {
    [matmul(), segments(), fill_empty_rows(), reshape()].into_iter().flatten().collect()
}

fn matmul() -> Vec<Case> {
    // The matrix is [[0, 1], [5, 0], [0, 0]], with its 5 in two parts.
    let op = |name, adjoints: &[&str], dense: Tensor| {
        Case::op(name, "FlexSparseTensorDenseMatMul", ())
            .custom_options(&flags(adjoints))
            .input(i64s(&[3, 2], &[1, 0, 0, 1, 1, 0]))
            .input(f32s(&[3], &[2., 1., 3.]))
            .constant(i64s(&[2], &[3, 2]))
            .input(dense)
    };
    let square = || f32s(&[2, 2], &[1., 2., 3., 4.]);
    vec![
        op("plain", &[], square()).gives(f32s(&[3, 2], &[3., 4., 5., 10., 0., 0.])),
        op("adjoint b", &["adjoint_b"], square()).gives(f32s(&[3, 2], &[2., 4., 5., 15., 0., 0.])),
        op("adjoint a", &["adjoint_a"], f32s(&[3, 1], &[1., 2., f32::NAN])).gives(f32s(&[2, 1], &[10., 1.])),
        op("depths differ", &["adjoint_a"], square()).gives(square()).refused("do not multiply"),
        op("a bad index", &[], square())
            .gives(f32s(&[3, 2], &[3., 4., 5., 10., 0., 0.]))
            .then(&[i64s(&[1, 2], &[3, 0]), f32s(&[1], &[1.]), square()], &[])
            .refused("index [3, 0], entry 0, is outside shape [3, 2]"),
    ]
}

fn segments() -> Vec<Case> {
    let ops =
        [("FlexSparseSegmentSum", 1.0), ("FlexSparseSegmentMean", 4.0), ("FlexSparseSegmentSqrtN", 2.0)];
    let case = |(code, divisor): (&str, f32)| {
        let lists =
            |rows: &[i32], segments: &[i64]| [i32s(&[rows.len()], rows), i64s(&[segments.len()], segments)];
        let [rows, segments] = lists(&[0, 1, 1, 1, 0], &[0, 0, 0, 0, 2]);
        Case::op("with an empty segment", code, ())
            .constant(f32s(&[2, 2], &[1., 2., 3., 4.]))
            .input(rows)
            .input(segments)
            .gives(f32s(&[3, 2], &[10. / divisor, 14. / divisor, 0., 0., 1., 2.]))
            .then(&lists(&[], &[]), &[f32s(&[0, 2], &[])])
            .then(&lists(&[0, 0], &[1, 0]), &[])
            .refused("segment id 0 is negative or out of order")
            .then(&lists(&[2], &[0]), &[])
            .refused("index 2 is outside a table of 2 rows")
    };
    ops.map(case).into()
}

fn fill_empty_rows() -> Vec<Case> {
    let op = |name, rows, values: Tensor, default: Tensor, filled: Tensor| {
        Case::op(name, "FlexSparseFillEmptyRows", ())
            .input(i64s(&[3, 2], &[2, 4, 0, 1, 2, 3]))
            .input(values)
            .input(i64s(&[2], &[rows, 5]))
            .constant(default)
            .gives(i64s(&[5, 2], &[0, 1, 1, 0, 2, 4, 2, 3, 3, 0]))
            .gives(filled)
            .gives(Tensor::of(&[4], &[false, true, false, true]))
            .gives(i64s(&[3], &[2, 0, 3]))
    };
    let numbers =
        |name, rows| op(name, rows, i32s(&[3], &[1, 2, 3]), i32s(&[], &[9]), i32s(&[5], &[2, 9, 1, 3, 9]));
    let words = Tensor::strings(&[3], &["a", "bb", "c"]);
    let dash = Tensor::strings(&[], &["-"]);
    vec![
        numbers("unsorted", 4),
        op("strings", 4, words, dash, Tensor::strings(&[5], &["bb", "-", "a", "c", "-"])),
        numbers("too few rows", 2).refused("index [2, 4], entry 0, is outside 2 rows"),
    ]
}

fn reshape() -> Vec<Case> {
    let op = |name, old: &[i64], new: &[i64]| {
        Case::op(name, "FlexSparseReshape", ())
            .input(i64s(&[2, 2], &[0, 5, 1, 2]))
            .input(i64s(&[2], old))
            .input(i64s(&[3], new))
    };
    let gives = |case: Case, indices, shape| case.gives(i64s(&[2, 3], indices)).gives(i64s(&[3], shape));
    let refused = |case, text| gives(case, &[0; 6], &[0; 3]).refused(text);
    vec![
        gives(op("an inferred axis", &[2, 6], &[3, -1, 2]), &[1, 0, 1, 2, 0, 0], &[3, 2, 2]),
        gives(op("long axes", &[2, 1 << 40], &[1, 1, -1]), &[0, 0, 5, 0, 0, (1 << 40) + 2], &[1, 1, 1 << 41]),
        refused(op("another size", &[2, 6], &[5, -1, 1]), "shape [2, 6] cannot become [5, -1, 1]"),
        refused(op("two inferred axes", &[2, 6], &[-1, -1, 1]), "cannot become"),
        refused(op("a bad index", &[3, 4], &[3, 2, 2]), "index [0, 5], entry 0, is outside shape [3, 4]"),
    ]
}
