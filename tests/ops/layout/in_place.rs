//! Caches and lists that are updated where they are.

use flintlite::Interpreter;
use flintlite_schema::Signature;
use flintlite_tests::prelude::*;
use flintlite_tests::{check, invoke, load, plan_of};

fn handle(graph: &mut Subgraph) -> usize {
    graph.apply(Builtin::VarHandle, &[], (), &Tensor::new(DataType::Resource, &[]))
}

/// Writes its first input into a variable of three zeros, at its second input. With `peeks` it
/// also gives the variable as it is between the update and the assignment.
fn cache(peeks: bool) -> Model {
    let mut main = Subgraph::default();
    let mut init = Subgraph::default();
    let zeros = list(&[0; 3]);
    let inputs = [handle(&mut init), init.add(zeros.clone())];
    init.add_op(Builtin::AssignVariable, &inputs, &[], ());

    let [value, start] = [0, 1].map(|_| main.add_input(&list(&[0])));
    main.add_op(Builtin::CallOnce, &[], &[], options::CallOnce { init: 1 });
    let variable = handle(&mut main);
    let old = main.apply(Builtin::ReadVariable, &[variable], (), &zeros);
    let new = main.apply(Builtin::DynamicUpdateSlice, &[old, value, start], (), &zeros);
    let peeked = peeks.then(|| main.apply(Builtin::ReadVariable, &[variable], (), &zeros));
    main.add_op(Builtin::AssignVariable, &[variable, new], &[], ());
    let axis = main.add(list(&[0]));
    main.outputs = vec![main.apply(Builtin::ReverseV2, &[new, axis], (), &zeros)];
    main.outputs.extend(peeked);
    Model { subgraphs: vec![main, init], ..Model::default() }
}

#[test]
fn a_variable_is_updated_in_place() {
    let first = [list(&[7]), list(&[0])];
    let second = [list(&[8]), list(&[1])];
    check_rewrite(
        "update-variables",
        cache(false),
        &first,
        &["CALL_ONCE", "UPDATE_VARIABLE", "REVERSE_V2"],
        0.,
    );
    check(&[Case::graph("a cache", cache(false))
        .then(&first, &[list(&[0, 0, 7])])
        .then(&second, &[list(&[0, 8, 7])])]);
}

#[test]
fn a_read_before_the_assignment_sees_the_old_value() {
    let mut interpreter = Interpreter::new(&load(&cache(true)).unwrap()).unwrap();
    let results = invoke(&mut interpreter, &[list(&[7]), list(&[0])]).unwrap();
    assert_eq!(results[1].data.as_deref(), Some(&[0; 12][..]));
    assert!(plan_of(&mut interpreter).contains(&"DYNAMIC_UPDATE_SLICE".into()));
}

/// A loop that counts from 0 to 2, and each time calls `step(body, state, counter)`.
fn counting_loop(like: &Tensor, step: impl Fn(&mut Subgraph, usize, usize) -> usize) -> [Subgraph; 2] {
    let [mut condition, mut body] = [0, 1].map(|_| {
        let mut graph = Subgraph::default();
        graph.add_input(&list(&[0]));
        graph.add_input(like);
        graph
    });
    let goes_on = condition.add(Tensor::of(&[4], &[true, true, true, false]));
    let next = body.add(list(&[1, 2, 3]));
    condition.outputs = vec![condition.apply(Builtin::Gather, &[goes_on, 0], (), &Tensor::of(&[1], &[true]))];
    let state = step(&mut body, 1, 0);
    body.outputs = vec![body.apply(Builtin::Gather, &[next, 0], (), &list(&[0])), state];
    [condition, body]
}

/// Runs the loop from a state, and gives its last one.
fn run_loop(main: &mut Subgraph, state: usize) -> usize {
    let counter = main.add(list(&[0]));
    let results = [counter, state].map(|id| main.add(main.tensors[id].without_data()));
    main.add_op(Builtin::While, &[counter, state], &results, options::While { cond: 1, body: 2 });
    results[1]
}

#[test]
fn a_loop_updates_its_state_and_leaves_the_callers() {
    let mut main = Subgraph::default();
    let nines = [list(&[9; 4])];
    let input = main.add_input(&nines[0]);
    main.outputs = vec![run_loop(&mut main, input), input];
    let [condition, body] = counting_loop(&nines[0], |body, state, counter| {
        body.apply(Builtin::DynamicUpdateSlice, &[state, counter, counter], (), &nines[0])
    });
    let model = Model { subgraphs: vec![main, condition, body], ..Model::default() };
    let results = [list(&[0, 1, 2, 9]), nines[0].clone()];
    check(&[Case::graph("a scan", model).then(&nines, &results).then(&nines, &results)]);
}

#[test]
fn a_loop_fills_a_list_and_leaves_the_callers() {
    let mut main = Subgraph::default();
    let variant = Tensor::new(DataType::Variant, &[]);
    let shape = main.add(list(&[1]));
    let count = main.add(list(&[4]));
    let empty = main.apply("TensorListReserve", &[shape, count], (), &variant);
    let full = run_loop(&mut main, empty);
    main.outputs =
        [full, empty].map(|items| main.apply("TensorListStack", &[items, shape], (), &list(&[0]))).into();
    let [condition, body] = counting_loop(&variant, |body, state, counter| {
        body.apply("TensorListSetItem", &[state, counter, counter], (), &variant)
    });
    let model = Model { subgraphs: vec![main, condition, body], ..Model::default() };
    let results = [i32s(&[4, 1], &[0, 1, 2, 0]), i32s(&[4, 1], &[0; 4])];
    check(&[Case::graph("a list", model).then(&[], &results).then(&[], &results)]);
}

#[test]
fn two_signatures_share_one_cache() {
    let mut model = cache(false);
    model.subgraphs.push(model.subgraphs[0].clone());
    let signature = |(key, subgraph): (&str, usize)| {
        let ports = |ids: &[usize]| ids.iter().map(|&id| (id.to_string(), id)).collect();
        let Subgraph { inputs, outputs, .. } = &model.subgraphs[subgraph];
        Signature { key: key.into(), subgraph, inputs: ports(inputs), outputs: ports(outputs) }
    };
    model.signatures = [("prefill", 0), ("decode", 2)].map(signature).into();
    let mut interpreter = Interpreter::new(&load(&model).unwrap()).unwrap();
    for (start, key, want) in [(0, "prefill", [0, 0, 7]), (1, "decode", [0, 8, 7]), (2, "prefill", [9, 8, 7])]
    {
        let mut runner = interpreter.signature(key).unwrap();
        for (input, value) in [7 + start, start].into_iter().enumerate() {
            runner.input_mut(input).unwrap().bytes_mut().unwrap().copy_from_slice(&i32::to_le_bytes(value));
        }
        runner.invoke().unwrap();
        assert_eq!(runner.output(0).unwrap().bytes().unwrap(), bytemuck::cast_slice::<i32, u8>(&want));
    }
}
