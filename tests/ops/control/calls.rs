use flintlite_schema::options::Options;
use flintlite_tests::prelude::*;

/// A subgraph with inputs like these, which returns what `body` makes of them.
fn function(inputs: &[Tensor], body: impl FnOnce(&mut Subgraph, &[usize]) -> Vec<usize>) -> Subgraph {
    let mut graph = Subgraph::default();
    let ids: Vec<_> = inputs.iter().map(|input| graph.add_input(input)).collect();
    graph.outputs = body(&mut graph, &ids);
    graph
}

fn join(graph: &mut Subgraph, parts: &[usize]) -> usize {
    graph.apply(Builtin::Concatenation, parts, options::Concatenation::default(), &list(&[0]))
}

fn doubling() -> Subgraph {
    function(&[list(&[0])], |graph, x| vec![join(graph, &[x[0], x[0]])])
}

fn with_subgraphs(mut case: Case, subgraphs: impl IntoIterator<Item = Subgraph>) -> Case {
    case.model.subgraphs.extend(subgraphs);
    case
}

fn composite(decomposition: i32) -> options::StablehloComposite {
    options::StablehloComposite { decomposition, ..Default::default() }
}

pub fn branches() -> Vec<Case> {
    let x = list(&[1, 2]);
    let twice = list(&[1, 2, 1, 2]);
    let flag = |flag: bool| Tensor::of(&[], &[flag]);
    let call = |name, code, options: Options, selector: Option<Tensor>| {
        let case = selector.into_iter().fold(Case::op(name, code, options), Case::input);
        let identity = function(&[list(&[0])], |_, x| x.to_vec());
        with_subgraphs(case.input(x.clone()).gives(twice.clone()), [doubling(), identity])
    };
    let choice = |name, then_branch| {
        call(name, Builtin::If, options::If { then_branch, else_branch: 2 }.into(), Some(flag(true)))
    };
    let switch = |name, branches| {
        call(name, Builtin::StablehloCase, options::StablehloCase { branches }.into(), Some(i32s(&[], &[1])))
    };
    vec![
        choice("shapes differ", 1).then(&[flag(false), list(&[7])], &[list(&[7])]),
        choice("no such subgraph", 9).refused("subgraph 9 does not exist"),
        switch("out of range", vec![2, 1, 2]).then(&[i32s(&[], &[-4]), list(&[7])], &[list(&[7])]),
        switch("no branches", vec![]).refused("it has no branches"),
        call("a call", Builtin::StablehloComposite, composite(1).into(), None),
        call("calls itself", Builtin::StablehloComposite, composite(0).into(), None).refused("limit"),
    ]
}

#[test]
fn nested_composites_are_inlined() {
    let caller = |callee| {
        function(&[list(&[0])], |graph, x| {
            let inner = graph.apply(Builtin::StablehloComposite, x, composite(callee), &list(&[0]));
            vec![join(graph, &[inner, x[0]])]
        })
    };
    let model = Model { subgraphs: vec![caller(1), caller(2), doubling()], ..Model::default() };
    check_rewrite("inline-composites", model, &[list(&[1, 2])], &["CONCATENATION"; 3], 0.0);
}

/// The converter's form of `table[row] = new`.
fn row_assignment(inputs: &[Tensor; 3]) -> Subgraph {
    function(inputs, |graph, ids| {
        let table = ids[0];
        let row = ids[1];
        let like = &inputs[0];
        let [one, zero, all, zeros, whole] =
            [&[1][..], &[0], &[-1], &[0, 0], &[-1, -1]].map(|values| graph.add(list(values)));
        let next = graph.apply(Builtin::Add, &[row, one], (), &inputs[1]);
        let [size, begin] = [(row, all), (next, zero)].map(|(first, rest)| {
            let first = graph.apply(Builtin::Reshape, &[first, one], (), &list(&[0]));
            join(graph, &[first, rest])
        });
        let [head, tail] = [[table, zeros, size], [table, begin, whole]]
            .map(|operands| graph.apply(Builtin::Slice, &operands, (), like));
        vec![graph.apply(Builtin::Concatenation, &[head, ids[2], tail], (), like)]
    })
}

#[test]
fn slices_around_a_row_become_one_step() {
    for added in [1, 0, 3] {
        let inputs = [noise(&[4, 2], 0), i32s(&[], &[2]), noise(&[added, 2], 1)];
        check_rewrite("set-row", row_assignment(&inputs), &inputs, &["SET_ROW"], 0.0);
    }
}

#[test]
fn slices_of_a_scalar_are_joined_as_they_are() {
    let inputs = [i32s(&[], &[5]), i32s(&[], &[0]), i32s(&[], &[7])];
    let model = flintlite_tests::load(&row_assignment(&inputs).into()).unwrap();
    let results = flintlite_tests::invoke(&mut flintlite::Interpreter::new(&model).unwrap(), &inputs);
    flintlite_tests::assert_same(&results.unwrap(), &[list(&[5, 7, 5])], 0.0, "the three scalars");
}

/// The state is a list of flags and two lists of numbers. Each turn uses up a flag.
pub fn loops() -> Vec<Case> {
    let flags =
        |turns: usize| Tensor::of(&[turns + 1], &(0..=turns).map(|turn| turn < turns).collect::<Vec<_>>());
    let state = |turns, a: &[i32], b: &[i32]| [flags(turns), list(a), list(b)];
    let like = state(0, &[0], &[0]);
    let condition = function(&like, |graph, state| {
        let first = graph.add(i32s(&[], &[0]));
        vec![graph.apply(Builtin::Gather, &[state[0], first], (), &flags(0))]
    });
    let case = |name, code, turn: fn(&mut Subgraph, usize, usize) -> Vec<usize>| {
        let body = function(&like, |graph, state| {
            let begin = graph.add(list(&[1]));
            let size = graph.add(list(&[-1]));
            let rest = graph.apply(Builtin::Slice, &[state[0], begin, size], (), &flags(0));
            [vec![rest], turn(graph, state[1], state[2])].concat()
        });
        let options: Options = match code {
            Builtin::While => options::While { cond: 1, body: 2 }.into(),
            _ => options::StablehloWhile { cond: 1, body: 2 }.into(),
        };
        let case = state(3, &[1], &[2]).into_iter().fold(Case::op(name, code, options), Case::input);
        with_subgraphs(case.gives(flags(0)), [condition.clone(), body])
    };
    let cases = [Builtin::While, Builtin::StablehloWhile].map(|code| {
        [
            case("swaps its state", code, |_, a, b| vec![b, a]).gives(list(&[2])).gives(list(&[1])),
            case("grows", code, |graph, a, b| vec![b, join(graph, &[a, b])])
                .gives(list(&[2, 1, 2]))
                .gives(list(&[1, 2, 2, 1, 2]))
                .then(&state(0, &[4, 5], &[6]), &state(0, &[4, 5], &[6]))
                .then(&state(1, &[4, 5], &[6]), &state(0, &[6], &[4, 5, 6])),
            case("drops a result", code, |_, a, _| vec![a])
                .gives(list(&[]))
                .gives(list(&[]))
                .refused("subgraph 2 gives 2 results, not 3"),
        ]
    });
    cases.into_iter().flatten().collect()
}
