use flintlite_tests::Counting;
use flintlite_tests::prelude::*;

use crate::limited;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The graph has weights to pack, a shape to fold and a pair of nodes to fuse.
#[test]
fn resizing_back_and_forth_leaks_nothing() {
    let mut graph = Subgraph::default();
    let like = Tensor::new(DataType::F32, &[1, 4]);
    let operands = [graph.add_input(&like), graph.add(noise(&[4, 4], 0))];
    let product = graph.apply(Builtin::FullyConnected, &operands, (), &like);
    let shape = options::Shape { out_type: DataType::I32 };
    graph.outputs = vec![
        graph.apply(Builtin::Relu, &[product], (), &like),
        graph.apply(Builtin::Shape, &operands[..1], shape, &i32s(&[0], &[])),
    ];
    let mut interpreter = limited(&graph.into(), |limits| limits.memory = 1 << 20).unwrap();
    let mut held_after = |resizes: usize| {
        for turn in 0..resizes {
            interpreter.resize_input(0, &[[1, 19][turn % 2], 4]).unwrap();
            interpreter.invoke().unwrap();
        }
        Counting::held()
    };
    assert_eq!(held_after(2), held_after(100_000));
}
