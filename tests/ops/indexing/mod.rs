use flintlite::{Interpreter, inspect};
use flintlite_schema::Quantization;
use flintlite_tests::prelude::*;
use flintlite_tests::{invoke, load};
use half::f16;

use super::layout::{counting, refused};

pub fn cases() -> Vec<Case> {
    [gathers(), coordinates(), embeddings(), updates(), fills(), searches()].into_iter().flatten().collect()
}

fn gathers() -> Vec<Case> {
    let reverse = |name, lengths| {
        let options = options::ReverseSequence { seq_dim: 0, batch_dim: 1 };
        Case::op(name, Builtin::ReverseSequence, options).input(counting(&[3, 2])).input(list(lengths))
    };
    let gather =
        |name, axis, batch_dims| Case::op(name, Builtin::Gather, options::Gather { axis, batch_dims });
    let table = || f32s(&[2, 3], &[1., 2., 3., 4., 5., 6.]);
    vec![
        gather("columns", -1, 0)
            .input(table())
            .constant(i32s(&[2], &[2, 0]))
            .gives(f32s(&[2, 2], &[3., 1., 6., 4.])),
        gather("batched", 1, 1).input(table()).input(i32s(&[2], &[2, 0])).gives(f32s(&[2], &[3., 4.])),
        gather("strings", 0, 0)
            .constant(Tensor::strings(&[2], &["a", "bc"]))
            .input(i32s(&[3], &[1, 1, 0]))
            .gives(Tensor::strings(&[3], &["bc", "bc", "a"])),
        gather("a bad index, then a good one", 1, 0)
            .input(table())
            .input(i32s(&[], &[9]))
            .gives(table())
            .refused("subgraph 0, node 0 (GATHER): index 9 is outside axis 1 of length 3")
            .then(&[table(), i32s(&[1], &[1])], &[f32s(&[2, 1], &[2., 5.])]),
        gather("int4", 1, 0)
            .input(Tensor::raw(DataType::I4, &[2, 3], &[0x21, 0x43, 0x65]))
            .input(list(&[2]))
            .gives(Tensor::raw(DataType::I4, &[2, 1], &[0x63])),
        gather("enough for two threads", 1, 0)
            .input(counting(&[3, 3001]))
            .input(list(&(0..3001).collect::<Vec<_>>()))
            .gives(counting(&[3, 3001])),
        reverse("time first", &[2, 3]).gives(i32s(&[3, 2], &[3, 6, 1, 4, 5, 2])),
        refused(reverse("too long", &[0, 4]), "the length 4 is outside a sequence of 3"),
    ]
}

fn coordinates() -> Vec<Case> {
    let gather =
        |name, indices| Case::op(name, Builtin::GatherNd, ()).input(counting(&[2, 3])).input(indices);
    let scatter = |name, rows| {
        Case::op(name, Builtin::ScatterNd, ())
            .input(i32s(&[2, 1], rows))
            .input(counting(&[2, 2]))
            .constant(list(&[2, 2]))
    };
    vec![
        gather("elements", i32s(&[2, 2], &[1, 2, 0, 1])).gives(list(&[6, 2])),
        gather("a row", list(&[1])).gives(list(&[4, 5, 6])),
        gather("no axes", list(&[])).gives(counting(&[2, 3])),
        refused(gather("past a row's end", list(&[0, 3])), "index 3 is outside axis 1 of length 3"),
        refused(gather("too deep", list(&[0, 0, 0])), "no coordinates"),
        scatter("rows add up", &[1, 1]).gives(i32s(&[2, 2], &[0, 0, 4, 6])),
        refused(scatter("negative", &[0, -1]), "index -1 is outside axis 0"),
    ]
}

fn embeddings() -> Vec<Case> {
    let lookup =
        |name, ids, table| Case::op(name, Builtin::EmbeddingLookup, ()).input(list(ids)).constant(table);
    // 1, -2, 3, then -4, 5, -8.
    let nibbles = || Tensor::raw(DataType::I4, &[2, 3], &[0xe1, 0xc3, 0x85]);
    let halves = |shape: &[usize], values: &[f32]| {
        Tensor::of(shape, &values.iter().copied().map(f16::from_f32).collect::<Vec<_>>())
    };
    let blocks = Quantization::Blockwise { scales: 2, zero_points: None, block_size: 2 };
    let mut blockwise =
        lookup("blocks", &[1], Tensor::raw(DataType::I4, &[2, 4], &[0, 0, 0xe1, 0xc3]).with(blocks));
    blockwise.model.subgraphs[0].add(halves(&[2, 2], &[1., 1., 2., 0.5]));
    vec![
        lookup("plain", &[1, 0], counting(&[2, 2])).gives(i32s(&[2, 2], &[3, 4, 1, 2])),
        lookup("int4 rows of odd length", &[1, 0], nibbles().per_channel(&[1., 0.5], 0))
            .gives(f32s(&[2, 3], &[-2., 2.5, -4., 1., -2., 3.])),
        lookup("to f16", &[0], nibbles().quantized(2., 0)).gives(halves(&[1, 3], &[2., -4., 6.])),
        blockwise.gives(f32s(&[1, 4], &[2., -4., 1.5, -2.])),
        refused(lookup("a bad id", &[2], counting(&[2, 2])), "index 2 is outside axis 0 of length 2"),
        lookup("scales by column", &[0], nibbles().per_channel(&[1.; 3], 1))
            .gives(f32s(&[], &[0.]))
            .refused("one for each row"),
    ]
}

fn updates() -> Vec<Case> {
    let update =
        |name, part| Case::op(name, Builtin::DynamicUpdateSlice, ()).input(counting(&[2, 3])).input(part);
    let column = || i32s(&[2, 1], &[8, 9]);
    vec![
        update("the start is clamped", column())
            .input(list(&[0, 1]))
            .gives(i32s(&[2, 3], &[1, 8, 3, 4, 9, 6]))
            .then(&[counting(&[2, 3]), column(), list(&[-5, 7])], &[i32s(&[2, 3], &[1, 2, 8, 4, 5, 9])]),
        update("nothing", i32s(&[0, 0], &[])).input(list(&[2, 3])).gives(counting(&[2, 3])),
        refused(update("too large", counting(&[3, 1])).input(list(&[0, 0])), "does not fit"),
    ]
}

#[test]
fn a_chain_of_updates_copies_its_operand_once() {
    let mut graph = Subgraph::default();
    let inputs = [counting(&[1024]), list(&[0])];
    let [mut cache, zero] = inputs.each_ref().map(|input| graph.add_input(input));
    for start in [0, 2] {
        let start = graph.add(list(&[start]));
        cache = graph.apply(Builtin::DynamicUpdateSlice, &[cache, zero, start], (), &inputs[0]);
    }
    graph.outputs.push(cache);
    let mut interpreter = Interpreter::new(&load(&graph.into()).unwrap()).unwrap();
    let result = invoke(&mut interpreter, &inputs).unwrap().remove(0).data.unwrap();
    assert_eq!(bytemuck::cast_slice::<_, i32>(&result[..16]), [0, 2, 0, 4]);
    assert!(inspect::arena(&interpreter.main()).unwrap().bytes < 3 * 4096);
}

fn fills() -> Vec<Case> {
    let fill = |name, shape| Case::op(name, Builtin::Fill, ()).input(list(shape));
    let one_hot = |name, depth| {
        let case = Case::op(name, Builtin::OneHot, options::OneHot { axis: 0 }).input(list(&[0, 7, -1]));
        case.constant(list(&[depth])).input(list(&[5])).input(list(&[1]))
    };
    let range =
        |name, bounds: [Tensor; 3]| bounds.into_iter().fold(Case::op(name, Builtin::Range, ()), Case::input);
    let ints = |bounds: [i32; 3]| bounds.map(|x| list(&[x]));
    let floats = |bounds: [f32; 3]| bounds.map(|x| f32s(&[], &[x]));
    let set_diagonal = |name, values| {
        Case::op(name, Builtin::MatrixSetDiag, ()).input(counting(&[3, 2])).input(list(values))
    };
    vec![
        fill("sevens", &[1, 2]).input(i32s(&[], &[7])).gives(i32s(&[1, 2], &[7, 7])),
        fill("strings", &[2])
            .input(Tensor::strings(&[], &["ab"]))
            .gives(Tensor::strings(&[2], &["ab", "ab"])),
        refused(fill("negative", &[-1]).input(list(&[7])), "negative length"),
        Case::op("integers", Builtin::ZerosLike, ()).input(counting(&[2])).gives(list(&[0, 0])),
        refused(Case::op("another type", Builtin::ZerosLike, ()).input(noise(&[2], 1)), "must be float32"),
        one_hot("first axis", 2).gives(i32s(&[2, 3], &[5, 1, 1, 1, 1, 1])),
        Case::op("one element", Builtin::OneHot, ())
            .input(i32s(&[], &[0]))
            .constant(list(&[1]))
            .input(list(&[5]))
            .input(list(&[1]))
            .gives(list(&[5])),
        refused(one_hot("negative depth", -1), "negative length"),
        range("down", ints([5, 0, -2])).gives(list(&[5, 3, 1])),
        range("the widest", ints([i32::MIN, i32::MAX, i32::MAX])).gives(list(&[i32::MIN, -1, i32::MAX - 1])),
        range("floats", floats([0., 1.1, 0.5])).gives(f32s(&[3], &[0., 0.5, 1.])),
        refused(range("away from the limit", ints([0, 5, -1])), "steps of -1 do not lead from 0 to 5"),
        range("endless", floats([0., f32::INFINITY, 1.])).gives(f32s(&[], &[0.])).refused("past"),
        Case::op("a vector", Builtin::MatrixDiag, ())
            .input(list(&[1, 2]))
            .gives(i32s(&[2, 2], &[1, 0, 0, 2])),
        refused(Case::op("a scalar", Builtin::MatrixDiag, ()).input(i32s(&[], &[1])), "holds no matrices"),
        set_diagonal("tall", &[8, 9]).gives(i32s(&[3, 2], &[8, 2, 3, 9, 5, 6])),
        refused(set_diagonal("too long", &[7, 8, 9]), "is not the diagonal"),
    ]
}

fn searches() -> Vec<Case> {
    let bucketize = |name, boundaries: &[f32]| {
        Case::op(name, Builtin::Bucketize, options::Bucketize { boundaries: boundaries.to_vec() })
            .input(f32s(&[3], &[-1., 0., 9.]))
    };
    vec![
        Case::op("floats, then none", Builtin::Where, ())
            .input(f32s(&[2, 2], &[-0., 1., f32::NAN, 0.]))
            .gives(Tensor::of::<i64>(&[2, 2], &[0, 1, 1, 0]))
            .then(&[f32s(&[1], &[0.])], &[Tensor::of::<i64>(&[0, 1], &[])]),
        refused(Case::op("to int32", Builtin::Where, ()).input(list(&[1])), "no kernel"),
        bucketize("a boundary belongs above", &[0., 0., 5.]).gives(list(&[0, 2, 3])),
        refused(bucketize("unsorted", &[1., 0.]), "0 follows 1"),
    ]
}
