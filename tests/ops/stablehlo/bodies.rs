//! The ops that run a subgraph over scalars.

use Builtin::*;
use flintlite_tests::prelude::*;

use super::counting;

/// A subgraph over `count` int32 scalars, which have the first indices.
fn body(count: usize, build: impl FnOnce(&mut Subgraph) -> Vec<usize>) -> Subgraph {
    let mut graph = Subgraph::default();
    for _ in 0..count {
        graph.add_input(&scalar(0));
    }
    graph.outputs = build(&mut graph);
    graph
}

fn int(graph: &mut Subgraph, code: Builtin, inputs: &[usize]) -> usize {
    graph.apply(code, inputs, (), &scalar(0))
}

fn flag(graph: &mut Subgraph, code: Builtin, inputs: &[usize]) -> usize {
    graph.apply(code, inputs, (), &Tensor::of(&[], &[false]))
}

fn one_op(code: Builtin) -> Subgraph {
    body(2, |graph| vec![int(graph, code, &[0, 1])])
}

/// `a - (0 - b)`, which no shortcut knows.
fn roundabout_sum(graph: &mut Subgraph) -> Vec<usize> {
    let zero = graph.add(scalar(0));
    let negated = int(graph, StablehloSubtract, &[zero, 1]);
    vec![int(graph, Sub, &[0, negated])]
}

/// Composes the maps `x * a + b`, which is associative and not commutative.
fn composition() -> Subgraph {
    body(4, |graph| {
        let scaled = int(graph, Mul, &[1, 2]);
        vec![int(graph, Mul, &[0, 2]), int(graph, Add, &[scaled, 3])]
    })
}

fn with_body(name: &str, code: Builtin, options: impl Into<options::Options>, body: Subgraph) -> Case {
    let mut case = Case::op(name, code, options);
    case.model.subgraphs.push(body);
    case
}

fn reduce(name: &str, dimensions: &[i64], body: Subgraph) -> Case {
    with_body(
        name,
        StablehloReduce,
        options::StablehloReduce { dimensions: dimensions.into(), body: 1 },
        body,
    )
}

fn reductions() -> Vec<Case> {
    let rows = |name, dimensions: &[i64], body, start| {
        reduce(name, dimensions, body).input(counting(&[2, 3])).input(start).gives(i32s(&[2], &[13, 22]))
    };
    let not_elementwise = body(2, |graph| {
        let pair = int(graph, Pack, &[0, 1]);
        let axis = graph.add(scalar(0));
        vec![int(graph, Sum, &[pair, axis])]
    });
    let quotient = body(2, |graph| {
        let product = int(graph, Mul, &[0, 1]);
        let one = int(graph, Div, &[1, 1]);
        vec![int(graph, Mul, &[product, one])]
    });
    let sum = || one_op(StablehloAdd);
    let ten = || scalar(10);
    vec![
        rows("the engine", &[1], sum(), ten()),
        rows("whole rows", &[1], body(2, roundabout_sum), ten()),
        rows("one scalar at a time", &[1], not_elementwise, ten()),
        reduce("an empty axis", &[1], body(2, roundabout_sum))
            .input(counting(&[2, 0]))
            .input(ten())
            .gives(i32s(&[2], &[10, 10])),
        reduce("a body that divides", &[0], quotient)
            .input(i32s(&[4], &[1, 2, 3, 4]))
            .input(ten())
            .gives(scalar(240)),
        rows("a repeat", &[1, 1], sum(), ten()).refused("dimension 1 is repeated"),
        rows("a bad dimension", &[2], sum(), ten())
            .refused("dimension 2 of the dimensions to reduce is outside rank 2"),
        rows("a vector to start from", &[1], sum(), counting(&[1]))
            .refused("initial value 0 has shape [1], but must be a scalar"),
        rows("a bool result", &[1], body(2, |graph| vec![flag(graph, Less, &[0, 1])]), ten())
            .refused("result 0 of the body has type bool"),
        rows("a vector result", &[1], one_op(Pack), ten()).refused("result 0 of the body has shape [2]"),
    ]
}

/// Odd and even axes, shorter and longer than the lanes.
fn ordered_reductions() -> impl Iterator<Item = Case> {
    [[1, 9001, 1], [3, 7, 5], [5000, 2, 1], [2, 5, 4100], [40, 256, 1]].into_iter().map(|shape| {
        let [outer, len, inner] = shape;
        let factors: Vec<i32> = Random(1).ints::<i32>(outer * len * inner).iter().map(|n| n | 1).collect();
        let terms = Random(2).ints::<i32>(factors.len());
        let composed = |line: usize| {
            let places = (0..len).map(|at| (line / inner * len + at) * inner + line % inner);
            places.fold((1i32, 0i32), |(a, b), at| {
                (a.wrapping_mul(factors[at]), b.wrapping_mul(factors[at]).wrapping_add(terms[at]))
            })
        };
        let (a, b): (Vec<_>, Vec<_>) = (0..outer * inner).map(composed).unzip();
        reduce("keeps the order", &[1], composition())
            .input(i32s(&shape, &factors))
            .input(i32s(&shape, &terms))
            .constant(scalar(1))
            .constant(scalar(0))
            .gives(i32s(&[outer, inner], &a))
            .gives(i32s(&[outer, inner], &b))
    })
}

fn windows() -> Vec<Case> {
    let window = |name, size| {
        let window_dimensions = vec![size];
        let base_dilations = vec![2];
        let padding = vec![1, -1];
        let options = options::StablehloReduceWindow {
            window_dimensions,
            base_dilations,
            padding,
            body: 1,
            ..Default::default()
        };
        with_body(name, StablehloReduceWindow, options, body(2, roundabout_sum))
            .input(i32s(&[3], &[1, 2, 4]))
            .constant(scalar(0))
            .gives(i32s(&[3], &[1, 3, 2]))
    };
    let builtin = |name, reduce_function| {
        let case = Case::op(name, ReduceWindow, options::ReduceWindow { reduce_function })
            .input(counting(&[7]))
            .input(scalar(3));
        [2i64, 2, 2]
            .into_iter()
            .fold(case, |case, n| case.constant(Tensor::of(&[1], &[n])))
            .gives(i32s(&[3], &[3, 4, 6]))
    };
    vec![
        window("spread, padded and cropped", 3),
        window("an empty window", 0).refused("window dimensions [0] must be from 1"),
        builtin("strided and dilated", options::WindowFunction::Maximum),
        builtin("no function", options::WindowFunction::Unsupported).refused("names no function"),
    ]
}

fn scatters() -> Vec<Case> {
    let scatter = |name, body, updates: &[usize], results: [i32; 4]| {
        let update_window_dims = vec![1];
        let scatter_dims_to_operand_dims = vec![0];
        let options = options::StablehloScatter {
            update_window_dims,
            scatter_dims_to_operand_dims,
            index_vector_dim: 1,
            update_computation: 1,
            ..Default::default()
        };
        with_body(name, StablehloScatter, options, body)
            .input(i32s(&[4], &[100, 200, 300, 400]))
            .input(i32s(&[5], &[-1, 1, 1, 3, i32::MAX]))
            .input(counting(updates))
            .gives(i32s(&[4], &results))
    };
    vec![
        scatter("adds what falls inside", one_op(Add), &[5, 2], [101, 206, 308, 406]),
        scatter("any body", body(2, roundabout_sum), &[5, 2], [101, 206, 308, 406]),
        scatter("the last write wins", body(2, |_| vec![1]), &[5, 2], [1, 4, 5, 6]),
        scatter("too few updates", one_op(Add), &[4, 2], [0; 4]).refused("the indices call for [5, 2]"),
    ]
}

fn sorts() -> Vec<Case> {
    let sort = |name, dimension, body| {
        with_body(
            name,
            StablehloSort,
            options::StablehloSort { dimension, is_stable: true, comparator: 1 },
            body,
        )
    };
    let greater = || body(4, |graph| vec![flag(graph, Greater, &[0, 1])]);
    let negated_less = || {
        body(4, |graph| {
            let sides = [0, 1].map(|side| int(graph, Neg, &[side]));
            vec![flag(graph, Less, &sides)]
        })
    };
    let mut cases = vec![
        sort("a bad axis", 1, greater())
            .input(counting(&[2]))
            .gives(counting(&[2]))
            .refused("axis 1 is outside"),
    ];
    for len in [1, 2, 3, 8, 21, 100] {
        let keys: Vec<i32> = Random(3).ints::<i8>(2 * len).iter().map(|&n| i32::from(n / 16)).collect();
        let mut order: Vec<i32> = (0..2 * len as i32).collect();
        order.chunks_mut(len).for_each(|row| row.sort_by_key(|&at| -keys[at as usize]));
        let sorted: Vec<_> = order.iter().map(|&at| keys[at as usize]).collect();
        for (name, comparator) in [("by keys", greater()), ("by a network", negated_less())] {
            let case = sort(name, -1, comparator).input(i32s(&[2, len], &keys)).input(counting(&[2, len]));
            cases.push(case.gives(i32s(&[2, len], &sorted)).gives(i32s(&[2, len], &order)));
        }
    }
    cases
}

/// One operand, in shapes whose rows the body takes where they lie.
fn direct_reductions() -> impl Iterator<Item = Case> {
    [[23, 6000, 1], [2, 7, 1500], [2, 12, 130]].into_iter().map(|shape| {
        let [outer, len, inner] = shape;
        let values = Random(4).ints::<i32>(shape.iter().product());
        let total = |line: usize| {
            (0..len)
                .fold(5, |sum, at| values[(line / inner * len + at) * inner + line % inner].wrapping_add(sum))
        };
        reduce("long rows", &[1], body(2, roundabout_sum))
            .input(i32s(&shape, &values))
            .constant(scalar(5))
            .gives(i32s(&[outer, inner], &(0..outer * inner).map(total).collect::<Vec<_>>()))
    })
}

pub fn cases() -> Vec<Case> {
    [reductions(), windows(), scatters(), sorts()]
        .into_iter()
        .flatten()
        .chain(ordered_reductions())
        .chain(direct_reductions())
        .collect()
}
